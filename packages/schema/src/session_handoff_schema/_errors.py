"""What can be wrong with a file or a call, in words that its author can act on."""

from collections.abc import Collection
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

MAX_FILE_BYTES = 4_000_000


class InvalidCheckpoint(ValueError):
    """The text is not a checkpoint."""


class UnsupportedFormat(InvalidCheckpoint):
    """The checkpoint has a newer format than this release reads."""


class InvalidArguments(ValueError):
    """A tool's arguments are refused. The message names every problem."""


def as_text(content: str | bytes) -> str:
    """A file's text. Raises ValueError when it is too large or not UTF-8."""
    if len(content) > MAX_FILE_BYTES:
        raise ValueError("it is over 4 MB")
    try:
        return content if isinstance(content, str) else content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"it is not UTF-8 (byte {error.start}); save it as UTF-8") from None


def describe(error: "ValidationError", known: Collection[str]) -> list[str]:
    """One sentence for each problem. Values are left out, since they may be huge or secret."""
    from difflib import get_close_matches  # Only on the way out.

    problems = []
    for problem in error.errors(include_url=False, include_input=False):
        name = ".".join(map(str, problem["loc"]))[:80]
        match problem["type"]:
            case "missing":
                problems.append(f"`{name}` is required.")
            case "extra_forbidden":
                near = get_close_matches(name.lower(), known, n=1, cutoff=0.5)
                advice = f"did you mean `{near[0]}`?" if near else f"use one of {', '.join(known)}."
                problems.append(f"`{name}` is not an argument; {advice}")
            case "value_error":
                problems.append(f"`{name}` {problem['ctx']['error']}.")
            case _:
                problems.append(f"`{name}`: {problem['msg']}.")
    return problems
