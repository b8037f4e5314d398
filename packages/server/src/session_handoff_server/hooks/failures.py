"""The log of each client's latest failed hook. A hook may not fail the session, so `doctor` shows this."""

from contextlib import suppress
from pathlib import Path

from session_handoff_store.config import app_folder

_MAX_FRAMES, _MAX_CHARACTERS = 8, 5000


def log_of(client: str, folder: Path | None = None) -> Path:
    """The client's log in our folder, or in one that stands in for it."""
    return (folder or app_folder()) / "hook-failures" / f"{client}.log"


def log_failure(client: str, error: Exception) -> None:
    """Replace the log with this error's masked traceback. It never raises."""
    with suppress(Exception):  # The same fault may break these imports, or the disk may be full.
        import traceback

        from session_handoff_store.files import replace_file
        from session_handoff_store.redaction import redact

        parts = traceback.format_exception(error, limit=-_MAX_FRAMES, chain=False)
        # It is cut only once it is masked, since half a secret would not be recognised.
        text = redact("".join(parts), doubtful_too=True).text[:_MAX_CHARACTERS]
        replace_file(log_of(client), text.encode(errors="replace"), flush=False)
