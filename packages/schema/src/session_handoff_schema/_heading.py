"""A quick look at a checkpoint file: the few keys that place it, without checking the rest."""

import functools
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from . import _yaml
from ._errors import InvalidCheckpoint, as_text
from ._ids import thread_name

# Any line but a plain key, or one that is indented, blank, a comment or a list item.
_UNUSUAL_LINE = re.compile(r"\n(?![a-z_]+:|[ \r\n#]|- |\Z)")


class Heading(NamedTuple):
    """Each field means what it does in a Checkpoint. One that is missing or unfit has its default."""

    thread: str | None = None
    done: bool = False
    parents: tuple[str, ...] = ()
    folder: str | None = None
    objective: str | None = None
    created_at: str | None = None
    source_client: str | None = None
    session_id: str | None = None
    files_touched: tuple[str, ...] = ()
    covers: tuple[str, ...] = ()


def read_heading(content: str | bytes, keys: tuple[str, ...] = Heading._fields) -> Heading:
    """The heading, with only these keys filled in. Fewer keys are quicker.

    Raises:
        InvalidCheckpoint: Not even these keys can be read.
    """
    try:
        values = _load_keys(as_text(content), keys)
    except ValueError as error:
        raise InvalidCheckpoint(str(error)) from None
    return Heading(
        thread=thread_name(_text(values, "thread") or "") or None,
        done=is_true(values.get("done")),
        parents=_texts(values, "parents"),
        folder=_text(values, "folder"),
        objective=_text(values, "objective"),
        created_at=_text(values, "created_at"),
        source_client=_text(values, "source_client"),
        session_id=_text(values, "session_id"),
        files_touched=_texts(values, "files_touched"),
        covers=_texts(values, "covers"),
    )


def is_true(value: object) -> bool:
    """The spellings of true that pydantic takes."""
    return str(value).lower() in ("true", "t", "yes", "y", "on", "1")


def _load_keys(text: str, keys: tuple[str, ...]) -> dict[str, Any]:
    """In a file laid out as we write it, each key starts a line, so the others need no parsing."""
    if _is_our_layout(text):
        # After a fault the whole file is parsed, so that the error names the right line.
        with suppress(ValueError):
            blocks = [block + "\n" for block in _blocks_of(keys).findall(text.removesuffix("\n"))]
            return _yaml.load("".join(blocks)) if blocks else {}
    return {key: value for key, value in _yaml.load(text).items() if key in keys}


def _is_our_layout(text: str) -> bool:
    return text.startswith("format:") and text.endswith("\n") and not _UNUSUAL_LINE.search(text)


@functools.cache
def _blocks_of(keys: tuple[str, ...]) -> re.Pattern[str]:
    """A key's line, and the lines below it that are indented, blank or list items."""
    return re.compile(rf"\n((?:{'|'.join(keys)}):.*(?:\n(?![a-z_]).*)*)")


def _text(values: Mapping[str, Any], key: str) -> str | None:
    value = values.get(key)
    return value if isinstance(value, str) and value else None


def _texts(values: Mapping[str, Any], key: str) -> tuple[str, ...]:
    value = values.get(key)
    items = value if isinstance(value, list) else [value]
    return tuple(item for item in items if isinstance(item, str) and item)
