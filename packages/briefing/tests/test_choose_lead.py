"""Which task leads, as a table of scenes."""

from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from samples import make_checkpoint
from session_handoff_briefing.activity import activity_of
from session_handoff_briefing.lead import choose, choose_after_clear
from session_handoff_briefing.task import Task
from session_handoff_clients.session import Request, Session
from session_handoff_schema import Workspace

HOUR, DAY = 3600, 86400
NOW = datetime(2026, 1, 31, tzinfo=UTC).timestamp()


def saved(name, age, branch="main", **fields):
    return Task(make_checkpoint(thread=name, workspace=Workspace(branch=branch), **fields), NOW - age)


def a(age=2 * HOUR, **fields):
    return saved("a", age, **fields)


def b(age=HOUR, **fields):
    """Newer than `a`."""
    return saved("b", age, **fields)


def session(name, began, ended, **fields):
    events = (Request(NOW - began, "Add VAT"), Request(NOW - ended, "Test it"))
    return activity_of(Session(events, **fields))._replace(session_id=name, client="codex")


def facts(subfolder=None, activities=()):
    """Git says of a branch what its name does."""
    repository = SimpleNamespace(
        fate=lambda task: "merged" if task.branch == "merged" else "open",
        is_in_another_worktree=lambda task: task.branch == "in-a-worktree",
    )
    here = {"project_id": "shop", "workspace": Workspace(branch="main"), "is_in_git": True}
    return SimpleNamespace(now=NOW, subfolder=subfolder, repository=repository, activities=activities, **here)


SCRIPT = Task(None, here=(session("b", HOUR, HOUR, is_scripted=True),))
SCENES = {
    "no task": ([], None, None),
    "the latest": ([a(), b()], None, "b"),
    "this branch first": ([a(13 * DAY), b(branch="other")], None, "a"),
    "closed": ([a(), b(done=True)], None, "a"),
    "merged": ([a(branch="other"), b(branch="merged")], None, "a"),
    "another project's": ([a(), b(project_id="billing")], None, "a"),
    "over 14 days old": ([a(15 * DAY)], None, None),
    "this folder first": ([a(folder="apps/web"), b(folder="apps/api")], "apps/web", "a"),
    "a folder below this one": ([a(folder="apps/web/src"), b()], "apps/web", "a"),
    "a folder with a like name": ([a(folder="apps/website"), b()], "apps/web", "b"),
    "the root prefers no folder": ([a(), b(folder="apps/api")], None, "b"),
    "the branch before the folder": ([a(), b(folder="apps/web", branch="other")], "apps/web", "a"),
    "another branch, today": ([a(branch="other"), b(branch="other")], None, "b"),
    "another branch, days ago": ([a(2 * DAY, branch="other")], None, None),
    "another worktree's": ([a(branch="other"), b(branch="in-a-worktree")], None, None),
    "a person before a script": ([a(), SCRIPT], None, "a"),
    "only a script": ([SCRIPT], None, "b"),
}


@pytest.mark.parametrize(("tasks", "subfolder", "expected"), SCENES.values(), ids=SCENES)
def test_the_right_task_leads_in_whichever_order_it_is_given(tasks, subfolder, expected):
    for order in (tasks, tasks[::-1]):
        lead = choose(order, facts(subfolder))
        assert (lead and lead.name) == expected


ONE_AFTER_ANOTHER = [session("first", 900, 600), session("mine", 500, 100)]
SIDE_BY_SIDE = [session("first", 900, 300), session("mine", 500, 100)]
CLEARS = {
    "the window's own": (a(), ["mine"], [], "a"),
    "its own, though old and merged": (a(30 * DAY, branch="merged"), ["mine"], [], "a"),
    "its own is closed": (a(done=True), ["mine"], [], None),
    "it had none": (a(), ["idle"], [], "b"),
    "hidden, but there was one window": (a(), None, ONE_AFTER_ANOTHER, "a"),
    "hidden, and it may be either": (a(), None, SIDE_BY_SIDE, None),
}


@pytest.mark.parametrize(("own", "window", "activities", "expected"), CLEARS.values(), ids=CLEARS)
def test_a_cleared_window_gets_its_own_task(own, window, activities, expected):
    tasks = SimpleNamespace(
        facts=facts(activities=activities),
        recent=lambda: [own, b()],
        of_window=lambda sessions: own if "mine" in sessions else None,
    )
    lead = choose_after_clear(tasks, "codex", window)
    assert (lead and lead.name) == expected
