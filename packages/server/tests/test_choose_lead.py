"""Which work leads, as a table of scenes."""

import pytest

from session_handoff_server._threads.lead import Candidate, Scene, choose_lead

HOUR, DAY = 3600, 86400
ANYWHERE, IN_WEB, HIDDEN = Scene(), Scene("apps/web"), Scene(may_be_either_window=True)


def a(age=2 * HOUR, **facts):
    return Candidate("a", age, **facts)


def b(age=HOUR, **facts):
    """Newer than `a`."""
    return Candidate("b", age, **facts)


AWAY = {"is_on_this_branch": False}
SCENES = {
    "no work": ([], ANYWHERE, None),
    "the latest": ([a(), b()], ANYWHERE, "b"),
    "the window's own": ([a(is_this_windows=True), b()], ANYWHERE, "a"),
    "its own, though old and merged": (
        [a(30 * DAY, is_this_windows=True, has_ended=True), b()],
        ANYWHERE,
        "a",
    ),
    "its own is closed": ([a(is_this_windows=True, is_closed=True), b()], ANYWHERE, None),
    "either window": ([a(), b()], HIDDEN, None),
    "this branch first": ([a(13 * DAY), b(**AWAY)], ANYWHERE, "a"),
    "closed": ([a(), b(is_closed=True)], ANYWHERE, "a"),
    "merged": ([a(), b(has_ended=True)], ANYWHERE, "a"),
    "over 14 days old": ([a(15 * DAY)], ANYWHERE, None),
    "this folder first": ([a(folder="apps/web"), b(folder="apps/api")], IN_WEB, "a"),
    "a folder below this one": ([a(folder="apps/web/src"), b()], IN_WEB, "a"),
    "a folder with a like name": ([a(folder="apps/website"), b()], IN_WEB, "b"),
    "the root prefers no folder": ([a(), b(folder="apps/api")], ANYWHERE, "b"),
    "the branch before the folder": ([a(), b(folder="apps/web", **AWAY)], IN_WEB, "a"),
    "another branch, today": ([a(**AWAY), b(**AWAY)], ANYWHERE, "b"),
    "another branch, days ago": ([a(2 * DAY, **AWAY)], ANYWHERE, None),
    "another worktree's": ([a(**AWAY), b(is_in_another_worktree=True, **AWAY)], ANYWHERE, None),
    "a person before a script": ([a(), b(is_finished_script=True)], ANYWHERE, "a"),
    "only a script": ([b(is_finished_script=True)], ANYWHERE, "b"),
}


@pytest.mark.parametrize(("candidates", "scene", "expected"), SCENES.values(), ids=SCENES)
def test_the_right_work_leads_in_whichever_order_it_is_given(candidates, scene, expected):
    for order in (candidates, candidates[::-1]):
        lead = choose_lead(order, scene)
        assert (lead and lead.name) == expected
