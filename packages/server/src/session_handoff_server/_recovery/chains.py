"""Which sessions carry on from which work, and what a save covers. Pure functions of plain values.

Every session is briefed, so being briefed proves nothing. The rules are generous in what they show
together, and strict in what they hide.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from .outline import Outline

# With this many requests, or this many messages and commands, a session is work even without an edit.
_DISCUSSION_REQUESTS = 3
_INVESTIGATION_STEPS = 8

WasCommitted = Callable[[str, float, float], bool]
"""Whether a file was committed between two times."""


class Touch(NamedTuple):
    """An edit. The name is relative to the worktree, and empty when it is not known."""

    at: float
    name: str


class Visit(NamedTuple):
    """A session, as far as it concerns one repository."""

    session_id: str
    outline: Outline
    touches: tuple[Touch, ...]


class Saved(NamedTuple):
    """A checkpoint, as far as it concerns the sessions of one worktree."""

    id: str
    at: float
    branch: str | None
    session_id: str | None = None
    files_touched: tuple[str, ...] = ()
    is_typed_here: bool = False
    """A person saved it from this worktree, outside any agent."""


class Link(NamedTuple):
    """The unsaved part of a session."""

    visit: Visit
    since: float
    """What it did up to this time is in a checkpoint."""
    is_guess: bool = False
    """It only may carry on from what comes before it in its chain."""

    @property
    def began(self) -> float:
        return max(self.since, self.visit.outline.started_at)

    @property
    def ended(self) -> float:
        return self.visit.outline.last_active

    @property
    def touches(self) -> list[Touch]:
        return [touch for touch in self.visit.touches if touch.at > self.since]

    @property
    def is_idle(self) -> bool:
        """It was told to go on, and got nowhere."""
        outline = self.visit.outline
        return (
            max(outline.worded_at, outline.planned_at, *outline.step_times) <= self.since and not self.touches
        )


class Chain(NamedTuple):
    """Sessions that worked on one task, oldest first, and the checkpoint from which they carry on."""

    checkpoint_id: str | None
    links: list[Link]

    @property
    def ended(self) -> float:
        return max(link.ended for link in self.links)

    @property
    def is_finished_script(self) -> bool:
        return all(link.visit.outline.is_finished_script for link in self.links)

    @property
    def is_left_half_done(self) -> bool:
        """The last of its sessions to edit anything was cut off."""
        return any(
            link.visit.outline.is_cut_off for link in [each for each in self.links if each.touches][-1:]
        )


class Chains(NamedTuple):
    """All that is unsaved."""

    work: list[Chain]
    question: Link | None
    """The very latest session, if it was only a passing question."""


def find_chains(visits: Sequence[Visit], saves: Sequence[Saved], was_committed: WasCommitted) -> Chains:
    """Leave out what the saves cover, and join the rest."""
    covered = _covered_until(visits, saves, was_committed)
    links = [Link(visit, covered[visit.session_id]) for visit in visits]
    links = sorted(filter(_has_news, links), key=lambda link: link.began)
    chain_of: dict[str, Chain] = {}
    earlier: list[Link] = []
    for link in filter(_is_work, links):
        sure = _surely_follows(link, earlier, saves, visits, was_committed)
        before = sure or _may_follow(link, earlier, saves)
        if isinstance(before, Link):
            chain = chain_of[before.visit.session_id]
        elif before:
            chain = chain_of.setdefault(before.id, Chain(before.id, []))
        else:
            chain = Chain(None, [])
        chain.links.append(link._replace(is_guess=bool(before and not sure)))
        chain_of[link.visit.session_id] = chain
        earlier.append(link)
    work = list({id(chain): chain for chain in chain_of.values()}.values())
    return Chains(work, _passing_question(links, saves))


def _has_news(link: Link) -> bool:
    """After a save, a message alone is just "Saved."."""
    outline = link.visit.outline
    steps = [at for at in outline.step_times if at > link.since]
    was_asked = any(at > link.since for at in outline.request_times)
    return bool(
        was_asked or link.touches or outline.planned_at > link.since or (steps and outline.is_cut_off)
    )


def _is_work(link: Link) -> bool:
    """Anything more than a passing question."""
    outline = link.visit.outline
    requests = sum(at > link.since for at in outline.request_times)
    steps = sum(at > link.since for at in outline.step_times)
    is_substantial = requests >= _DISCUSSION_REQUESTS or steps >= _INVESTIGATION_STEPS
    may_be_unfinished = outline.is_cut_off or outline.ending == "unknown"
    return bool(link.touches) or outline.planned_at > link.since or is_substantial or may_be_unfinished


def _passing_question(links: list[Link], saves: Sequence[Saved]) -> Link | None:
    latest = max(links, key=lambda link: link.ended, default=None)
    if latest is None or _is_work(latest) or any(saved.at > latest.ended for saved in saves):
        return None
    return latest


def _covered_until(
    visits: Sequence[Visit], saves: Sequence[Saved], was_committed: WasCommitted
) -> dict[str, float]:
    """A save covers its own session, and those from which that one surely carried on."""
    typed_at = max((saved.at for saved in saves if saved.is_typed_here), default=0)
    covered = {visit.session_id: typed_at for visit in visits}
    for at, saver, touches in sorted(_savings(visits, saves), key=lambda saving: saving[0], reverse=True):
        waiting = [(saver, touches)]
        while waiting:
            visit, touches = waiting.pop()
            if visit:
                covered[visit.session_id] = max(covered[visit.session_id], at)
            uncovered = (each for each in visits if covered[each.session_id] < each.outline.last_active <= at)
            for each in uncovered:
                if _takes_over(each, touches, was_committed) or (visit and _is_sequel(visit, each)):
                    covered[each.session_id] = at
                    waiting.append((each, each.touches))
    return covered


def _savings(
    visits: Sequence[Visit], saves: Sequence[Saved]
) -> Iterator[tuple[float, Visit | None, tuple[Touch, ...]]]:
    """The time of each save, the session that made it, and the edits that it accounts for."""
    for saved in saves:
        saver = next((visit for visit in visits if _has_saved(visit, saved)), None)
        yield saved.at, saver, _touches_of(saved, saver)
    # The transcript knows of a save even when its checkpoint is gone, or went to another project.
    for visit in visits:
        for save in visit.outline.saves[-1:]:
            yield save.at, visit, tuple(touch for touch in visit.touches if touch.at <= save.at)


def _has_saved(visit: Visit, saved: Saved) -> bool:
    in_transcript = any(save.checkpoint_id == saved.id for save in visit.outline.saves)
    return in_transcript or saved.session_id == visit.session_id


def _touches_of(saved: Saved, saver: Visit | None) -> tuple[Touch, ...]:
    edits = [touch for touch in (saver.touches if saver else ()) if touch.at <= saved.at]
    return (*edits, *(Touch(saved.at, name) for name in saved.files_touched))


def _takes_over(earlier: Visit, touches: Sequence[Touch], was_committed: WasCommitted) -> bool:
    """Whether the edits came after the session, and changed a file that it left uncommitted."""
    return _edits_leftovers(earlier.touches, earlier.outline.last_active, touches, was_committed)


def _edits_leftovers(
    left: Sequence[Touch], left_at: float, touches: Sequence[Touch], was_committed: WasCommitted
) -> bool:
    last_edits = {touch.name: touch.at for touch in left if touch.name}
    return any(
        touch.at > left_at and not was_committed(touch.name, last_edits[touch.name], touch.at)
        for touch in touches
        if touch.name in last_edits
    )


def _is_sequel(visit: Visit, earlier: Visit) -> bool:
    """A fork repeats its parent's events. A session may also open with the plan that another one wrote."""
    is_fork = visit.outline.started_at == earlier.outline.started_at
    return is_fork or not set(visit.outline.plans).isdisjoint(earlier.outline.plans)


def _surely_follows(
    link: Link,
    earlier: list[Link],
    saves: Sequence[Saved],
    visits: Sequence[Visit],
    was_committed: WasCommitted,
) -> Link | Saved | None:
    newest_first = sorted(saves, key=lambda saved: saved.at, reverse=True)
    if own := next((saved for saved in newest_first if _has_saved(link.visit, saved)), None):
        return own
    for each in reversed(earlier):
        if _is_sequel(link.visit, each.visit) or _takes_over(each.visit, link.touches, was_committed):
            return each
    for saved in newest_first if link.touches else ():
        saver = next((visit for visit in visits if _has_saved(visit, saved)), None)
        if _edits_leftovers(_touches_of(saved, saver), saved.at, link.touches, was_committed):
            return saved
    return None


def _may_follow(link: Link, earlier: list[Link], saves: Sequence[Saved]) -> Link | Saved | None:
    """The work that was the latest when the session began, if the session looks like its next one."""
    outline = link.visit.outline
    sessions = [each for each in earlier if not each.visit.outline.is_finished_script]
    everything: list[Link | Saved] = [*sessions, *saves]
    done_before = [each for each in everything if _end(each) <= link.began]
    on_branch = [each for each in done_before if _may_share_branch(_branch(each), outline.branch)]
    if outline.opens_briefly:
        return max(on_branch or done_before, key=_end, default=None)
    latest = max(on_branch, key=_end, default=None)
    if latest is None or outline.is_finished_script:
        return None
    rivals = (each for each in sessions if _may_share_branch(_branch(each), outline.branch))
    is_next = not any(each.began > _end(latest) for each in rivals)
    was_left_open = isinstance(latest, Saved) or latest.visit.outline.is_cut_off
    return latest if is_next and was_left_open else None


def _end(work: Link | Saved) -> float:
    return work.ended if isinstance(work, Link) else work.at


def _branch(work: Link | Saved) -> str | None:
    return work.visit.outline.branch if isinstance(work, Link) else work.branch


def _may_share_branch(one: str | None, other: str | None) -> bool:
    return one == other or one is None or other is None
