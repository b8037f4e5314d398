"""Field types that take a value as it was meant.

They are lenient because a model that saves may have too little context left to try again.
"""

import json
import re
from contextlib import suppress
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

_SURROGATE = re.compile("[\ud800-\udfff]")


class Model(BaseModel):
    """Frozen, and built on first use, so that a hook pays only for the models it touches."""

    model_config = ConfigDict(frozen=True, defer_build=True)


def is_absent(value: object) -> bool:
    """Whether this is one of the ways in which a model says "nothing"."""
    return value is None or (isinstance(value, str) and value.strip() in ("", "null"))


def texts_in(value: object) -> list[str]:
    """Every text that a field's value holds, at any depth. A boolean or a number holds none."""
    if isinstance(value, str):
        return [value]
    if isinstance(value, BaseModel):
        return texts_in(dict(value))
    if isinstance(value, dict):
        return texts_in(list(value.values()))
    if isinstance(value, list | tuple):
        return [text for item in value for text in texts_in(item)]
    return []


def _encodable(text: str) -> str:
    if _SURROGATE.search(text):
        raise ValueError("holds half of a surrogate pair, which UTF-8 cannot store; remove it")
    return text


def _text(value: object) -> str:
    if value is None or (isinstance(value, str) and not value.strip()):
        raise ValueError("must not be empty")
    if not isinstance(value, str):
        raise ValueError(f"must be text, not {type(value).__name__}")
    return _encodable(value)


def _scalar(value: object) -> str:
    if isinstance(value, str):
        return _encodable(value)
    if value is None or isinstance(value, int | float):
        return json.dumps(value)
    raise ValueError("holds a nested item; send each item as one text")


def _pair(key: object, value: object) -> str:
    if value is None:
        return f"{_scalar(key)}:"
    return f"{_scalar(key)}: {_scalar(value)}"


def _item(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(_pair(key, item) for key, item in value.items())
    return _scalar(value)


def _text_list(value: object) -> list[str]:
    if is_absent(value):
        return []
    if isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):  # "[WIP] parser" is one bare text.
            value = json.loads(value, parse_float=str, parse_int=str)
    items = value if isinstance(value, list | tuple) else [value]
    texts = [_item(item) for item in items if item is not None]
    return [text for text in texts if text]


Text = Annotated[str, BeforeValidator(_text)]
TextList = Annotated[list[str], BeforeValidator(_text_list)]
