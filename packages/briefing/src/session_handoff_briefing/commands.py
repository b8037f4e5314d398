"""Where the work stopped: the commands worth telling, and the commits that were made."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from session_handoff_clients.session import Command
from session_handoff_clients.shell.steps import Step, git_verb, is_check, names_a_check, only_reads, steps_of
from session_handoff_clients.shell.verdict import Verdict, lines_of, reasons, reports_failure, verdict_on

from .text import printable

_MAX_CHECKS = 40
_MAX_OTHERS = 3
_LAST_LINES = 3
_COMMANDS_SEARCHED = 1000
# After these, an output without a failure proves nothing.
_FILTERS = ("grep", "rg", "head", "wc", "awk", "sed")
_WIDENING = re.compile(r"\.\.\.$|^--?(?:all.*|workspace|race|strict)$")
_COMMIT_REPORT = re.compile(r"(?m)^\[[^\n\]]{1,200} ([0-9a-f]{7,40})\] (.+)")
_COMMIT_MESSAGE = re.compile(
    r"""commit\b[^\n]{0,80}? (?:-\w*m|--message)[ =]?(["'])(?:\$\(cat <<.*\n)?\s*((?:(?!\1).)+)"""
)


@dataclass
class Run:
    """A command that was run, taken apart. Runs are compared in pairs, so each works its facts out once."""

    command: Command
    steps: list[Step]

    @cached_property
    def checks(self) -> set[tuple[str, ...]]:
        """Each check in it, by its folder and words. Flags that only change how much it says do not count."""
        return _checks_in(tuple(self.steps), self.command.cwd)

    @property
    def has_failed(self) -> bool:
        return self.verdict.outcome == "failed"

    @cached_property
    def verdict(self) -> Verdict:
        return verdict_on(self.command, self.steps, self.lines)

    @cached_property
    def lines(self) -> list[str]:
        return lines_of(printable(self.command.output))

    def quote(self, mask: Callable[[str], str]) -> list[str]:
        """The lines of its output that say why it failed, or what it last said if that is all there is."""
        outcome = self.verdict.outcome
        if outcome == "ok":
            return []
        lines = lines_of(mask(self.command.output))
        return reasons(lines) if outcome == "failed" or reports_failure(lines) else lines[-_LAST_LINES:]


def runs_of(commands: Sequence[Command]) -> list[Run]:
    """The latest commands that did more than read."""
    ran = [command for command in commands[-_COMMANDS_SEARCHED:] if command.state != "refused"]
    # Agents repeat the same few commands, so each text is taken apart once.
    steps = {text: steps_of(text) for text in {command.text for command in ran}}
    idle = {text for text in steps if all(map(_is_idle, steps[text]))}
    return [Run(command, steps[command.text]) for command in ran if command.text not in idle]


def worth_telling(runs: Sequence[Run]) -> list[Run]:
    """Each check's latest result, and the last few other commands. Oldest first."""
    checks: list[Run] = []
    others: list[Run] = []
    for run in reversed(runs):
        if run.checks and len(checks) < _MAX_CHECKS and not _is_overtaken(run, checks):
            checks.append(run)
        elif not run.checks and len(others) < _MAX_OTHERS:
            others.append(run)
    latest_others = [run for n, run in enumerate(others) if not _was_retried(run, others[:n])]
    unreported = [run for run in latest_others if not commits_of(run)]
    told = {id(run) for run in (*checks, *unreported)}
    return [run for run in runs if id(run) in told]


def commits_of(run: Run) -> list[str]:
    """The commits that a command is known to have made."""
    if not any(git_verb(step) == "commit" for step in run.steps):
        return []
    if reported := _COMMIT_REPORT.findall(printable(run.command.output)):
        return [f"{commit[:8]} {subject}" for commit, subject in reported]
    # Git was told to be quiet, or a wrapper swallowed its report.
    last_commit = max(n for n, step in enumerate(run.steps) if git_verb(step) == "commit")
    is_status_its_own = all(step.then in ("&&", "") for step in run.steps[last_commit:])
    has_succeeded = run.command.exit_code == 0 and is_status_its_own and not reports_failure(run.lines)
    is_dry_run = "--dry-run" in run.steps[last_commit].words
    message = _COMMIT_MESSAGE.search(run.command.text)
    return [message[2]] if message and has_succeeded and not is_dry_run else []


@lru_cache(maxsize=256)
def _checks_in(steps: tuple[Step, ...], cwd: str) -> set[tuple[str, ...]]:
    folders = [cwd, *(step.words[-1] for step in steps if step.program == "cd")]
    return {(folders[-1], *filter(_matters, step.words)) for step in steps if is_check(step)}


def _is_idle(step: Step) -> bool:
    writes = any(name != "/dev/null" for name in step.written)
    is_our_own = step.program == "session-handoff"
    return is_our_own or (only_reads(step) and not writes and step.program != "exit")


def _matters(word: str) -> bool:
    return not re.fullmatch(r"-[qvx]+|--(verbose|quiet|silent|tb=\w+)|-count=1|run", word)


def _is_overtaken(run: Run, later: list[Run]) -> bool:
    """Whether later runs tell of each of this one's checks."""
    return all(any(_overtakes(each, run, check) for each in later) for check in run.checks)


def _overtakes(later: Run, run: Run, check: tuple[str, ...]) -> bool:
    is_same = check in later.checks
    is_wider = any(_is_wider(each, check) for each in later.checks)
    if not (is_same or is_wider):
        return False
    if later.command.state != "ended" and run.command.state == "ended":
        return False  # A run that has not ended has no result to put in the place of the last one.
    outcome = later.verdict.outcome
    if outcome == "unknown" and run.has_failed:
        # A failure stands until a run is seen to its end.
        is_filtered = any(step.program in _FILTERS for step in later.steps)
        has_ended = all(step.then != "&" for step in later.steps)
        return has_ended and bool(later.command.output.strip()) and not is_filtered
    return is_same or outcome != "failed"


def _is_wider(check: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Further words mostly pick some of the tests. Not so in `make lint`, or in `go test ./...`."""
    further = set(other) - set(check)
    is_another_target = any(
        re.fullmatch("[a-z][a-z0-9:-]*", word) and names_a_check(word) for word in further - {"tests"}
    )
    return set(check) < set(other) and not is_another_target and not any(map(_WIDENING.search, further))


def _was_retried(run: Run, later: list[Run]) -> bool:
    """Whether later commands did the same things, as when a failed commit is made again."""
    is_same = any(each.command.text == run.command.text for each in later)
    is_redone = _deeds(run) <= {deed for each in later for deed in _deeds(each)}
    return is_same or not _deeds(run) or (run.has_failed and is_redone)


def _deeds(run: Run) -> set[tuple[str, ...]]:
    """Staging is no deed of its own: the commit that follows tells of it."""
    steps = [step for step in run.steps if not _is_idle(step) and git_verb(step) != "add"]
    return {("git", git_verb(step)) if git_verb(step) else step.words[:2] for step in steps}
