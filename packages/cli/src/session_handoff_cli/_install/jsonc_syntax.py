"""Splits JSON with comments into pieces that give the very same text when they are joined again."""

import re
from typing import NamedTuple

_COMMENT = r"//[^\n]*|/\*.*?\*/"
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_GAP = re.compile(rf"(?:\s+|{_COMMENT})*+", re.DOTALL)
_SCALAR = re.compile(rf"{_STRING}|[\w.+-]+")
# Strings are matched first, so that the slashes of a URL are not taken for a comment.
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|(?P<comment>{_COMMENT})", re.DOTALL)
_STRING_OR_TRAILING_COMMA = re.compile(rf"{_STRING}|(?<=[^\s,\[{{])\s*+(?P<comma>,)(?=\s*[\]}}])")


class Item(NamedTuple):
    """One member of an object or a list. A gap is a run of white space and comments."""

    gap_before: str
    label: str
    """The key and its colon, up to the value. In a list it is empty."""
    value: str
    gap_before_comma: str = ""


class Container(NamedTuple):
    """An object or a list."""

    opener: str
    items: list[Item]
    has_trailing_comma: bool
    last_gap: str
    closer: str

    def text(self) -> str:
        comma = "," if self.has_trailing_comma and self.items else ""
        return self.opener + ",".join(map("".join, self.items)) + comma + self.last_gap + self.closer


def comments_in(text: str) -> list[str]:
    return [found[0] for found in _STRING_OR_COMMENT.finditer(text) if found["comment"]]


def without_comments(text: str) -> str:
    """Blanks take their place, so that an error still names the right line and column."""
    return _STRING_OR_COMMENT.sub(
        lambda found: re.sub(r"[^\n]", " ", found[0]) if found["comment"] else found[0], text
    )


def without_trailing_commas(text: str) -> str:
    """The text must be free of comments."""
    return _STRING_OR_TRAILING_COMMA.sub(
        lambda found: found[0].replace(",", " ") if found["comma"] else found[0], text
    )


def gap_at(text: str, position: int) -> str:
    return _match(_GAP, text, position)


def container_at(text: str, start: int) -> Container:
    """The object or list that opens at this position. The text must be known to parse."""
    items: list[Item] = []
    position = start + 1
    while True:
        gap = gap_at(text, position)
        position += len(gap)
        if text[position] in "]}":
            return Container(text[start], items, bool(items), gap, text[position])
        label = _label_at(text, position) if text[start] == "{" else ""
        value = _value_at(text, position + len(label))
        position += len(label) + len(value)
        gap_after = gap_at(text, position)
        position += len(gap_after)
        if text[position] != ",":
            return Container(text[start], [*items, Item(gap, label, value)], False, gap_after, text[position])
        items.append(Item(gap, label, value, gap_after))
        position += 1


def _label_at(text: str, start: int) -> str:
    key_end = start + len(_match(_SCALAR, text, start))
    colon_end = key_end + len(gap_at(text, key_end)) + 1
    return text[start:colon_end] + gap_at(text, colon_end)


def _value_at(text: str, start: int) -> str:
    return container_at(text, start).text() if text[start] in "[{" else _match(_SCALAR, text, start)


def _match(pattern: re.Pattern[str], text: str, position: int) -> str:
    found = pattern.match(text, position)
    return found[0] if found else ""
