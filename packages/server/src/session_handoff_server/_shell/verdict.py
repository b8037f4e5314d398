"""How a command went. Success is reported only when it was seen."""

import re
from typing import Literal, NamedTuple

from ..clients import Command
from .kinds import is_check, only_reads
from .output import reports_failure, reports_git_failure
from .steps import Step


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
    if hidden_by and is_only_git and reports_git_failure(output_lines):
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
