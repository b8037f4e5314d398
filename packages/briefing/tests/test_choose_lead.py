"""Which task leads, as a table of scenes."""

from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from samples import make_checkpoint
from session_handoff_briefing.activity import activity_of
from session_handoff_briefing.lead import choose, only_window
from session_handoff_briefing.task import Task
from session_handoff_clients.session import Edit, Request, Session
from session_handoff_schema import Workspace

HOUR, DAY = 3600, 86400
NOW = datetime(2026, 1, 31, tzinfo=UTC).timestamp()


def saved(name, age, branch="main", uncommitted=None, **fields):
    workspace = Workspace(branch=branch, commit="a" * 40, uncommitted=uncommitted)
    return Task(make_checkpoint(thread=name, workspace=workspace, **fields), NOW - age)


def a(age=2 * HOUR, **fields):
    return saved("a", age, **fields)


def b(age=HOUR, **fields):
    """Newer than `a`."""
    return saved("b", age, **fields)


def session(name, began, ended, **fields):
    events = (Request(NOW - began, "Add VAT"), Edit(NOW - ended, "tax.py", ""))
    return activity_of(Session(events, **fields))._replace(session_id=name, client="codex")


def tasks_among(every, subfolder=None, activities=(), own=None):
    """Git says of a branch what its name does, and only `draft.py` is uncommitted."""
    repository = SimpleNamespace(
        fate=lambda task: "merged" if task.branch == "merged" else "open",
        is_in_another_worktree=lambda task: task.branch == "in-a-worktree",
        worktree_of=lambda task: None,
        is_branch_newer_than=lambda task: task.branch == "older-than-this-one",
    )
    facts = SimpleNamespace(
        now=NOW,
        project_id="shop",
        workspace=Workspace(branch="main"),
        is_in_git=True,
        subfolder=subfolder,
        repository=repository,
        activities=activities,
        was_committed=lambda name, start, end: False,
        is_uncommitted=lambda name: name == "draft.py",
    )

    facts.of_worktree = lambda path: facts

    def everything(closed_too=False):
        wanted = (each for each in every if closed_too or not each.is_closed)
        return sorted(wanted, key=lambda each: each.last_active, reverse=True)

    return SimpleNamespace(
        facts=facts, recent=everything, everything=everything, of_session={"mine": own}.get
    )


def script(**fields):
    return Task(None, sessions=(session("b", HOUR, HOUR, is_scripted=True, **fields),))


DRAFT = {"draft.py": "0" * 12}
SCENES = {
    "no task": ([], None, None),
    "the latest": ([a(), b()], None, "b"),
    "this branch first": ([a(13 * DAY), b(branch="other")], None, "a"),
    "merged": ([a(branch="other"), b(branch="merged")], None, "a"),
    "merged, with a draft left": ([a(branch="other"), b(branch="merged", uncommitted=DRAFT)], None, "b"),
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
    "a branch was made since": ([a(branch="older-than-this-one")], None, None),
    "its files were taken along": ([a(branch="older-than-this-one", uncommitted=DRAFT)], None, "a"),
    "a person before a script": ([a(), script()], None, "a"),
    "a script that was cut off after editing": ([a(), script(ending="limit")], None, "b"),
    "only a script": ([script()], None, "b"),
}


@pytest.mark.parametrize(("every", "subfolder", "expected"), SCENES.values(), ids=SCENES)
def test_the_right_task_leads(every, subfolder, expected):
    lead = choose(tasks_among(every, subfolder))
    assert (lead and lead.name) == expected


ASKED = {
    "no task": ([], None),
    "the likeliest": ([a(), b(branch="other")], "a"),
    "however old": ([a(30 * DAY)], "a"),
    "a closed one if there is no other": ([a(done=True)], "a"),
    "an open one before a closed one": ([a(30 * DAY), b(done=True)], "a"),
    "unsaved work before a closed one": ([a(done=True), script()], "b"),
    "the branch that was just merged": ([a(), b(branch="merged")], "b"),
    "the same without names": ([saved(None, DAY), b(branch="merged")], "b"),
    "but not once there is later work": ([a(branch="merged"), b()], "b"),
}


@pytest.mark.parametrize(("every", "expected"), ASKED.values(), ids=ASKED)
def test_who_asks_gets_a_checkpoint_whenever_there_is_one(every, expected):
    lead = choose(tasks_among(every), is_asked=True)
    assert (lead and lead.name) == expected


CLEARS = {
    "the window's own": (a(), ["mine"], "a"),
    "its own, however old": (a(30 * DAY), ["idle", "mine"], "a"),
    "its own is merged": (a(branch="merged"), ["mine"], None),
    "its own is merged, with a draft left": (a(branch="merged", uncommitted=DRAFT), ["mine"], "a"),
    "its own is closed": (a(done=True), ["mine"], None),
    "it had none": (a(), ["idle"], "b"),
    "it may be any window": (a(), None, None),
}


@pytest.mark.parametrize(("own", "window", "expected"), CLEARS.values(), ids=CLEARS)
def test_a_cleared_window_gets_its_own_task(own, window, expected):
    lead = choose(tasks_among([own, b()], own=own), window=window)
    assert (lead and lead.name) == expected


@pytest.mark.parametrize(("first_ended", "expected"), [(600, ["mine", "first"]), (300, None)])
def test_sessions_were_in_one_window_only_if_they_did_not_work_side_by_side(first_ended, expected):
    activities = [session("first", 900, first_ended), session("mine", 500, 100)]
    assert only_window(tasks_among([], activities=activities).facts, "codex") == expected
