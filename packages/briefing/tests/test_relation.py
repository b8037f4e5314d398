"""What a session belongs to and comes after, and what a save covers, as tables. Times are in seconds."""

import pytest

from session_handoff_briefing.activity import Saved, activity_of
from session_handoff_briefing.relation import relate
from session_handoff_clients.session import Command, Edit, Opening, Plan, Request, Session

JOB = "Different job: the login page returns 500"


def session(name, at, *steps, briefed_on="", **fields):
    """One step a second. A step is what the user says, a file that is edited, or any other event."""

    def event(time, step):
        if isinstance(step, tuple):
            return step[0](time, *step[1:])
        return Edit(time, step, "") if step.endswith(".py") else Request(time, step)

    events = tuple(event(at + number, step) for number, step in enumerate(steps))
    return activity_of(Session(events))._replace(session_id=name, briefed_on=briefed_on, **fields)


def me(*steps, briefed_on="csv"):
    return session("me", 100, *steps, briefed_on=briefed_on)


def save(name, at, **fields):
    """Its id is its thread's name, or that with a number."""
    return Saved(name, "shop", at, thread=name.rstrip("2"), **fields)


def related(*record, committed=()):
    saves = [each for each in record if isinstance(each, Saved)]
    sessions = [each for each in record if not isinstance(each, Saved)]
    result = relate(sessions, saves, lambda name, start, end: name in committed)
    return {each.session_id: each for each in result}


CSV = save("csv", 50, files_touched=("export.py",))
VAT = session("vat", 10, "Add VAT to invoices", "tax.py")
AT_WORK = session("vat", 99.5, "Add VAT to invoices", "tax.py", "rates.py")
PLANNED = session("vat", 10, "Plan the VAT", (Plan, "1. Add rates"))
DONE = save("csv", 50, is_done=True, files_touched=("export.py",))
BELONGS = {
    "a new job comes after the lead": ([CSV, me(JOB, "login.py")], ("me", "csv")),
    "so does a follow-up": ([CSV, me("Now the download button", "ui.py")], ("me", "csv")),
    "with no lead it comes after nothing": ([CSV, me("go on", "ui.py", briefed_on="")], ("me", "")),
    "a save": ([CSV, me(JOB, "ui.py"), save("csv2", 200, session_id="me")], ("csv2", "")),
    "a save under a new name": ([CSV, me(JOB, "ui.py"), save("login", 200, session_id="me")], ("login", "")),
    "opened by name": ([CSV, me(JOB, (Opening, "CSV"), briefed_on="")], ("csv", "")),
    "opened by handle": ([VAT, me(JOB, (Opening, "vat"), briefed_on="")], ("vat", "")),
    "the later of a save and an opening": (
        [CSV, me(JOB, "ui.py", (Opening, "csv")), save("login", 101.5, session_id="me")],
        ("csv", ""),
    ),
    "an unknown name opens nothing": ([CSV, me(JOB, (Opening, "tax"))], ("me", "csv")),
    "nothing comes after itself": ([me(JOB, "ui.py", briefed_on="me")], ("me", "")),
    "a file takes no session out of the thread that covered it": (
        [VAT, me(JOB, "ui.py", "More", "tax.py"), save("login", 101.5, covers=("me",))],
        ("login", ""),
    ),
    "a filler after what a session did once it had closed its task": (
        [
            session("vat", 10, "Add VAT", "tax.py", JOB, "login.py"),
            save("tax", 11.5, session_id="vat", is_done=True),
            me("go on", "ui.py", briefed_on="vat"),
        ],
        ("vat", ""),
    ),
    "a fork": ([VAT, session("me", 10, "Add VAT to invoices", "Try Redis", "cache.py")], ("vat", "")),
    "its plan": ([PLANNED, me("Implement this plan", (Plan, "1. Add rates"), briefed_on="")], ("vat", "")),
    "a filler": ([CSV, me("continue", "ui.py")], ("csv", "")),
    "a filler in another language": ([CSV, me("继续", "ui.py")], ("csv", "")),
    "a filler, and more once at work": ([CSV, me("yes", "ui.py", "Make it blue")], ("csv", "")),
    "a greeting, and then a job": ([CSV, me("hi", (Command, "git status", ""), JOB, "ui.py")], ("me", "csv")),
    "a filler with no briefing on record": ([VAT, me("go on", "ui.py", briefed_on=None)], ("vat", "")),
    "a file that a session left": ([VAT, me(JOB, "tax.py", briefed_on="")], ("vat", "")),
    "a file that a save names": ([CSV, me(JOB, "export.py")], ("csv", "")),
    "a file that was committed": (
        [VAT._replace(edits=(Edit(11, "old.py", ""),)), me(JOB, "old.py")],
        ("me", ""),
    ),
    "a file of a task that is at work": ([AT_WORK, me(JOB, "tax.py", briefed_on="")], ("me", "")),
    "a filler goes before a file": ([CSV, VAT, me("go on", "tax.py")], ("csv", "")),
    "no filler joins a closed task": ([DONE, me("go on", "ui.py")], ("me", "")),
    "no file does": ([DONE, me(JOB, "export.py")], ("me", "")),
    "a save does": ([DONE, me(JOB, "ui.py"), save("csv2", 200, session_id="me")], ("csv2", "")),
}


@pytest.mark.parametrize(("record", "expected"), BELONGS.values(), ids=BELONGS)
def test_a_session_belongs_to_a_task_or_comes_after_one(record, expected):
    mine = related(*record, committed={"old.py"})["me"]
    assert (mine.task, mine.after) == expected


GO_ON, NEXT_JOB = me("go on", "ui.py", briefed_on="vat"), me(JOB, "ui.py", briefed_on="vat")
WENT_ON = session("vat", 10, "Add VAT to invoices", "tax.py")._replace(last_active=150)
COVERS = {
    "its own session, and its task's": ([VAT, GO_ON], {"session_id": "me"}, {"me", "vat"}),
    "not the task that it came after": ([VAT, NEXT_JOB], {"session_id": "me"}, {"me"}),
    "unless it says so": ([VAT, NEXT_JOB], {"session_id": "me", "covers": ("vat",)}, {"me", "vat"}),
    "or names its file": ([VAT, NEXT_JOB], {"session_id": "me", "files_touched": ("tax.py",)}, {"me", "vat"}),
    "but a shared file does not save another thread's work": (
        [save("tax", 5), VAT._replace(openings=(Opening(10, "tax"),)), NEXT_JOB],
        {"session_id": "me", "files_touched": ("tax.py",)},
        {"me"},
    ),
    "not what went on unheard": ([WENT_ON, GO_ON], {"session_id": "me"}, {"me"}),
    "but what it was told of": ([WENT_ON, GO_ON._replace(told_at=160)], {"session_id": "me"}, {"me", "vat"}),
    "one that a person types": ([VAT, NEXT_JOB], {"is_typed": True, "is_from_here": True}, {"me", "vat"}),
    "another machine's says nothing of ours": ([VAT, NEXT_JOB], {}, set()),
    "even if a parcel brought its session": (
        [VAT, GO_ON._replace(is_elsewhere=True)],
        {"session_id": "me"},
        {"me"},
    ),
    "unless it names them": ([VAT, NEXT_JOB], {"covers": ("vat",)}, {"vat"}),
}


@pytest.mark.parametrize(("sessions", "fields", "expected"), COVERS.values(), ids=COVERS)
def test_a_save_covers_the_sessions_that_it_accounts_for(sessions, fields, expected):
    after_the_save = related(*sessions, save("rates", 200, **fields))
    assert {name for name, each in after_the_save.items() if not each.is_work} == expected
