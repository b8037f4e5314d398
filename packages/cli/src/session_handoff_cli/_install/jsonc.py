"""Reads and writes JSON, with or without comments.

Where comments are allowed, only what differs is written anew, and no comment is ever dropped. For that the
text is split into containers and items, which give the very same text when they are joined again.
"""

import json
import re
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from .documents import Document, Unparsable

_COMMENT = r"//[^\n]*|/\*.*?\*/"
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_GAP = re.compile(rf"(?:\s+|{_COMMENT})*+", re.DOTALL)
_SCALAR = re.compile(rf"{_STRING}|[\w.+-]+")
# Strings are matched first, so that the slashes of a URL are not taken for a comment.
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|(?P<comment>{_COMMENT})", re.DOTALL)
_STRING_OR_TRAILING_COMMA = re.compile(rf"{_STRING}|(?<=[^\s,\[{{])\s*+(?P<comma>,)(?=\s*[\]}}])")


class _Item(NamedTuple):
    """One member of an object or a list. A gap is a run of white space and comments."""

    gap_before: str
    label: str
    """The key and its colon, up to the value. In a list it is empty."""
    value: str
    gap_before_comma: str = ""


class _Container(NamedTuple):
    """An object or a list."""

    opener: str
    items: list[_Item]
    has_trailing_comma: bool
    last_gap: str
    closer: str

    def text(self) -> str:
        comma = "," if self.has_trailing_comma and self.items else ""
        return self.opener + ",".join(map("".join, self.items)) + comma + self.last_gap + self.closer


class _Indent(NamedTuple):
    """How far a value's first line is indented, and what each level adds."""

    margin: str
    step: str

    def deeper(self) -> "_Indent":
        return _Indent(self.margin + self.step, self.step)


_Pair = tuple[int | None, Any]
"""An item's old position and its new key or position. An added or deleted item lacks one of them."""


def parse_plain(text: str) -> Document:
    """JSON that has no comments. Raises Unparsable."""
    if not text.strip():
        return {}
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except ValueError as error:
        raise Unparsable(str(error)) from error
    if not isinstance(document, dict):
        raise Unparsable("it is not a JSON object")
    return document


def dump_plain(document: Document, original: str) -> str:
    text = json.dumps(document, indent=_indent_of(original), ensure_ascii=False)
    return text if original.endswith("}") else text + "\n"


def parse(text: str) -> Document:
    """Raises Unparsable."""
    return parse_plain(_without_comments(text))


def parse_with_trailing_commas(text: str) -> Document:
    """Raises Unparsable."""
    return parse_plain(_without_trailing_commas(_without_comments(text)))


def words(text: str) -> list[str]:
    """The text less its layout. Brackets are left out, since an empty file and `{}` say the same."""
    return re.findall(r"[^\s{}\[\],:]+", text)


def dump(document: Document, original: str) -> str:
    """The original, edited to match the document."""
    above = _gap_at(original, 0)
    if above == original:
        return dump(document, _join_gaps(above, "") + "{}\n")
    root = _container_at(original, len(above)).text()
    indent = _Indent("", _indent_of(_without_comments(original)))
    edited = _edit(root, parse_with_trailing_commas(original), document, indent)
    return above + edited + original[len(above) + len(root) :]


def _indent_of(text: str) -> str:
    """What the text indents each level by."""
    indent = re.search(r"^[ \t]+(?=\")", text, re.MULTILINE)
    return indent[0] if indent else "  "


def _without_repeats(pairs: list[tuple[str, Any]]) -> Document:
    table = dict(pairs)
    if len(table) < len(pairs):
        raise Unparsable("a key is given twice, and rewriting would lose one")
    return table


def _edit(text: str, old: Any, new: Any, indent: _Indent) -> str:
    """The text of the `old` value, changed into that of the `new` one."""
    if old == new:
        return text
    if isinstance(old, dict) and isinstance(new, dict):
        pairs: list[_Pair] = [(position, key if key in new else None) for position, key in enumerate(old)]
        pairs += [(None, key) for key in new if key not in old]
        return _edit_items(_container_at(text, 0), list(old.values()), new, pairs, indent)
    if isinstance(old, list) and isinstance(new, list):
        return _edit_items(_container_at(text, 0), old, new, _pair_up(old, new), indent)
    return _join_gaps(_on_own_lines(_comments_in(text), indent), "") + _spell(new, indent)


def _pair_up(old: list[Any], new: list[Any]) -> list[_Pair]:
    matcher = SequenceMatcher(None, list(map(repr, old)), list(map(repr, new)), autojunk=False)
    pairs: list[_Pair] = []
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        olds, news = range(old_start, old_end), range(new_start, new_end)
        pairs += zip(olds, news, strict=False)
        pairs += [(position, None) for position in olds[len(news) :]]
        pairs += [(None, position) for position in news[len(olds) :]]
    return pairs


def _edit_items(container: _Container, old: list[Any], new: Any, pairs: list[_Pair], indent: _Indent) -> str:
    inner = indent.deeper()
    items: list[_Item] = []
    last_gap = container.last_gap
    orphans = ""  # Comments on their way to the next gap.
    old_items_left = len(old)
    for position, key in pairs:
        if position is None:
            if not old_items_left:
                # A comment after the last old item is about that item, so new ones go below it.
                comments, last_gap = _split_last_gap(last_gap, indent)
                orphans = _add_comments(orphans, comments)
            label = f"{_spell(key, inner)}: " if isinstance(new, dict) else ""
            item = _Item(f"\n{inner.margin}", label, _spell(new[key], inner))
        else:
            old_items_left -= 1
            item = container.items[position]
            if key is None:
                orphans = _add_comments(orphans, _comments_of(item, inner))
                continue
            item = item._replace(value=_edit(item.value, old[position], new[key], inner))
        items.append(item._replace(gap_before=_join_gaps(orphans, item.gap_before)))
        orphans = ""
    last_gap = _join_gaps(orphans, last_gap)
    return container._replace(items=items, last_gap=last_gap if items or last_gap.strip() else "").text()


def _split_last_gap(gap: str, indent: _Indent) -> tuple[str, str]:
    """Its comments, and the space that puts the closing bracket on a line of its own."""
    comments = gap.rstrip()
    space = gap[len(comments) :]
    return comments, space if "\n" in space else f"\n{indent.margin}"


def _add_comments(earlier: str, comments: str) -> str:
    return _join_gaps(earlier, comments) if comments else earlier


def _comments_of(item: _Item, indent: _Indent) -> str:
    within = _comments_in(item.label + item.value + item.gap_before_comma)
    return item.gap_before.rstrip() + _on_own_lines(within, indent)


def _on_own_lines(comments: list[str], indent: _Indent) -> str:
    return "".join(f"\n{indent.margin}{comment}" for comment in comments)


def _join_gaps(first: str, second: str) -> str:
    """A line ends between the two, or a `//` comment would swallow what follows it."""
    needs_line_end = first.strip() and not first.endswith("\n") and not second.startswith("\n")
    return f"{first}\n{second}" if needs_line_end else first + second


def _spell(value: Any, indent: _Indent) -> str:
    return json.dumps(value, indent=indent.step, ensure_ascii=False).replace("\n", f"\n{indent.margin}")


def _comments_in(text: str) -> list[str]:
    return [found[0] for found in _STRING_OR_COMMENT.finditer(text) if found["comment"]]


def _without_comments(text: str) -> str:
    """Blanks take their place, so that an error still names the right line and column."""
    return _STRING_OR_COMMENT.sub(
        lambda found: re.sub(r"[^\n]", " ", found[0]) if found["comment"] else found[0], text
    )


def _without_trailing_commas(text: str) -> str:
    """The text must be free of comments."""
    return _STRING_OR_TRAILING_COMMA.sub(
        lambda found: found[0].replace(",", " ") if found["comma"] else found[0], text
    )


def _gap_at(text: str, position: int) -> str:
    return _match(_GAP, text, position)


def _container_at(text: str, start: int) -> _Container:
    """The object or list that opens at this position. The text must be known to parse."""
    items: list[_Item] = []
    position = start + 1
    while True:
        gap = _gap_at(text, position)
        position += len(gap)
        if text[position] in "]}":
            return _Container(text[start], items, bool(items), gap, text[position])
        label = _label_at(text, position) if text[start] == "{" else ""
        value = _value_at(text, position + len(label))
        position += len(label) + len(value)
        gap_after = _gap_at(text, position)
        position += len(gap_after)
        if text[position] != ",":
            return _Container(
                text[start], [*items, _Item(gap, label, value)], False, gap_after, text[position]
            )
        items.append(_Item(gap, label, value, gap_after))
        position += 1


def _label_at(text: str, start: int) -> str:
    key_end = start + len(_match(_SCALAR, text, start))
    colon_end = key_end + len(_gap_at(text, key_end)) + 1
    return text[start:colon_end] + _gap_at(text, colon_end)


def _value_at(text: str, start: int) -> str:
    return _container_at(text, start).text() if text[start] in "[{" else _match(_SCALAR, text, start)


def _match(pattern: re.Pattern[str], text: str, position: int) -> str:
    found = pattern.match(text, position)
    return found[0] if found else ""
