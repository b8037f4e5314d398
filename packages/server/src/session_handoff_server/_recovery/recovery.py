"""The unsaved work of one worktree, for one call."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path

from session_handoff_briefing.activity import Activity, Saved
from session_handoff_briefing.joining import Ties, join, passing_question, unsaved_parts
from session_handoff_schema import checkpoint_id_tags
from session_handoff_schema.parcel import Excerpt
from session_handoff_store.checkpoints import Entry
from session_handoff_store.identity import stays_in, was_there

from ..context import Context
from ..folders import is_ignored
from ..gather.commits import Commits
from ..gather.saves import saved_of
from ..gather.sessions import Sessions
from ..gather.worktree import Worktree

REACH_SECONDS = 14 * 86400
"""How far back from a project's last activity its work is looked for."""
_LONGEST_HOLIDAY_SECONDS = 120 * 86400
_MAX_SAVES = 50
_OVERLAP_SECONDS = 3600


class Recovery:
    """Finds the chains at once, and reads their words only when asked."""

    def __init__(
        self, context: Context, root: Path, *, last_saved: float, newest_of: Callable[[str], Entry | None]
    ) -> None:
        """`newest_of` finds the checkpoint that a session opened by a name."""
        self._context = context
        self._worktree = Worktree(root)
        since = max(last_saved - REACH_SECONDS, time.time() - _LONGEST_HOLIDAY_SECONDS)
        ignored = context.config.ignore_folders
        # A call from an ignored subfolder uses none of its worktree's transcripts.
        if is_ignored(root / (context.subfolder or ""), ignored):
            ignored = (*ignored, root)
        self._scan = Sessions(self._worktree, context.caller, ignored)
        self._scan.scan(since, time.time(), reach=REACH_SECONDS)
        self._commits = Commits(lambda: context.checkout, self._scan.since)
        clone = context.clone()
        stays = stays_in(root, clone, context.workspace.commit, time.time()) if clone else []
        visits = [
            self._commits.with_branch(each)
            for each in self._scan.activities
            if clone is None or was_there(clone, stays, each.last_active)
        ]
        ours = {context.project().id, *context.project().saved_to}
        found_saves = self._saves(visits, newest_of) if visits else ()
        saves = {saved.id: saved for saved in found_saves if saved.project_id in ours}
        self.ties = Ties(visits, list(saves.values()), self._commits.was_committed)
        unsaved = unsaved_parts(self.ties)
        self.chains, self.question = join(unsaved, self.ties), passing_question(unsaved, self.ties)
        self.is_complete = self._scan.is_complete

    def excerpts(self, links: Sequence[Activity]) -> list[Excerpt]:
        """The words of a chain's sessions."""
        return self._scan.excerpts(links, quote_output=self._context.config.quote_output)

    def only_window(self) -> list[str] | None:
        """The last hour's sessions of the caller's client, the latest first, if one window held them all."""
        recent = [
            (found.last_active, found.started_at, found.session_id)
            for found in self._scan.activities
            if found.client == self._context.caller.client
            and not found.is_scripted
            and found.last_active > time.time() - _OVERLAP_SECONDS
        ]
        recent.sort(reverse=True)
        overlap = any(started < earlier_end for (_, started, _), (earlier_end, _, _) in pairwise(recent))
        return None if overlap else [session_id for _, _, session_id in recent]

    def is_committed(self, links: Sequence[Activity]) -> bool:
        """Whether the sessions edited files, and those have all been committed since."""
        last_edits = {touch.path: touch.at for link in links for touch in link.unsaved_edits if touch.path}
        left = [
            name for name, at in last_edits.items() if not self._commits.was_committed(name, at, math.inf)
        ]
        # What is left may be an ignored file, or one that was changed back.
        return len(left) < len(last_edits) and not any(map(self._commits.is_uncommitted, left))

    def _saves(self, visits: list[Activity], newest_of: Callable[[str], Entry | None]) -> Iterator[Saved]:
        """The checkpoints that the sessions name, the latest since the first began, and the one before."""
        store, tags, root = (
            self._context.store,
            checkpoint_id_tags(self._context.workspace),
            self._worktree.root,
        )
        named = [newest_of(opening.name) for visit in visits for opening in visit.openings[-1:]]
        ids = {save.checkpoint_id for visit in visits for save in visit.saves[-1:]}
        ids |= {visit.briefed_on or "" for visit in visits}
        named += filter(None, map(store.entry, ids))
        yield from filter(None, (saved_of(store, entry, root, time.time()) for entry in named if entry))
        began = min(visit.started_at for visit in visits)
        latest = {*islice(store.entries(tag=tags.worktree), _MAX_SAVES)}
        latest |= {*islice(store.entries(tag=tags.repository), _MAX_SAVES)}
        for saved in filter(
            None, (saved_of(store, entry, root, time.time()) for entry in sorted(latest, reverse=True))
        ):
            yield saved
            if saved.at < began:
                return
