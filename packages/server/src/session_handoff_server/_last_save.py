"""A session's last checkpoint."""

from itertools import islice

from session_handoff_schema import checkpoint_id_tags
from session_handoff_store.checkpoints import Entry

from .context import Context

_RECENT_SAVES = 100


def last_save_of_session(context: Context, session_id: str) -> Entry | None:
    """For a client that tells the server its session's id."""
    entries = context.store.entries(tag=checkpoint_id_tags(context.workspace).repository)
    for entry in islice(entries, _RECENT_SAVES):
        heading = context.store.heading(entry, ("session_id",))
        if heading and heading.session_id == session_id:
            return entry
    return None
