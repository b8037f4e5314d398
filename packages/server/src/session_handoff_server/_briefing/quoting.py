"""Keeps stored text from passing for the briefing's own structure."""

import re

from session_handoff_briefing.text import printable

# At the start of a line, these would make a heading, or hide the headings that follow.
_STRUCTURE = re.compile(
    r"^((?:[^\S\n]|[\u200b-\u200f\u2060\ufeff>]|[-+*] |\d{1,9}[.)] )*+)"
    r"(?=#+(?:\s|$)|```|~~~|<[A-Za-z/!?]|=+[ \t]*$|-+[ \t]*$)"
)
_OPENING_FENCE = re.compile(r"( *)(`{3,}(?=[^`]*$)|~{3,})")
_LIKE_OUR_HEADING = re.compile(r"^(\s*#)(?=#\s)")


def quoted(text: str) -> str:
    """The text with a backslash before each piece of structure. A closed code block stays runnable."""
    done: list[str] = []
    block: list[str] = []
    for line in printable(text).strip().split("\n"):
        if block or _OPENING_FENCE.match(line):
            block.append(line)
            if len(block) > 1 and _ends_block(block[0], line):
                done += map(_in_code if _is_sound(block) else _escaped, block)
                block = []
        else:
            done.append(_escaped(line))
    return "\n".join([*done, *map(_escaped, block)])


def _ends_block(opening: str, line: str) -> bool:
    fence = re.match("`+|~+", opening.lstrip())
    return bool(fence and line.strip().startswith(fence[0]) and not line.strip().strip(fence[0][0]))


def _is_sound(block: list[str]) -> bool:
    """Markdown ends an indented block early at a line that stands further left."""
    indent = block[0][: -len(block[0].lstrip())]
    closes_in_line = block[-1].removeprefix(indent)[0] in "`~"
    return closes_in_line and all(line.startswith(indent) or not line.strip() for line in block)


def _escaped(line: str) -> str:
    return _STRUCTURE.sub(r"\1\\", line)


def _in_code(line: str) -> str:
    """With a backslash between its two marks, the line is no heading, and is still a comment to a shell."""
    return _LIKE_OUR_HEADING.sub(r"\1\\", line)
