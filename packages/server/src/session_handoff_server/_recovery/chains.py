"""Leaves out what the saves cover, and joins the other sessions into chains.

The rules are generous in what they show together, and strict in what they hide.
"""

from collections.abc import Iterator
from typing import NamedTuple

from .facts import Chain, Link, Saved, Touch, Visit
from .ties import Ties

# With this many requests, or this many messages and commands, a session is work even without an edit.
_DISCUSSION_REQUESTS = 3
_INVESTIGATION_STEPS = 8


class Chains(NamedTuple):
    """All that is unsaved."""

    work: list[Chain]
    question: Link | None
    """The very latest session, if it was only a passing question."""


class _Saving(NamedTuple):
    """A save, whether it is known from its checkpoint or from a transcript, with the edits behind it."""

    at: float
    saver: Visit | None
    touches: list[Touch]
    thread: str | None = None


def find_chains(ties: Ties) -> Chains:
    """Each session joins the work that it surely or maybe carries on from, or begins its own."""
    covered = _covered_until(ties)
    links = [Link(visit, covered[visit.session_id]) for visit in ties.visits]
    links = sorted(filter(_has_news, links), key=lambda link: link.began)
    chain_of: dict[str, Chain] = {}
    earlier: list[Link] = []
    for link in filter(is_work, links):
        sure = _sure_predecessor(ties, link, earlier)
        before = sure or ties.may_follow(link, earlier)
        if isinstance(before, Link):
            chain = chain_of[before.visit.session_id]
        elif before:
            chain = chain_of.setdefault(before.id, Chain(before, []))
        else:
            chain = Chain(None, [])
        is_guess = bool(before) and not sure
        is_weak = is_guess and isinstance(before, Saved) and not link.visit.outline.opens_briefly
        chain.links.append(link._replace(is_guess=is_guess, is_weak_guess=is_weak))
        chain_of[link.visit.session_id] = chain
        earlier.append(link)
    work = list({id(chain): chain for chain in chain_of.values()}.values())
    return Chains(work, _passing_question(ties, links))


def is_work(link: Link) -> bool:
    """Anything more than a passing question."""
    outline = link.visit.outline
    requests = sum(at > link.since for at in outline.request_times)
    steps = sum(at > link.since for at in outline.step_times)
    is_substantial = requests >= _DISCUSSION_REQUESTS or steps >= _INVESTIGATION_STEPS
    may_be_unfinished = outline.is_cut_off or outline.ending == "unknown"
    return bool(link.touches) or outline.planned_at > link.since or is_substantial or may_be_unfinished


def _has_news(link: Link) -> bool:
    """After a save, a message alone is just "Saved."."""
    outline = link.visit.outline
    was_asked = any(at > link.since for at in outline.request_times)
    was_busy = outline.is_cut_off and any(at > link.since for at in outline.step_times)
    return was_asked or was_busy or bool(link.touches) or outline.planned_at > link.since


def _passing_question(ties: Ties, links: list[Link]) -> Link | None:
    latest = max(links, key=lambda link: link.ended, default=None)
    if latest is None or is_work(latest) or any(saved.at > latest.ended for saved in ties.saves):
        return None
    return latest


def _sure_predecessor(ties: Ties, link: Link, earlier: list[Link]) -> Link | Saved | None:
    followed = (
        each for each in reversed(earlier) if ties.surely_follows(link.visit, link.touches, each.visit)
    )
    return ties.named_by(link.visit) or next(followed, None) or ties.edited_on_from(link.touches)


def _covered_until(ties: Ties) -> dict[str, float]:
    """For each session's id, the time up to which its work counts as saved. Zero if none of it does.

    A save covers its own session, and those from which that one surely carried on. If B goes on with A's
    uncommitted files, and C goes on with B's and saves, then all three are covered.
    """
    # A typed save is for the whole worktree. One that closes a task speaks only of that task.
    typed = [each.at for each in ties.saves if each.is_typed and each.is_from_here and not each.is_done]
    covered = {visit.session_id: max([visit.dismissed_at, *typed]) for visit in ties.visits}
    for saving in sorted(_savings(ties), key=lambda saving: saving.at, reverse=True):
        if saving.saver:
            covered[saving.saver.session_id] = max(covered[saving.saver.session_id], saving.at)
        _cover_predecessors(ties, saving, covered)
    return covered


def _cover_predecessors(ties: Ties, saving: _Saving, covered: dict[str, float]) -> None:
    """Walks back from a save. Each session that it covers is then treated as if it had made the save."""
    waiting = [saving]
    while waiting:
        successor = waiting.pop()
        for visit in ties.visits:
            has_unsaved_part = covered[visit.session_id] < visit.outline.last_active
            ended_before_save = visit.outline.last_active <= saving.at
            if has_unsaved_part and ended_before_save and _carries_on_from(ties, successor, visit):
                covered[visit.session_id] = saving.at
                waiting.append(_Saving(saving.at, visit, list(visit.touches)))


def _carries_on_from(ties: Ties, saving: _Saving, earlier: Visit) -> bool:
    if ties.surely_follows(saving.saver, saving.touches, earlier):
        return True
    # Two windows may be on one thread at once. Only a session that began later was told of the other.
    began_later = saving.saver is None or saving.saver.outline.started_at >= earlier.outline.last_active
    if not (saving.thread and began_later):
        return False
    its_checkpoint = ties.named_by(earlier) or ties.edited_on_from(earlier.touches)
    return its_checkpoint is not None and its_checkpoint.thread == saving.thread


def _savings(ties: Ties) -> Iterator[_Saving]:
    for saved in ties.saves:
        yield _Saving(saved.at, ties.saver_of(saved), ties.touches_of(saved), saved.thread)
    # The transcript knows of a save even when its checkpoint is gone, or went to another project.
    for visit in ties.visits:
        for save in visit.outline.saves[-1:]:
            yield _Saving(save.at, visit, [touch for touch in visit.touches if touch.at <= save.at])
