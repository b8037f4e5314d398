"""Edits JSON with comments. Only what differs is written anew, and no comment is ever dropped."""

import json
import re
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from . import plain_json
from .documents import Document
from .jsonc_syntax import (
    Container,
    Item,
    comments_in,
    container_at,
    gap_at,
    without_comments,
    without_trailing_commas,
)


class _Indent(NamedTuple):
    """How far a value's first line is indented, and what each level adds."""

    margin: str
    step: str

    def deeper(self) -> "_Indent":
        return _Indent(self.margin + self.step, self.step)


_Pair = tuple[int | None, Any]
"""An item's old position and its new key or position. An added or deleted item lacks one of them."""


def parse(text: str) -> Document:
    """Raises Unparsable."""
    return plain_json.parse(without_comments(text))


def parse_with_trailing_commas(text: str) -> Document:
    """Raises Unparsable."""
    return plain_json.parse(without_trailing_commas(without_comments(text)))


def words(text: str) -> list[str]:
    """The text less its layout. Braces are left out, since an empty file and `{}` say the same."""
    return re.findall(r"[^\s{},]+", text)


def dump(document: Document, original: str) -> str:
    """The original, edited to match the document."""
    above = gap_at(original, 0)
    if above == original:
        return dump(document, _join_gaps(above, "") + "{}\n")
    root = container_at(original, len(above)).text()
    indent = _Indent("", plain_json.indent_of(without_comments(original)))
    edited = _edit(root, parse_with_trailing_commas(original), document, indent)
    return above + edited + original[len(above) + len(root) :]


def _edit(text: str, old: Any, new: Any, indent: _Indent) -> str:
    """The text of the `old` value, changed into that of the `new` one."""
    if old == new:
        return text
    if isinstance(old, dict) and isinstance(new, dict):
        pairs: list[_Pair] = [(position, key if key in new else None) for position, key in enumerate(old)]
        pairs += [(None, key) for key in new if key not in old]
        return _edit_items(container_at(text, 0), list(old.values()), new, pairs, indent)
    if isinstance(old, list) and isinstance(new, list):
        return _edit_items(container_at(text, 0), old, new, _pair_up(old, new), indent)
    return _join_gaps(_on_own_lines(comments_in(text), indent), "") + _spell(new, indent)


def _pair_up(old: list[Any], new: list[Any]) -> list[_Pair]:
    matcher = SequenceMatcher(None, list(map(repr, old)), list(map(repr, new)), autojunk=False)
    pairs: list[_Pair] = []
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        olds, news = range(old_start, old_end), range(new_start, new_end)
        pairs += zip(olds, news, strict=False)
        pairs += [(position, None) for position in olds[len(news) :]]
        pairs += [(None, position) for position in news[len(olds) :]]
    return pairs


def _edit_items(container: Container, old: list[Any], new: Any, pairs: list[_Pair], indent: _Indent) -> str:
    inner = indent.deeper()
    items: list[Item] = []
    orphans = ""  # The comments of deleted items, on their way to the next gap.
    for position, key in pairs:
        if position is None:
            label = f"{_spell(key, inner)}: " if isinstance(new, dict) else ""
            item = Item(f"\n{inner.margin}", label, _spell(new[key], inner))
        elif key is None:
            orphans = _join_gaps(orphans, _comments_of(container.items[position], inner))
            continue
        else:
            item = container.items[position]
            item = item._replace(value=_edit(item.value, old[position], new[key], inner))
        items.append(item._replace(gap_before=_join_gaps(orphans, item.gap_before)))
        orphans = ""

    last_gap = container.last_gap
    if appended := _count_appended(pairs):
        # A comment after the old last item is about that item, so the new ones go below it.
        comments = last_gap.rstrip()
        first = items[-appended]
        items[-appended] = first._replace(gap_before=_join_gaps(comments, first.gap_before))
        space = last_gap[len(comments) :]
        last_gap = space if "\n" in space else f"\n{indent.margin}"
    last_gap = _join_gaps(orphans, last_gap)
    return container._replace(items=items, last_gap=last_gap if items or last_gap.strip() else "").text()


def _count_appended(pairs: list[_Pair]) -> int:
    """How many new items follow the last old one."""
    return next((count for count, pair in enumerate(reversed(pairs)) if pair[0] is not None), len(pairs))


def _comments_of(item: Item, indent: _Indent) -> str:
    within = comments_in(item.label + item.value + item.gap_before_comma)
    return item.gap_before.rstrip() + _on_own_lines(within, indent)


def _on_own_lines(comments: list[str], indent: _Indent) -> str:
    return "".join(f"\n{indent.margin}{comment}" for comment in comments)


def _join_gaps(first: str, second: str) -> str:
    """A line ends between the two, or a `//` comment would swallow what follows it."""
    needs_line_end = first.strip() and not first.endswith("\n") and not second.startswith("\n")
    return f"{first}\n{second}" if needs_line_end else first + second


def _spell(value: Any, indent: _Indent) -> str:
    return json.dumps(value, indent=indent.step, ensure_ascii=False).replace("\n", f"\n{indent.margin}")
