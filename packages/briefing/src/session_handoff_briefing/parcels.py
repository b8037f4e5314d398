"""The words for a parcel's code, which both machines use."""

import shlex
from collections.abc import Mapping, Sequence
from datetime import timedelta

from session_handoff_schema.parcel import DOTFILE, Code, Manifest

from .text import age, count, names, one_line

MAX_NAMED_FILES = 20


def offers(parcels: Sequence[tuple[Manifest, bool]], now: float) -> list[str]:
    return [offer(manifest, now, is_default=is_default) for manifest, is_default in parcels]


def offer(manifest: Manifest, now: float, *, is_default: bool = False) -> str:
    """What another machine has that this one lacks, and how to get it. A bare `apply` takes the default."""
    code = manifest.code
    if code.is_empty:
        return f"{origin(manifest, now)} has code that could not travel: {left_behind(code)}."
    files = f" ({names(sorted(code.files))})" if code.files else ""
    branch = "" if is_default or not code.branch else f" {shlex.quote(one_line(code.branch, 250))}"
    stays = f" This stayed there: {left_behind(code)}." if left_behind(code) else ""
    return (
        f"`session-handoff apply{branch}` brings code that is not here yet: "
        f"{contents(code)}{files}, from {origin(manifest, now)}.{stays}"
    )


def origin(manifest: Manifest, now: float) -> str:
    """As in "laptop (~/shop, on `main`, sent 2 hours ago)"."""
    sent = age(timedelta(seconds=now - manifest.sent_at))
    host, folder = one_line(manifest.host, 60), one_line(manifest.folder, 120)
    return f"{host} ({folder}, {_place(manifest.code)}, sent {sent})"


def contents(code: Code) -> str:
    """How much code a parcel holds."""
    return amount(code.commits, len(code.files)) or "no code"


def amount(commits: int, files: int) -> str:
    """As in "1 unpushed commit and 2 uncommitted files". Empty if there is neither."""
    parts = [count(commits, "unpushed commit")] if commits else []
    parts += [count(files, "uncommitted file")] if files else []
    return " and ".join(parts)


def left_behind(code: Code) -> str:
    """Each thing that does not travel, with the reason. Empty if everything does."""
    by_reason: dict[str, list[str]] = {}
    for path, reason in sorted(code.left_behind.items()):
        by_reason.setdefault(one_line(reason, 60), []).append(path)
    parts = [one_line(code.commits_left_behind, 200)] if code.commits_left_behind else []
    return "; ".join([*parts, *(f"{names(paths)} ({reason})" for reason, paths in by_reason.items())])


def stays_here(code: Code) -> str:
    """The same for the sender, who can do something about it."""
    advice = ". `git add` sends a dotfile that is no secret" if DOTFILE in code.left_behind.values() else ""
    return left_behind(code) + advice


def named_files(groups: Mapping[str, Sequence[str]], *, whole_list: str) -> list[str]:
    """A line for each group that has files. A long one says where they are all listed."""
    lines = []
    for label, paths in groups.items():
        more = len(paths) - MAX_NAMED_FILES
        rest = f" and {more} more, listed in {whole_list}" if more > 0 else ""
        shown = ", ".join(one_line(path, 250) for path in paths[:MAX_NAMED_FILES])
        lines += [f"{label}: {shown}{rest}"] if paths else []
    return lines


def _place(code: Code) -> str:
    return f"on `{one_line(code.branch, 60)}`" if code.branch else "on a detached HEAD"
