"""How a command went, and why. Success is reported only when it was seen."""

import pytest

from samples import TOKEN
from session_handoff_store.config import load_config
from transcripts import WRITERS, ClaudeTranscript, CodexTranscript, LegacyCodexTranscript
from use_cases import resume, told, unsaved

PIPE = "outcome unknown: a pipe hid its exit status"
LATER = "outcome unknown: a later command hid its exit status"
BACKGROUND = "outcome unknown: it went to the background"


@pytest.fixture
def work(home, repo):
    return ClaudeTranscript(home, repo).ask("Add VAT to invoices").edit("tax.py")


def results(repo):
    return [line for line in told(repo) if line.startswith("Ran (")]


@pytest.mark.parametrize(
    ("command", "code", "verdict"),
    [
        ("pytest", 0, "ok"),
        ("cd api && pytest -k 'a|b' 2>&1 && echo done", 0, "ok"),
        ("pytest | tail -5", 0, PIPE),
        ("pytest |& tail -5", 0, PIPE),
        ("pytest | grep FAILED", 1, PIPE),
        ("pytest; echo done", 0, LATER),
        ("pytest || true", 0, LATER),
        ("pytest; mypy", 0, LATER),
        ("pytest; mypy", 1, "failed, exit 1"),
        ("pytest &", 0, BACKGROUND),
        ("nohup npm test & sleep 5", 0, BACKGROUND),
        ("set -o pipefail; pytest | tail", 0, "ok"),
        ("set -o pipefail; pytest | tail", 1, "failed, exit 1"),
        ("set +o pipefail; pytest | tail", 0, PIPE),
        ("pytest | tail; set -o pipefail", 0, PIPE),
        ("set -euo pipefail; pytest | tail; mypy", 0, "ok"),
        ("set -e; pytest | tail", 0, PIPE),
        ("set -e; set +e; pytest; echo done", 0, LATER),
        ("set -e; pytest && echo good; echo done", 0, LATER),
        ("set -e; if pytest; then echo good; fi", 0, LATER),
        ("bash -c 'pytest | tail'", 0, PIPE),
        ("docker exec api sh -lc 'pytest || true'", 0, LATER),
        ("bash -c 'pytest' | tail", 0, PIPE),
        ("python migrate.py | tail && git add .", 0, PIPE),
        ("pytest -k status", 1, "failed, exit 1"),
    ],
)
def test_an_exit_status_counts_only_if_it_is_the_checks_own(work, repo, command, code, verdict):
    work.run(command, code)
    assert results(repo) == [f"Ran ({verdict}): {command}"]


# For each command: the lines that say why it failed, its summary then, and its summary when it passes.
TOOLS = {
    "pytest": (
        "E   KeyError: 'vat'\nFAILED t.py::test_vat",
        "=== 1 failed, 3 passed ===",
        "3 passed, 1 xfailed",
    ),
    "npx jest": ("● tax > rounds\nExpected: 12", "Tests:   1 failed, 3 passed", "Tests:   4 passed, 4 total"),
    "npx vitest run": (
        "FAIL  tax.test.ts\nAssertionError: no",
        " Tests  1 failed | 3 passed",
        "Tests  4 passed",
    ),
    "go test ./...": ("--- FAIL: TestVat (0.00s)\ntax_test.go:9: got 1", "FAIL", "ok  shop 0.1s"),
    "cargo test": (
        "test tax::rounds ... FAILED\nthread 'tax::rounds' panicked at src/tax.rs:9:5:",
        "test result: FAILED. 3 passed; 1 failed",
        "test result: ok. 4 passed; 0 failed",
    ),
    "cargo build": ("error[E0308]: mismatched types", "error: could not compile `shop`", "Finished dev"),
    "npx tsc": ("tax.ts(3,1): error TS2322: Wrong type.", "", "Found 0 errors."),
    "npx eslint .": (
        "3:1  error  No var  no-var",
        "✖ 1 problem (1 error)",
        "✖ 1 problem (0 errors, 1 warning)",
    ),
    "make": ("tax.c:3:1: error: no rate", "make: *** [all] Error 1", "make: Nothing to be done."),
    "npx mocha": ("1) tax rounds:\nAssertionError: 1 == 2", "  1 failing", "  4 passing (9ms)"),
    "bundle exec rspec": (
        "expected: 12\nrspec ./spec/tax_spec.rb:4 # Tax rounds",
        "4 examples, 1 failure",
        "4 examples, 0 failures",
    ),
    "./gradlew test": ("TaxTest > rounds() FAILED", "BUILD FAILED in 2s", "BUILD SUCCESSFUL in 2s"),
}
CHATTER = "".join(f"step {number} of the run\n" for number in range(30))


@pytest.mark.parametrize("command", TOOLS)
def test_a_failure_behind_a_pipe_is_told_with_its_reasons(work, repo, command):
    why, summary, _ = TOOLS[command]
    work.run(f"{command} | tail -99", output=f"{CHATTER}{why}\n{CHATTER}{summary}")
    verdict, *output = told(repo)[3:]
    assert verdict.startswith("Ran (failed, going by its output)")
    assert {f"output: {' '.join(line.split())}" for line in why.split("\n")} <= set(output)
    assert len(output) <= 5


@pytest.mark.parametrize("command", TOOLS)
def test_a_pass_behind_a_pipe_is_neither_ok_nor_failed(work, repo, command):
    work.run(f"{command} | tail", output=f"ERROR: a logged error\n{TOOLS[command][2]}")
    assert results(repo) == [f"Ran ({PIPE}): {command} | tail"]


def test_a_bare_exit_has_its_own_status(work, repo):
    work.run("exit 3", 3)
    assert results(repo) == ["Ran (failed, exit 3): exit 3"]


def test_commands_that_only_read_never_take_a_failures_place(work, repo):
    work.run("pytest", 1)
    for command in ("rg vat", "git status", "sed -n 1,9p tax.py", "ls | wc -l", "gh pr view", "make --help"):
        work.run(command, 1)
    assert results(repo) == ["Ran (failed, exit 1): pytest"]


@pytest.mark.parametrize(("code", "verdict"), [(0, "ok"), (1, "failed, exit 1")])
def test_a_command_that_outlives_its_time_out_is_followed_to_its_end(work, repo, code, verdict):
    work.outlive_time_out("pytest")
    assert results(repo) == [f"Ran ({BACKGROUND}): pytest"]
    work.end_in_background(code)
    assert results(repo) == [f"Ran ({verdict}): pytest"]


def test_output_that_is_fetched_after_the_end_gives_the_reason(work, repo):
    task = {"task_id": "b1", "exitCode": 1, "output": "E   KeyError: 'vat'"}
    work.outlive_time_out("pytest").end_in_background(1).tool("TaskOutput", {}, detail={"task": task})
    assert told(repo)[-1] == "output: E KeyError: 'vat'"


def test_a_slow_codex_command_is_followed_to_its_end(home, repo):
    work = LegacyCodexTranscript(home, repo).ask("Add VAT")
    work.call("exec_command", {"cmd": "make"}, "Process running with session ID 4\nOutput:\n")
    work.call("write_stdin", {"session_id": 4}, "Process exited with code 2\nOutput:\nerror: no rate")
    assert told(repo)[-2:] == ["Ran (failed, exit 2): make", "output: error: no rate"]


def test_powershell_is_a_shell_like_any_other(work, repo):
    work.tool("PowerShell", {"command": "dotnet test"}, "Exit code 1", failed=True)
    assert results(repo) == ["Ran (failed, exit 1): dotnet test"]


@pytest.mark.parametrize("writer", WRITERS)
def test_output_can_be_left_out(writer, home, repo):
    writer(home, repo).ask("Add VAT").run("pytest | tail", output="FAILED t.py::test_private")
    assert "test_private" in unsaved(repo)
    quiet = resume(repo, config=load_config()._replace(quote_output=False)).briefing
    assert "Ran (failed" in quiet
    assert "test_private" not in quiet


@pytest.mark.parametrize(
    "line",
    [
        pytest.param(f"error: {TOKEN} was refused", id="a token"),
        pytest.param(f"error: {TOKEN[:9]}\x1b[0m{TOKEN[9:]}", id="a token with a colour code in it"),
        pytest.param(f"error: {'x ' * 136}{TOKEN}", id="a token where the line is cut"),
        pytest.param(f"error: postgres://app:{TOKEN[4:]}@db/shop", id="a password in a URL"),
    ],
)
def test_output_is_masked(work, repo, line):
    work.run("pytest", 1, line)
    assert "output: error:" in unsaved(repo)
    assert TOKEN[4:12] not in unsaved(repo)


def test_a_rejected_push_behind_a_pipe_is_a_failure(work, repo):
    work.tool(
        "Bash", {"command": "git push 2>&1 | tail"}, " ! [rejected]  main -> main (fetch first)\nhint: Pull."
    )
    assert results(repo) == ["Ran (failed, going by its output): git push 2>&1 | tail"]
    assert "output: ! [rejected] main -> main (fetch first)" in unsaved(repo)


def test_a_task_runners_prefix_does_not_hide_the_cause(work, repo):
    noise = "".join(f"[test] ? shop/pkg{n} [no test files]\n" for n in range(9))
    work.run("mise run test", 1, f"[test] open /cache/go-build: operation not permitted\n{noise}")
    assert "output: open /cache/go-build: operation not permitted" in unsaved(repo)


def test_many_later_checks_do_not_push_out_a_failure(work, repo):
    work.run("pytest tests/test_tax.py", 1)
    for number in range(10):
        work.run(f"mypy src/module_{number}.py")
    assert "Ran (failed, exit 1): pytest tests/test_tax.py" in results(repo)


def test_like_commands_that_succeeded_are_each_told(work, repo):
    work.run("sed -i s/a/b/ one.py").run("sed -i s/a/b/ two.py")
    assert len(results(repo)) == 2


def test_a_commit_whose_wrapper_swallowed_its_failure_is_not_reported_as_made(work, repo):
    work.tool(
        "Bash", {"command": "rtk git commit -m 'Add VAT'"}, "FAILED: git commit\npre-commit script failed"
    )
    assert "its output reports a failure" in results(repo)[0]


def test_a_subagents_commit_is_told(work, repo, home):
    helper = ClaudeTranscript(home, repo, parent=work)
    helper.tool("Bash", {"command": "git commit -m 'Add VAT'"}, "[main 1234abc] Add VAT")
    assert "output: [main 1234abc] Add VAT" in unsaved(repo)


@pytest.mark.parametrize(("command", "is_told"), [("rtk test npm test", True), ("test -d build", False)])
def test_a_wrappers_test_verb_is_not_the_shells_test(work, repo, command, is_told):
    work.run(command)
    assert bool(results(repo)) == is_told


def test_a_negated_check_is_not_ok(work, repo):
    work.run("! cargo test")
    assert results(repo) == ["Ran (outcome unknown: `!` turned its exit status round): ! cargo test"]


def test_one_check_in_two_folders_has_two_results(home, repo):
    work = CodexTranscript(home, repo).ask("Add VAT to invoices").edit("tax.py")
    for folder, code in (("api", 1), ("web", 0)):
        item = {"command": ["sh", "-c", "npm test"], "exit_code": code, "cwd": (repo / folder).as_uri()}
        work.event("item_completed", item={"type": "CommandExecution"} | item)
    assert results(repo) == ["Ran (failed, exit 1): npm test (in api)", "Ran (ok): npm test (in web)"]
