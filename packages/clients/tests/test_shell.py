"""What a command line runs, what it wrote, and how it went."""

import os

import pytest

from session_handoff_clients.session import Command, Edit, Session
from session_handoff_clients.shell.effects import with_shell_effects
from session_handoff_clients.shell.steps import is_check, only_reads, steps_of
from session_handoff_clients.shell.verdict import lines_of, reasons, verdict_on

FOLDER = os.path.abspath("/shop")
UNNAMED = ""


def ended(text, code, output=""):
    return Command(at=1, text=text, cwd=FOLDER, state="ended", exit_code=code, output=output)


@pytest.mark.parametrize(
    ("text", "programs"),
    [
        ("cd api && pytest -k 'a|b' 2>&1 | tail", ["cd", "pytest", "tail"]),
        ("CI=1 timeout 60s .venv/bin/pytest", ["pytest"]),
        ("bash -lc 'make; make test'", ["make", "make"]),
        ("cat > a.sh <<'EOF'\nrm b\nEOF\nsh a.sh", ["cat", "sh"]),
        ("# rm b", []),
    ],
)
def test_a_command_line_is_split_into_its_programs(text, programs):
    assert [step.program for step in steps_of(text)] == programs


@pytest.mark.parametrize(
    ("text", "reads", "checks"),
    [
        ("git -C shop status", True, False),
        ("pytest --help", True, False),
        ("sed -n 1p tax.py", True, False),
        ("sed -i s/a/b/ tax.py", False, False),
        ("pip install pytest", False, False),
        ("npm run test:unit", False, True),
        ("pytest -k status", False, True),
    ],
)
def test_a_program_reads_or_checks_or_does_neither(text, reads, checks):
    [step] = steps_of(text)
    assert (only_reads(step), is_check(step)) == (reads, checks)


@pytest.mark.parametrize(
    ("text", "code", "written"),
    [
        ("cd src && echo x >> tax.py", 0, ["src/tax.py"]),
        ("git mv old.py new.py", 0, ["old.py", "new.py"]),
        ("echo x > tax.py; pytest", 1, ["tax.py"]),
        ("sed -i s/a/b/ *.py", 0, [UNNAMED]),
        ("ruff format", 0, [UNNAMED]),
        ("make && echo x > tax.py", 2, []),
        ("make > /dev/null", 0, []),
        ("docker exec api sh -c 'touch tax.py'", 0, []),
    ],
)
def test_a_command_edits_the_files_that_it_surely_wrote(text, code, written):
    edits = with_shell_effects(Session(events=(ended(text, code),))).of(Edit)
    paths = [name and os.path.normpath(os.path.join(FOLDER, name)) for name in written]
    assert [edit.path for edit in edits] == paths


@pytest.mark.parametrize(
    ("text", "code", "output", "outcome"),
    [
        ("pytest", 0, "", "ok"),
        ("pytest", 1, "", "failed"),
        ("pytest", None, "", "unknown"),
        ("pytest", 0, "1 failed, 2 passed", "failed"),
        ("pytest | tail", 0, "3 passed", "unknown"),
        ("pytest | grep FAILED", 1, "", "unknown"),
        ("set -o pipefail; pytest | tail", 0, "", "ok"),
        ("git push | tail", 0, "fatal: no upstream", "failed"),
    ],
)
def test_success_is_reported_only_when_it_was_seen(text, code, output, outcome):
    assert verdict_on(ended(text, code, output), steps_of(text), lines_of(output)).outcome == outcome


def test_the_reasons_are_the_lines_that_say_what_failed_and_why():
    telling = ["E   TypeError: no date", "FAILED test_tax.py::test_vat", "1 failed, 2 passed"]
    output = "\n".join(["==========", "collected 3 items", *telling])
    assert reasons(lines_of(output)) == telling


@pytest.mark.parametrize("passed", ["9 pass\n0 fail", "== 9 passed in 1s ==", "ok  \tshop/tax\t0.1s"])
@pytest.mark.parametrize("why", ["tax.ts(3,1): error TS2304: no rate", "The subject is too long."])
def test_what_passing_tests_logged_is_no_reason_for_a_later_failure(passed, why):
    told = reasons(lines_of(f"error: the till is offline\n{passed}\n{why}"))
    assert told[-1] == why
    assert "error: the till is offline" not in told


def test_tests_that_pass_later_do_not_hide_a_failure():
    failure = ["tax_test.go:9: expected 12", "--- FAIL: TestVat"]
    assert reasons([*failure, "ok  \tshop/cart\t0.1s"]) == failure
