"""All the work that a call can see: the checkpoints of each thread, with the sessions that nobody saved."""

import os
import time
from functools import cached_property

from session_handoff_briefing.activity import Saved, handle_of, is_same_area, plain_objective
from session_handoff_briefing.joining import Joined
from session_handoff_schema import Checkpoint, branch_tag, checkpoint_id_tags, thread_name
from session_handoff_schema.parcel import Excerpt, SentTask
from session_handoff_store.catalogue import SavedTask, key_of
from session_handoff_store.checkpoints import Entry
from session_handoff_store.rules import newest_state
from session_handoff_store.state import DISMISSED_AT

from .._last_save import last_save_of_session
from .._recovery.recovery import REACH_SECONDS, Recovery
from ..context import Context
from ..folders import subfolder_of
from ..gather.parcels import fetched_parcels, last_applied
from ..gather.saves import believable_time
from .carried import ForeignTask, with_foreign_tasks
from .work import Work

_NEWEST_HEADS = 12


class Board:
    """A project may have hundreds of threads, so their checkpoints are loaded only as they are needed."""

    def __init__(self, context: Context) -> None:
        self._context = context
        own = context.saved_tasks(context.project().id)
        # A repository may have saved to other projects too, and that work stays in sight.
        others = [
            head
            for head in context.saved_tasks_of_repository(context.project().saved_to)
            if head.project_id != context.project().id
        ]
        self._heads = sorted([*own, *others], key=lambda head: head.tips[0], reverse=True)
        self._by_key = {(h.project_id, key_of(h.tips[0], h.thread, h.folder)): h for h in self._heads}
        self._states: dict[Entry, Checkpoint | None] = {}
        newest = self._state(self._heads[0]) if self._heads else None
        self._last_saved = self._time_of(newest) if newest else 0
        self.parcels, _ = fetched_parcels(context)
        self.recovery: Recovery | None = None
        if context.config.recover_unsaved and context.place:
            root = context.place.root
            self.recovery = Recovery(context, root, last_saved=self._last_saved, newest_of=self._entry_named)

    def recent(self) -> list[Work]:
        """The open work that may lead or be listed, the latest first."""
        still_open = [head for head in self._heads if not head.is_done]
        on_branch = [
            head for head in still_open if checkpoint_id_tags(self._context.workspace).branch in head.tips[0]
        ]
        in_area = [head for head in on_branch if is_same_area(head.folder, self._context.subfolder)]
        works = self._works([*still_open[:_NEWEST_HEADS], *on_branch[:1], *in_area[:1]])
        last_activity = max([self._last_saved, *(work.last_active for work in works)])
        return [work for work in works if work.last_active >= last_activity - REACH_SECONDS]

    def everything(self, *, closed_too: bool = False) -> list[Work]:
        """All open work however old, the latest first."""
        return self._works([head for head in self._heads if closed_too or not head.is_done])

    def count_open(self) -> int:
        """How many pieces of work `everything` holds."""
        saved = sum(not head.is_done for head in self._heads)
        return saved + sum(work.checkpoint is None for work in self._open_with_sessions)

    def named(self, name: str) -> Work | None:
        """The work with this thread name or handle."""
        wanted = thread_name(name)
        entry = self._entry_named(name)
        if checkpoint := entry and self._context.store.load(entry):
            return self.work_of(checkpoint)
        for work in self._with_sessions:
            if wanted in (work.name, *map(handle_of, work.session_ids)):
                return work
        return None

    def excerpts(self, work: Work) -> list[Excerpt]:
        """The words of the work's unsaved sessions on any machine, oldest first."""
        here = self.recovery.excerpts(work.links) if self.recovery else []
        elsewhere = [each.model_copy(update={"transcript": ""}) for each in work.carried]
        if not self._context.config.quote_output:
            elsewhere = [each.without_output() for each in elsewhere]
        return sorted([*here, *elsewhere], key=lambda each: each.last_active) if elsewhere else here

    def work_of(self, checkpoint: Checkpoint) -> Work:
        """The newest state of the checkpoint's task, with the sessions that carry on from that."""
        state = self._newest_of(checkpoint)
        with_sessions = (each for each in self._with_sessions if each.checkpoint == state)
        return next(with_sessions, None) or Work(state, self._time_of(state))

    def work_of_session(self, session_id: str) -> Work | None:
        """The work that a session's unsaved part belongs to."""
        return next((each for each in self._with_sessions if each.has_session(session_id)), None)

    def work_of_window(self, sessions: list[str]) -> Work | None:
        """What the latest of a window's sessions that did any work was working on."""
        if self.recovery is None:
            return self._last_saved_by(sessions)
        ties = self.recovery.ties
        visits = {visit.session_id: visit for visit in ties.activities}
        named = {each: ties.named_by(visits[each]) for each in sessions if each in visits}
        saved_there = {saved.id for saved in named.values() if saved}
        for session_id in sessions:
            if work := self.work_of_session(session_id):
                is_its_own = bool(work.checkpoint and work.checkpoint.id in saved_there)
                return work.as_seen_from(sessions, saved_there=is_its_own)
            checkpoint = self._load(named.get(session_id))
            if work := self.work_of(checkpoint) if checkpoint else self._last_saved_by([session_id]):
                return work.as_seen_from(sessions, saved_there=True)
        return None

    def _last_saved_by(self, sessions: list[str]) -> Work | None:
        entry = next(filter(None, (last_save_of_session(self._context, each) for each in sessions)), None)
        checkpoint = self._context.store.load(entry) if entry else None
        return self.work_of(checkpoint) if checkpoint else None

    def _works(self, heads: list[SavedTask]) -> list[Work]:
        saved = [self.work_of(state) for state in map(self._state, heads) if state]
        works = {(work.name, work.last_id): work for work in (*saved, *self._open_with_sessions)}
        return sorted(works.values(), key=lambda work: work.last_active, reverse=True)

    @cached_property
    def _open_with_sessions(self) -> list[Work]:
        """The work that has unsaved sessions, without that which is over.

        Work that has no checkpoint cannot be marked as done. It counts as over once later work exists and it
        has left nothing to come back to, as when its edits are committed.
        """
        works = self._with_sessions
        by_people = (work.last_active for work in works if not work.is_finished_script)
        latest = max([self._last_saved, *by_people])
        return [
            work
            for work in works
            if work.checkpoint or work.last_active >= latest or self._has_loose_ends(work)
        ]

    def _has_loose_ends(self, work: Work) -> bool:
        if work.was_last_elsewhere:
            return True  # Its own machine stops sending it when it is over.
        if all(link.is_idle for link in work.links) and not work.carried:
            return False  # "Continue" against a limit holds nothing to come back to.
        return not (self.recovery and self.recovery.is_committed(work.links))

    @cached_property
    def _with_sessions(self) -> list[Work]:
        """All work that has unsaved sessions, on this machine or another, whether or not it is over."""
        works: dict[str, Work] = {}
        for work in map(self._work_of_chain, self.recovery.chains if self.recovery else ()):
            key = work.checkpoint.id if work.checkpoint else work.last_id
            links = (*works[key].links, *work.links) if key in works else work.links
            works[key] = work._replace(links=tuple(sorted(links, key=lambda link: link.began)))
        applied = [(task, False) for last in last_applied(self._context).values() for task in last.tasks]
        fetched = [
            (task, each.has_new_code) for each in reversed(self.parcels) for task in each.manifest.tasks
        ]
        sent = [self._foreign_task(*each) for each in applied + fetched] if self.recovery else []
        return with_foreign_tasks(list(works.values()), [*filter(None, sent)])

    def _foreign_task(self, task: SentTask, awaits_code: bool) -> ForeignTask | None:
        """A parcel's task as work, or None if it is closed or none of its sessions is still worth telling."""
        store = self._context.store
        # A parcel may bring this machine's own sessions back. Their transcripts already tell of them.
        elsewhere = (each for each in task.sessions if each.machine != self._context.workspace.machine)
        too_old = time.time() - REACH_SECONDS
        carried = tuple(
            each for each in elsewhere if each.ended > max(DISMISSED_AT.read(each.session_id) or 0, too_old)
        )
        entry = store.entry(task.checkpoint_id) if task.checkpoint_id else None
        sent_with = store.load(entry) if entry else None
        state = self._newest_of(sent_with) if sent_with else None
        work = Work(state, self._time_of(state) if state else 0, carried=carried)
        if not carried or work.is_closed:
            return None
        ended = carried[-1].ended
        # The sender found the sessions unsaved as of `sent_with`, so only another checkpoint can cover them.
        was_saved_since = state != sent_with and work.saved_at > ended
        if was_saved_since:
            return None
        is_overtaken = self._has_branch_moved_on(work, after=ended)
        session_ids = frozenset(each.session_id for each in task.sessions)
        return ForeignTask(work, session_ids, is_settled=is_overtaken and not awaits_code)

    def _has_branch_moved_on(self, work: Work, *, after: float) -> bool:
        """Whether the newest checkpoint on the work's branch is other work's, and is later than that time."""
        on_branch = [
            head for head in self._heads if not work.branch or branch_tag(work.branch) in head.entry.id
        ]
        newest = self._state(on_branch[0]) if on_branch else None
        return newest is not None and newest != work.checkpoint and self._time_of(newest) > after

    def _work_of_chain(self, chain: Joined) -> Work:
        began_in = next(iter(chain[1][0].folders), "")
        folder = (
            subfolder_of(os.path.realpath(began_in), self._context.place.root)
            if self._context.place
            else None
        )
        work = Work(None, 0, tuple(chain[1]), folder)
        checkpoint = self._load(chain[0])
        state = self._newest_of(checkpoint) if checkpoint else None
        # Sessions that are older than the task's newest save, or follow its end, are not its next step.
        if state is None or state.done or self._time_of(state) > max(each.last_active for each in chain[1]):
            return work.without_checkpoint()
        return work._replace(checkpoint=state, saved_at=self._time_of(state))

    def _newest_of(self, checkpoint: Checkpoint) -> Checkpoint:
        """Without a name, a newer checkpoint is of the same task only if its objective is the same."""
        key = key_of(checkpoint.id, checkpoint.thread, checkpoint.folder)
        head = self._by_key.get((checkpoint.project_id, key))
        state = self._state(head) if head else None
        if state is None:
            return checkpoint
        is_same = checkpoint.thread or plain_objective(state.objective) == plain_objective(
            checkpoint.objective
        )
        return state if is_same else checkpoint

    def _entry_named(self, name: str) -> Entry | None:
        wanted = thread_name(name)
        fitting = [head for head in self._heads if wanted in _names_of(head)]
        fitting.sort(key=lambda head: head.project_id != self._context.project().id)
        state = self._state(fitting[0]) if fitting else None
        return Entry(state.id, state.project_id) if state else None

    def _state(self, head: SavedTask) -> Checkpoint | None:
        if head.entry not in self._states:
            self._states[head.entry] = newest_state(self._context.store, head)
        return self._states[head.entry]

    def _load(self, saved: Saved | None) -> Checkpoint | None:
        return self._context.store.load(Entry(saved.id, saved.project_id)) if saved else None

    def _time_of(self, checkpoint: Checkpoint) -> float:
        entry = Entry(checkpoint.id, checkpoint.project_id)
        return believable_time(self._context.store, entry, checkpoint.created_at.timestamp(), time.time())


def _names_of(head: SavedTask) -> tuple[str | None, ...]:
    return head.thread, handle_of(head.entry.id), head.entry.id.lower()
