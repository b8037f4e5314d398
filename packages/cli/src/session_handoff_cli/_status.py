"""The `status` command, which is also what the bare command does."""

import shutil
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING

from session_handoff_briefing.text import count, names, one_line
from session_handoff_server.folders import from_home
from session_handoff_store.config import load_config

from ._terminal import AsJson, ProjectKey, ProjectPath, caller, expected_failures, print_json, say, warn

if TYPE_CHECKING:
    from session_handoff_server.status import OpenTask, Status

_MAX_IN_A_PROJECT = 10
_HEADERS = ("Task", "About", "Where", "Age", "Saved")
_LEAST_ABOUT, _LEAST_WHERE = 16, 12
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
        if found.project_id is None:
            say("If Session Handoff has never run in your project, run this there.")
    else:
        shown = found.tasks[:_MAX_IN_A_PROJECT] if found.project_id else found.tasks
        say(f"{count(len(found.tasks), 'open task')} in {where if found.project_id else 'all projects'}:\n")
        say("\n".join(task_lines(shown, with_project=found.project_id is None)) + "\n")
    for sentence in _sentences(found):
        say(fill(sentence, _width(), break_long_words=False, break_on_hyphens=False))


def task_lines(tasks: Sequence["OpenTask"], *, with_project: bool, indent: int = 0) -> list[str]:
    """The headers, and one line for each task. A name must be typed, so it is the last to be shortened."""
    from rich.cells import cell_len, set_cell_size

    rows = [_HEADERS, *(_row(each, with_project=with_project) for each in tasks)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    room = _width() - indent - 2 * (len(widths) - 1)
    # A long place first makes room for what the task is about.
    for column, least in (
        (1, 2 * _LEAST_ABOUT),
        (2, 2 * _LEAST_WHERE),
        (1, _LEAST_ABOUT),
        (2, _LEAST_WHERE),
        (0, 6),
    ):
        excess = max(sum(widths) - room, 0)
        widths[column] = min(widths[column], max(widths[column] - excess, least))

    def fitted(cell: str, width: int) -> str:
        return set_cell_size(cell, width) if cell_len(cell) <= width else set_cell_size(cell, width - 1) + "…"

    return ["  ".join(map(fitted, row, widths)).rstrip() for row in rows]


def _row(found: "OpenTask", *, with_project: bool) -> tuple[str, ...]:
    entry = found.entry
    # Of a path, the end tells the most.
    place = found.context.place if with_project else None
    root = entry.worktree or (place and place.root)
    folder = f"{Path(root).name}/" if root else found.project_id if with_project else ""
    state = "" if entry.state == "open" else f"({entry.state})"
    branch = "" if entry.worktree else entry.branch or ""
    where = one_line(f"{state} {folder} {branch}") or "here"
    seconds = (datetime.now(UTC) - entry.last_active).total_seconds()
    ages = (f"{seconds // unit:.0f}{letter} ago" for letter, unit in _UNITS.items() if seconds >= unit)
    saved = "unsaved" if found.task.sessions else "saved"
    return entry.thread, entry.objective, where, next(ages, "just now"), saved


def _sentences(found: "Status") -> list[str]:
    sentences = [*found.waiting_code, _about_sending(found)]
    if found.project_id and len(found.tasks) > _MAX_IN_A_PROJECT:
        more = len(found.tasks) - _MAX_IN_A_PROJECT
        sentences.insert(0, f"`session-handoff threads` lists {count(more, 'older one')} too.")
    if found.tasks:
        client, hit_limit = found.tasks[0].last_client()
        if client and hit_limit:
            sentences.append(f"{client.title} stopped at a usage limit on `{found.tasks[0].entry.thread}`.")
        sentences.append("`session-handoff continue [TASK] [--in CLIENT]` takes a task up.")
    return [*sentences, "`session-handoff --help` lists all commands."]


def _about_sending(found: "Status") -> str:
    if found.checkpoints == "stays here":
        return "Sync is off, so your work stays on this machine."

    def folders(wanted: str) -> str:
        return names([from_home(root) for root, state in found.worktrees.items() if state == wanted])

    unsent = ["checkpoints"] if found.checkpoints == "unsent" else []
    unsent += [f"the work in {folders('unsent')}"] if folders("unsent") else []
    if unsent:
        sentences = [f"Not sent yet: {', and '.join(unsent)}. `session-handoff sync` sends that now."]
    elif {*found.worktrees.values()} == {"sent"}:
        sentences = ["The checkpoints and this project's work are sent."]
    else:
        sentences = ["The checkpoints are sent."]
    sentences += [f"The code in {folders('stays here')} does not travel."] if folders("stays here") else []
    sentences += [f"Left behind: {names(found.left_behind)}."] if found.left_behind else []
    return " ".join([*sentences, "Other machines' work is as of the last pull."])


def _as_json(found: "OpenTask") -> dict[str, object]:
    more = {"project_id": found.project_id, "is_saved": not found.task.sessions}
    return found.entry.model_dump(mode="json") | more


def _width() -> int:
    return shutil.get_terminal_size().columns - 1  # Some terminals wrap a line that fills the last column.
