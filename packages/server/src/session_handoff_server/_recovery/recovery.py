"""The unsaved work of one worktree, for one call."""

import math
import os
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

from session_handoff_schema import Checkpoint
from session_handoff_store.checkpoints import Entry

from .._call import Call
from .chains import Chain, Link, Saved, Touch, Visit, find_chains
from .extract import Extract, Reading, extracts_of
from .past import Past
from .scan import Found, Scan
from .scope import Scope

_REACH_SECONDS = 14 * 86400
_MAX_SAVES = 50
_MAX_SESSIONS_TOLD = 8
_CLOCK_SLACK_SECONDS = 300


class Recovery:
    """Finds the chains at once, and reads their words only when asked."""

    def __init__(self, call: Call, root: Path) -> None:
        self._call = call
        self._scope = Scope(root)
        since = time.time() - _REACH_SECONDS
        self._scan = Scan(self._scope, since, call.caller)
        self._past = Past(call.checkout, since)
        self._found = {found.source.session_id: found for found in reversed(self._scan.sessions)}
        visits = [self._visit(found) for found in self._found.values()]
        saves = list(self._saves(visits)) if visits else []
        chains = find_chains(visits, saves, self._past.was_committed)
        self.chains = sorted(chains.work, key=lambda chain: chain.ended, reverse=True)
        """The latest first."""
        self.question = chains.question
        self.is_complete = self._scan.is_complete

    def extracts(self, links: list[Link]) -> list[Extract]:
        """The words of a chain's sessions. Of a long chain, those of the first and the latest."""
        telling = [link for link in links[1:-1] if not link.is_idle][-_MAX_SESSIONS_TOLD + 2 :]
        told = [links[0], *telling, links[-1]] if len(links) > 1 else links
        extracts = extracts_of(
            [self._reading(link) for link in told], self._scope, quote_output=self._call.config.quote_output
        )
        left_out = sum(not link.is_idle for link in links if link not in told)
        return [*(first._replace(sessions_left_out=left_out) for first in extracts[:1]), *extracts[1:]]

    def is_committed(self, chain: Chain) -> bool:
        """Whether the chain edited files, and they have all been committed since."""
        last_edits = {touch.name: touch.at for link in chain.links for touch in link.touches if touch.name}
        left = [name for name, at in last_edits.items() if not self._past.was_committed(name, at, math.inf)]
        # What is left may be an ignored file, or one that was changed back.
        return len(left) < len(last_edits) and not any(map(self._past.is_uncommitted, left))

    def _reading(self, link: Link) -> Reading:
        found = self._found[link.visit.session_id]
        return Reading(found.client, found.source.path, link, self._scan.read(found))

    def _visit(self, found: Found) -> Visit:
        files = ((edit.at, self._scope.file_of(edit)) for edit in found.outline.edits)
        touches = tuple(Touch(at, file.name) for at, file in files if file)
        return Visit(found.source.session_id, self._past.with_branch(found.outline), touches)

    def _saves(self, visits: list[Visit]) -> Iterator[Saved]:
        """The repository's checkpoints since the first of the sessions began, and the one before."""
        store, tags = self._call.store, self._call.tags
        began = min(visit.outline.started_at for visit in visits)
        entries = {
            entry
            for tag in (tags.worktree, tags.repository)
            for entry in islice(store.entries(tag=tag), _MAX_SAVES)
        }
        for entry in sorted(entries, reverse=True):
            if checkpoint := store.load(entry):
                saved = self._saved(checkpoint)
                yield saved
                if saved.at < began:
                    return

    def _saved(self, checkpoint: Checkpoint) -> Saved:
        is_typed = checkpoint.source_client == "cli" and checkpoint.session_id is None
        return Saved(
            checkpoint.id,
            self.time_of(checkpoint),
            checkpoint.workspace.branch,
            checkpoint.session_id,
            files_touched=tuple(map(self._relative, checkpoint.files_touched)),
            is_typed_here=is_typed and self._call.tags.worktree in checkpoint.id,
        )

    def time_of(self, checkpoint: Checkpoint) -> float:
        """A date in the future would hide all the work until then, so the file's own time serves instead."""
        latest = time.time() + _CLOCK_SLACK_SECONDS
        if checkpoint.created_at.timestamp() <= latest:
            return checkpoint.created_at.timestamp()
        try:
            written = os.path.getmtime(self._call.store.path(Entry(checkpoint.id, checkpoint.project_id)))
        except OSError:
            return 0
        return written if written <= latest else 0

    def _relative(self, path: str) -> str:
        return str(PurePosixPath(path.removeprefix(f"{self._scope.root}{os.sep}").replace("\\", "/")))
