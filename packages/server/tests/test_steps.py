"""The last steps are told in the order in which they happened, with no conclusion drawn from them."""

import pytest

from transcripts import WRITERS, ClaudeTranscript
from use_cases import unsaved

BROKEN = "E   KeyError: 'vat'"
REASON = "output: E KeyError: 'vat'"


@pytest.fixture
def work(home, repo):
    return ClaudeTranscript(home, repo).ask("Add VAT to invoices").edit("tax.py")


def steps(repo):
    """Those after the first edit."""
    lines = unsaved(repo).partition("Last steps, oldest first:\n")[2].split("\n")
    return [line.removeprefix("- ").strip() for line in lines[lines[0] == "- Changed: tax.py" :]]


@pytest.mark.parametrize("writer", WRITERS)
def test_steps_stand_in_order_across_requests(writer, home, repo):
    work = (
        writer(home, repo)
        .ask("Add VAT to invoices")
        .edit("tax.py")
        .run("pytest tests/test_tax.py", 1, BROKEN)
    )
    work.edit("rates.py").edit("tax.py").run("make test").answer("Next I will do the refunds.")
    work.ask("Go on with the refunds").edit("refunds.py")
    assert steps(repo) == [
        "Ran (failed, exit 1): pytest tests/test_tax.py",
        REASON,
        "Changed: rates.py, tax.py",
        "Ran (ok): make test",
        "Agent: Next I will do the refunds.",
        "User: Go on with the refunds",
        "Changed: refunds.py",
    ]


@pytest.mark.parametrize(
    ("later", "has_reasons"),
    [
        ("pytest", False),
        ("pytest 2>&1 | head -40", False),
        ("pytest tests/test_tax.py", True),
        ("cd api && pytest", True),
    ],
)
def test_a_failure_has_its_reasons_unless_the_same_command_is_run_again(work, repo, later, has_reasons):
    work.run("pytest | head -80", 1, f"{BROKEN}\n1 failed").run(later, output="3 passed")
    assert (REASON in steps(repo)) == has_reasons


def test_a_run_that_has_not_ended_takes_no_reasons_away(work, repo):
    work.run("pytest", 1, BROKEN).tool("Bash", {"command": "pytest"}, None)
    assert steps(repo) == ["Ran (failed, exit 1): pytest", REASON, "Ran (did not finish): pytest"]


def test_the_newest_check_goes_before_twelve_steps_that_hold_none(work, repo):
    work.run("pytest", 1, BROKEN)
    for number in range(8):
        work.answer(f"Mending country {number}.").edit(f"country{number}.py")
    told = steps(repo)
    assert told[:4] == ["Ran (failed, exit 1): pytest", REASON, "[…]", "Agent: Mending country 2."]
    assert len(told[3:]) == 12


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("git commit -am 'Add VAT' && git push", None),
        ("cd /tmp/trial && git commit -am 'Add VAT'", None),
        ("git commit -F - <<'EOF'\nAdd VAT\n\nWhy.\nEOF", "git commit -F - <<…"),
    ],
)
def test_a_commit_is_told_as_the_command_that_made_it(work, repo, command, shown):
    work.run(command, output="[main 1a2b3c4] Add VAT\n 1 file changed")
    assert steps(repo) == [f"Ran (ok): {shown or command}", "output: [main 1a2b3c4] Add VAT"]


def test_a_file_that_is_written_out_is_only_told_as_changed(work, repo):
    work.answer("Now the rates.").run("cat > rates.py <<EOF\nRATE = 19\nEOF")
    assert steps(repo) == ["Agent: Now the rates.", "Changed: rates.py"]


def test_opened_files_count_only_at_the_very_end(work, repo):
    work.tool("Read", {"file_path": str(repo / "old.py")}).answer("The loader is next.")
    work.run("sed -n 1,40p config.py").tool("Read", {"file_path": str(repo / "loader.py")})
    assert steps(repo) == ["Agent: The loader is next.", "Opened: config.py, loader.py"]
    work.answer("Then the build.").run("cat Makefile | head -n 20").run("cat bin/lint | sed -n 5p | head")
    assert steps(repo)[-1] == "Opened: Makefile, bin/lint"


def test_a_turns_last_message_gets_twice_the_room(work, repo):
    long = "The rates differ by country. " * 60
    work.answer(long).edit("rates.py").answer(long)
    in_mid_turn, _, last = steps(repo)
    assert 400 < len(in_mid_turn) < 510 < 900 < len(last) < 1010


def test_a_summary_that_opens_the_transcript_outlasts_any_number_of_steps(home, repo):
    work = ClaudeTranscript(home, repo).compact()
    for number in range(8):
        work.answer(f"Country {number} is next.").edit(f"country{number}.py")
    assert steps(repo)[:2] == ["The client's summary at a compaction: A summary.", "[…]"]


def test_a_removal_and_a_failed_edit_are_not_told_as_changes(work, repo):
    work.answer("Now the rest.").edit("rates.py", failed=True).run("rm old.py")
    assert steps(repo)[1:] == ["Failed to change: rates.py", "Ran (ok): rm old.py", "Removed: old.py"]
    assert "Files edited: old.py, tax.py\n" in unsaved(repo)


def test_a_password_is_masked_even_if_only_the_joined_lines_show_it(work, repo):
    work.ask("Log in with mysql -u root \n-pHunter2xyz9q shop").answer("I ran mysql -u root \n-pHunter2xyz9q")
    assert "Hunter2" not in unsaved(repo)
