"""The parcels that other machines sent for one worktree, as of the last fetch."""

import time
from functools import cached_property
from typing import NamedTuple

from session_handoff_gitsync.cargo import has_arrived
from session_handoff_gitsync.checkout import GitError
from session_handoff_schema.parcel import SentTask

from ..context import Context
from ..folders import is_ignored
from .cache import Copy, copies
from .names import Name, name_of, parse_name
from .parcel import DamagedParcel, Parcel
from .receipts import Receipt, receipts_of

KEEP_SECONDS = 30 * 86400
RESEND = "On the other machine, push the work, or change a file and run `session-handoff sync`."


class Received(NamedTuple):
    """A sound parcel."""

    copy: Copy
    parcel: Parcel

    @property
    def branch(self) -> str | None:
        return self.parcel.cargo.code.branch


class Offer(NamedTuple):
    """Code that is not here yet."""

    received: Received
    is_default: bool
    """A bare `apply` takes this one."""


class Arrival(NamedTuple):
    """A task from another machine."""

    task: SentTask
    awaits_code: bool


def may_receive(context: Context) -> bool:
    """Whether the call is from a worktree that is not ignored."""
    if context.checkout is None:
        return False
    return not is_ignored(context.checkout.root / (context.subfolder or ""), context.config.ignore_folders)


def is_for(own: Name, name: Name) -> bool:
    """Whether it is another machine's parcel of this repository, or for want of a remote of this project."""
    return name.machine != own.machine and (name.repository == own.repository or name.project == own.project)


class Inbox:
    """It uses no network."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.damage: list[str] = []
        """A sentence on each parcel that `received` had to leave out."""

    @cached_property
    def received(self) -> list[Received]:
        """The latest first."""
        found = []
        for copy in copies() if may_receive(self._context) else ():
            try:
                found += [Received(copy, copy.read())] if is_for(self._own, copy.name) else []
            except DamagedParcel as error:
                self.damage.append(f"A parcel from another machine is damaged: {error}. {RESEND}")
        self._context.warn(*self.damage)
        fitting = [each for each in found if self._is_of_this_code(each)]
        return sorted(fitting, key=lambda each: each.parcel.manifest.sent_at, reverse=True)

    @cached_property
    def receipts(self) -> dict[str, Receipt]:
        checkout = self._context.checkout
        return receipts_of(checkout.root) if checkout and may_receive(self._context) else {}

    def arrivals(self) -> list[Arrival]:
        """The tasks of applied parcels, then those of the others, the latest last."""
        applied = [Arrival(task, False) for receipt in self.receipts.values() for task in receipt.tasks]
        return applied + [
            Arrival(task, self.has_new_code(each))
            for each in reversed(self.received)
            for task in each.parcel.manifest.tasks
        ]

    def offers(self) -> list[Offer]:
        """What a briefing mentions, the latest first. That includes code that could not travel."""
        default = self.choose(None)
        return [
            Offer(each, each is default)
            for each in self.received
            if each.parcel.manifest.sent_at > time.time() - KEEP_SECONDS
            and (each in self.waiting or _has_only_code_that_stayed(each))
        ]

    def choose(self, branch: str | None) -> Received | None:
        """The latest waiting parcel of that branch. By default that of the current branch, or else of any."""
        on_branch = [
            each for each in self.waiting if each.branch == (branch or self._context.workspace.branch)
        ]
        return next(iter(on_branch if branch else on_branch or self.waiting), None)

    @cached_property
    def waiting(self) -> list[Received]:
        """Those with code that has reached this clone neither by an apply nor by a push."""
        return [each for each in self.received if self.has_new_code(each) and not self.has_arrived(each)]

    def has_new_code(self, received: Received) -> bool:
        """Whether the parcel holds code other than what this worktree last applied, or itself sent.

        It goes by receipts alone. Whether the code came another way, as by a push, is for `has_arrived`.
        """
        code = received.parcel.cargo.code
        if code.is_empty:
            return False
        receipt = self.receipts.get(code.branch or "")
        was_applied_here = receipt is not None and receipt.applied.is_same_as(code)
        # The other machine applied our parcel, changed nothing, and so sends our own code back.
        ours = received.parcel.manifest.applied if self.is_reply(received) else None
        is_echo = ours is not None and ours.is_same_as(code)
        return not (was_applied_here or is_echo)

    def is_reply(self, received: Received) -> bool:
        """Whether its sender had applied a parcel of this worktree's."""
        applied = received.parcel.manifest.applied
        name = parse_name(applied.parcel) if applied else None
        return name is not None and name.worktree == self._own.worktree

    def has_arrived(self, received: Received) -> bool:
        """Whether Git finds the parcel's code in this clone. If it cannot say, the code is still offered."""
        checkout = self._context.checkout
        try:
            return checkout is not None and has_arrived(checkout, received.parcel.cargo)
        except (GitError, OSError):
            return False

    @cached_property
    def _own(self) -> Name:
        return name_of(self._context)

    def _is_of_this_code(self, received: Received) -> bool:
        """One project may span several repositories, whose history then tells them apart."""
        checkout = self._context.checkout
        if checkout is None or received.copy.name.repository == self._own.repository:
            return True
        try:
            return all(map(checkout.has_commit, received.parcel.cargo.code.bases))
        except GitError:
            return False


def _has_only_code_that_stayed(received: Received) -> bool:
    code = received.parcel.cargo.code
    return code.is_empty and code.has_work_left_behind
