"""How a command went, and which lines of its output say why. Success is reported only when it was seen."""

import re
from itertools import compress, takewhile
from typing import Literal, NamedTuple

from ..session import Command
from .steps import Step, is_check, only_reads

_MAX_REASONS = 5
_MAX_LINE_CHARACTERS = 400
# Passing tests log errors too. These lines are a tool's own verdict.
_VERDICT = re.compile(
    r"""^\W{0,8}(?:FAIL(?:ED|URE)?\b|\(fail\)|not\ ok\ \d|BUILD\ FAIL|panic:\ |npm\ (?:ERR!|error)|Failed!)
      | ^\W{0,80}(?:(?:Tests?|Test\ Files|Test\ Suites|Found|ERROR\ in):?\s+)?
        (?:\d+\ \w+[,|]\ ){0,4}[1-9]\d*\ (?:fail(?:ed|ing|ures?)?|errors?)\b
      | ^\d+\ (?:examples?|tests?|runs),.{0,40}\b[1-9]\d*\ failures?
      | ^\W{0,4}\d+\ problems?\ \([1-9]|^\W{0,4}fail\ [1-9]
      | ^test\ result:\ FAILED|^error(?:\[E\d+\]|:\ could\ not\ compile)|\berror\ TS\d+:
      | ^g?make(?:\[\d+\])?:\ \*\*\*|^error:\ script\ .{1,80}\ exited\ with\ code\ [1-9]|ELIFECYCLE
      | ^\S+\.go:\d+:\d+:\ |:\ command\ not\ found""",
    re.VERBOSE,
)
_ALL_PASSED = re.compile(
    r"^\W{0,8}(?:(?:Tests:?\s+)?\d+ pass(?:ed|ing)\b|0 fail\b|fail 0$|test result: ok|ok {1,4}\t|OK$)"
    r"|^\d+ (?:examples?|tests?|runs),.{0,40}\b0 failures"
)
_GIT_VERDICT = re.compile(r"^(?:fatal: |error: failed to push|! \[(?:remote )?rejected\]|CONFLICT \()")
_FAILED_TEST = re.compile(
    r"^(?:--- FAIL|FAILED \S|FAIL:? +\S|\(fail\)|not ok |ERROR:? \S+::|[●✗✕×✖✘] )"  # noqa: RUF001
    r"|^\d+\) \S|^rspec \S+:\d|\S FAILED$"
)
_CAUSE = re.compile(
    r"^E {2,}\S|\b[A-Z]\w*(?:Error|Exception)\b"
    r"|(?i:\b(?:error|fatal|panic)\b[:\[ ]|\bexpected\b|\breceived\b|\bpanicked at\b)"
    r"|(?i:not permitted|permission denied|no such file|connection refused|timed out)"
    r"|\.\w{1,5}[:(]\d+[:,]\d*\)?:? \S"
)
# A stack frame, a numbered line of source, or a log line with its logger in brackets.
_BACKGROUND = re.compile(r"^at .*\)$|^\d+ +[|│]|^\[[\w: .-]+\]")


class Verdict(NamedTuple):
    """The outcome, and the words for it."""

    outcome: Literal["ok", "failed", "unknown"]
    words: str


def verdict_on(command: Command, steps: list[Step], output_lines: list[str]) -> Verdict:
    """Weigh the exit status against the output."""
    if command.state == "running":
        return Verdict("unknown", "did not finish")
    if re.search(r"(?:^|[;&|\n]) {0,20}! ", command.text):
        return Verdict("unknown", "outcome unknown: `!` turned its exit status round")
    code, hidden_by = command.exit_code, _hidden_by(steps)
    # A program such as grep also exits with 1 when it only found nothing.
    if code and not (hidden_by and only_reads(steps[-1])):
        return Verdict("failed", f"failed, exit {code}")
    if any(map(is_check, steps)) and reports_failure(output_lines):
        return Verdict("failed", "failed, going by its output")
    is_only_git = all(step.program == "git" or only_reads(step) for step in steps)
    if hidden_by and is_only_git and any(map(_GIT_VERDICT.search, output_lines)):
        return Verdict("failed", "failed, going by its output")
    if command.state == "background" or hidden_by == "&":
        return Verdict("unknown", "outcome unknown: it went to the background")
    if code is None:
        return Verdict("unknown", "outcome unknown")
    if hidden_by:
        hider = "a pipe" if hidden_by in ("|", "|&") else "a later command"
        return Verdict("unknown", f"outcome unknown: {hider} hid its exit status")
    # A wrapper may swallow the status of the program that it runs.
    if reports_failure(output_lines):
        return Verdict("unknown", "outcome unknown: it exited with 0, but its output reports a failure")
    return Verdict("ok", "ok")


def _hidden_by(steps: list[Step]) -> str:
    """The operator through which the exit status became another program's, if there is one.

    The steps that matter are the checks, or without any, those that do more than read.
    """
    matter = list(filter(is_check, steps)) or [step for step in steps if not only_reads(step)]
    if not matter:
        return ""
    first = steps.index(matter[0])
    following = steps[first:]
    if any(step.then == "&" for step in following):
        return "&"
    passes_failure_on = {"&&"}
    if _is_set("[a-z]*o pipefail", steps[:first]):
        passes_failure_on |= {"|", "|&"}
    # `set -e` lets a failure go by in a condition, and on the left of `&&`.
    has_condition = any(step.then == "&&" or step.program in ("fi", "done") for step in following)
    if _is_set("[a-z]*e", steps[:first]) and not has_condition:
        passes_failure_on |= {";", "\n"}
    return next((step.then for step in following[:-1] if step.then not in passes_failure_on), "")


def _is_set(option: str, steps: list[Step]) -> bool:
    """Whether these steps leave a shell option on. A minus turns it on, and a plus turns it off."""
    settings = " ".join(word for step in steps if step.program == "set" for word in step.words)
    return re.findall(f" ([-+]){option}", settings)[-1:] == ["-"]


def lines_of(output: str) -> list[str]:
    """The lines that say something, without the rules that tools draw."""
    lines = (
        re.sub(r"([=_━─-])\1{3,}", "", line[:_MAX_LINE_CHARACTERS]).strip() for line in output.split("\n")
    )
    return [line for line in lines if any(map(str.isalnum, line))]


def reports_failure(lines: list[str]) -> bool:
    """Whether a test runner, compiler or linter says that it failed."""
    return any(map(_VERDICT.search, lines))


def reasons(lines: list[str]) -> list[str]:
    """Up to five lines that say what failed and why, in the output's order."""
    lines = list(dict.fromkeys(_after_passing_tests(lines)))
    telling = [line for line in lines if not _BACKGROUND.search(line)]
    if not any(_CAUSE.search(line) or _FAILED_TEST.search(line) for line in telling):
        # A task runner puts its own name in brackets before every line, the telling ones too.
        lines = telling = [re.sub(r"^\[[\w: .-]+\] +", "", line) for line in lines]
    tests = list(filter(_FAILED_TEST.search, telling))
    is_cause = (_CAUSE.search(line) or _GIT_VERDICT.search(line) for line in telling)
    causes = [line for line in compress(telling, is_cause) if line not in tests]
    verdicts = [line for line in telling if _VERDICT.search(line) and line not in tests]
    # Passing tests log errors too, so the likeliest causes are nearest to the first failure, or to the end.
    if failures := tests or verdicts or lines[-1:]:
        position = {line: number for number, line in enumerate(lines)}
        causes.sort(key=lambda line: abs(position[line] - position[failures[0]]))
    # One of each kind comes first, so that twenty failed tests leave room for a cause.
    wanted = [*tests[:2], *causes[:2], *verdicts[:1], *tests[2:], *causes[2:], *verdicts[1:]]
    if not (tests or causes):
        wanted += reversed(lines[-_MAX_REASONS:])
    chosen = list(dict.fromkeys(wanted))[:_MAX_REASONS]
    return sorted(chosen, key=lines.index)


def _after_passing_tests(lines: list[str]) -> list[str]:
    """A commit's hook may run tests that pass, and then fail in a linter. What they logged is no reason."""
    before_failure = takewhile(lambda line: not (_VERDICT.search(line) or _FAILED_TEST.search(line)), lines)
    passes = [number for number, line in enumerate(before_failure) if _ALL_PASSED.search(line)]
    return lines[max(passes, default=0) :]
