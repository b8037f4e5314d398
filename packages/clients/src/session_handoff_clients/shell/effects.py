"""The edits and saves that a session made through its shell, of which no client keeps a record."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from ..recorder import checkpoint_id_in
from ..session import Command, Edit, Event, Opening, Save, Session
from .steps import Step, edits_in_place, git_verb, only_reads, steps_of

_DEVICE = re.compile("/dev/(?!shm/)")  # That one folder holds ordinary files.
_MAY_WRITE = re.compile(
    r">\s*[^&\s]|\b(?:g?sed|perl|tee|cp|mv|rm|touch|patch|apply|checkpoint|resume)\b|write|fix|fmt|format|open\(",
    re.I,
)
_SCRIPT_WRITES = re.compile(
    r"""\.write_(?:text|bytes)\(|writeFile(?:Sync)?\(|open\([^()\n]{1,200}, *["'][wa]"""
)
_SCRIPT_RUNNERS = re.compile(r"python[\d.]*|node|bun|ruby|uv")
_NOT_LITERAL = re.compile(r"[$`*?{]|^[~-]|^$")


def with_shell_effects(session: Session) -> Session:
    """The session, with an event for each edit and save that a command made."""
    events: list[Event] = []
    for event in session.events:
        events.append(event)
        if isinstance(event, Command) and event.state == "ended" and _MAY_WRITE.search(event.text):
            events += _effects(event)
    return session._replace(events=tuple(events))


def _effects(command: Command) -> Iterator[Event]:
    steps = steps_of(command.text)
    if command.exit_code != 0:
        # Any step may be the one that failed, and so may not have written what it names.
        if len(steps) > 1 and any(map(edits_in_place, steps)):
            yield Edit(command.at, "", command.cwd)
        steps = _sure_despite_failure(steps)
    elif _has_saved(steps, command.output):
        yield Save(command.at, checkpoint_id_in(command.output))
    folder: str | None = command.cwd
    for step in steps:
        if step.is_elsewhere:
            continue
        if step.program == "cd":
            folder = _path(folder, step.words[-1]) if step.words[1:] else None
        elif name := _opened_by(step):
            yield Opening(command.at, name)
        elif _writes_unnamed_files(step, command.text):
            yield Edit(command.at, "", command.cwd)
        for name in (*step.written, *_named_files(step)):
            path = _path(folder, name)
            if path and not _DEVICE.match(path):
                is_removed = "rm" in (step.program, git_verb(step)) and name not in step.written
                yield Edit(command.at, path, command.cwd, "removed" if is_removed else "changed")
            elif edits_in_place(step) and not path:
                yield Edit(command.at, "", command.cwd)


def _sure_despite_failure(steps: list[Step]) -> list[Step]:
    """The opening steps that only write out a text, as when a test file is written and then fails."""
    return list(takewhile(lambda step: step.program in ("cd", "cat", "echo", "printf"), steps[:-1]))


def _has_saved(steps: list[Step], output: str) -> bool:
    """A save hides the session's work, so it counts only when its id or its own exit status was seen."""
    for number, step in enumerate(steps):
        names = [os.path.basename(word) for word in step.words]
        if ("session-handoff", "checkpoint") in pairwise(names) and not only_reads(step):
            is_status_its_own = all(each.then == "&&" for each in steps[number:-1]) and steps[-1].then != "&"
            return is_status_its_own or bool(checkpoint_id_in(output))
    return False


def _opened_by(step: Step) -> str | None:
    """The name in `session-handoff resume NAME`."""
    match step.program, *step.words[1:]:
        case "session-handoff", "resume", name, *_ if not name.startswith("-"):
            return name
    return None


def _named_files(step: Step) -> list[str]:
    """The files that a program writes or removes, among its arguments."""
    names = [word for word in step.words[1:] if word and not word.startswith("-")]
    if edits_in_place(step):
        scripts = max(step.words.count("-e"), 1)
        return names[scripts:]
    if git_verb(step) in ("mv", "rm") and step.words[1] == git_verb(step) and "--cached" not in step.words:
        return names[1:]
    if step.program in ("cp", "mv") and names and os.path.basename(names[-1]) in ("", ".", ".."):
        *sources, folder = names
        copies = [os.path.join(folder, os.path.basename(source)) for source in sources]
        return copies if step.program == "cp" else sources + copies
    # A removed folder is mostly build output, and no work.
    is_recursive = any(re.fullmatch("-[a-zA-Z]*[rR].*", word) for word in step.words)
    if step.program in ("tee", "touch", "mv") or (step.program == "rm" and not is_recursive):
        return names
    return names[-1:] if step.program == "cp" else []


def _writes_unnamed_files(step: Step, command: str) -> bool:
    if _is_formatter(step):
        return True
    if step.program == "patch" or git_verb(step) == "apply":
        return {"--check", "--dry-run", "--stat"}.isdisjoint(step.words)
    if step.program in ("xargs", "find"):
        starts = (index for index, word in enumerate(step.words) if word in ("sed", "perl"))
        return any(edits_in_place(step._replace(words=step.words[start:])) for start in starts)
    return bool(_SCRIPT_RUNNERS.fullmatch(step.program) and _SCRIPT_WRITES.search(command))


def _is_formatter(step: Step) -> bool:
    rewrites = any(
        word in ("--fix", "--write", "fmt", "format") or word.endswith(":fix") for word in step.words[1:5]
    )
    only_checks = any(word in ("--check", "--diff", "--dry-run") for word in step.words)
    is_gofmt = step.program == "gofmt" and "-w" in step.words
    return (is_gofmt or rewrites) and not only_checks and not only_reads(step) and step.program != "git"


def _path(folder: str | None, name: str) -> str | None:
    """The absolute path, unless it takes a shell to work it out."""
    if _NOT_LITERAL.search(name) or not (folder or os.path.isabs(name)):
        return None
    return os.path.normpath(os.path.join(folder or "", name))
