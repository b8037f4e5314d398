"""The `status` command, which is also what the bare command does."""

import shutil
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING

from session_handoff_briefing.text import count, one_line
from session_handoff_store.config import load_config

from ._terminal import AsJson, ProjectKey, ProjectPath, caller, expected_failures, print_json, say, warn

if TYPE_CHECKING:
    from session_handoff_server.status import OpenTask, Status

_MAX_IN_A_PROJECT = 10
_HEADERS = ("Task", "About", "Where", "Age", "Saved")
_LEAST_WIDTH = 12
_UNITS = {"d": 86400, "h": 3600, "m": 60}


@expected_failures()
def status(project_key: ProjectKey = None, project_path: ProjectPath = None, as_json: AsJson = False) -> None:
    """Show the open tasks, code that waits here, and whether your work is sent.

    Outside a project it shows the open tasks of all. It never uses the network.
    """
    from session_handoff_server.status import status as look

    found = look(load_config(), caller(), project_key or None, project_path or None)
    warn(found.warnings)
    if as_json:
        print_json(found._asdict() | {"tasks": list(map(_as_json, found.tasks))})
        return
    where = f"`{one_line(found.project_id, 50)}`" if found.project_id else "any project"
    if not found.tasks:
        say(f"No work is open in {where}.")
    else:
        shown = found.tasks[:_MAX_IN_A_PROJECT] if found.project_id else found.tasks
        say(f"{count(len(found.tasks), 'open task')} in {where if found.project_id else 'all projects'}:\n")
        say("\n".join(task_lines(shown, with_project=found.project_id is None)) + "\n")
    for sentence in _sentences(found):
        say(fill(sentence, _width(), break_long_words=False, break_on_hyphens=False))


def task_lines(tasks: Sequence["OpenTask"], *, with_project: bool, indent: int = 0) -> list[str]:
    """The headers, and one line for each task. The widest columns give way until a line fits the screen."""
    from rich.cells import cell_len, set_cell_size

    rows = [_HEADERS, *(_row(each, with_project=with_project) for each in tasks)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    room = _width() - indent - 2 * (len(widths) - 1)
    while sum(widths) > room and max(widths) > _LEAST_WIDTH:
        widths[widths.index(max(widths))] -= 1

    def fitted(cell: str, width: int) -> str:
        return set_cell_size(cell, width) if cell_len(cell) <= width else set_cell_size(cell, width - 1) + "…"

    return ["  ".join(map(fitted, row, widths)).rstrip() for row in rows]


def _row(found: "OpenTask", *, with_project: bool) -> tuple[str, ...]:
    entry = found.entry
    # Of a path, the end tells the most.
    worktree = f"{Path(entry.worktree).name}/" if entry.worktree else None
    where = worktree or entry.branch or ("" if with_project else "here")
    if entry.state != "open":
        where = f"({entry.state}) {where}"
    if with_project:
        where = f"{one_line(found.project_id, 64)} {where}"
    seconds = (datetime.now(UTC) - entry.last_active).total_seconds()
    ages = (f"{seconds // unit:.0f}{letter} ago" for letter, unit in _UNITS.items() if seconds >= unit)
    saved = "unsaved" if found.task.sessions else "saved"
    return entry.thread, entry.objective, one_line(where), next(ages, "just now"), saved


def _sentences(found: "Status") -> list[str]:
    sentences = [*found.waiting_code, _about_sending(found)]
    if found.project_id and len(found.tasks) > _MAX_IN_A_PROJECT:
        more = len(found.tasks) - _MAX_IN_A_PROJECT
        sentences.insert(0, f"`session-handoff threads` lists {count(more, 'older one')} too.")
    if found.tasks:
        sentences.append("`session-handoff continue [TASK] [--in CLIENT]` takes one up.")
    return [*sentences, "`session-handoff --help` lists all commands."]


def _about_sending(found: "Status") -> str:
    if found.checkpoints == "stays here":
        return "Sync is off, so all of it stays on this machine."
    parts = {"checkpoints": found.checkpoints, "this worktree's work": found.work}
    if unsent := [name for name, state in parts.items() if state == "unsent"]:
        return f"Not sent yet: {' and '.join(unsent)}. `session-handoff sync` sends that now."
    if found.work == "stays here":
        return "The checkpoints are sent. This worktree's code stays on this machine."
    return "This machine's work is sent." if found.work else "The checkpoints are sent."


def _as_json(found: "OpenTask") -> dict[str, object]:
    more = {"project_id": found.project_id, "is_saved": not found.task.sessions}
    return found.entry.model_dump(mode="json") | more


def _width() -> int:
    return shutil.get_terminal_size().columns - 1  # Some terminals wrap a line that fills the last column.
