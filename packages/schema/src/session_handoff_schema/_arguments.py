"""The three tools' arguments."""

import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from . import _yaml
from ._checkpoint import Snapshot
from ._errors import InvalidArguments, as_text, describe
from ._fields import Model, Text, TextList, is_absent, texts_in
from ._heading import is_true

_MAX_SNAPSHOT_BYTES = 256_000
_MAX_PROBLEMS = 30
_NOTHING_NEXT = "Nothing: this task is finished."

_ARGUMENT_NAMES = "|".join(
    [*Snapshot.model_fields, "project_key", "project_path", "thread", "retired", "done", "covers"]
)
# `<parameter>` alone is ordinary XML, so it counts only when it names one of our arguments.
_CALL_TAG = re.compile(
    rf"""<(?:\w+:)?parameter\s+name=["']?(?:{_ARGUMENT_NAMES})\b"""
    rf"|<parameter=(?:{_ARGUMENT_NAMES})>"
    r"|</(?:\w+:)?(?:invoke|function_calls)>\s*\Z"
)

_Name = Annotated[Text, Field(max_length=4096)]
_Thread = Annotated[Text, Field(max_length=100)]
_Sync = Annotated[Literal["none", "pull"], BeforeValidator(lambda value: str(value).strip().lower())]


class _Arguments(Model):
    model_config = ConfigDict(extra="forbid")

    project_key: _Name | None = Field(default=None, description="Only if the user named the project.")
    project_path: _Name | None = Field(
        default=None, description="Absolute project folder, only if not the session's own."
    )

    @classmethod
    def parse(cls, arguments: Mapping[str, object]) -> Self:
        """Validate a call's arguments, taking null and "" for absent.

        Raises:
            InvalidArguments: With every problem named at once.
        """
        given = {name: value for name, value in arguments.items() if not cls._is_left_out(name, value)}
        problems = cls._whole_call_problems(given)
        try:
            parsed = cls.model_validate(given)
        except ValidationError as error:
            problems += describe(error, cls.model_fields)
        if problems:
            raise InvalidArguments(" ".join(problems[:_MAX_PROBLEMS]))
        return parsed

    @classmethod
    def _is_left_out(cls, name: str, value: object) -> bool:
        if name == "query" and value == "null":
            return False  # It is a word that a programmer may well search for.
        field = cls.model_fields.get(name)
        is_optional = field is not None and not field.is_required()
        return is_optional and is_absent(value)

    @classmethod
    def _whole_call_problems(cls, arguments: Mapping[str, object]) -> list[str]:
        return []


class CheckpointArguments(_Arguments, Snapshot):
    """The arguments of `memory_checkpoint`."""

    thread: _Thread | None = Field(
        default=None, description="A short name for the task, such as csv-export. Reuse it in each save."
    )
    retired: TextList = Field(
        default=[],
        description="The thread's constraints, dead ends or notes that no longer hold, by their start.",
    )
    done: bool = Field(default=False, description="The task is finished. next_step may then be left out.")
    covers: TextList = Field(
        default=[], description="Handles of the briefing's unsaved tasks whose work this save accounts for."
    )

    @model_validator(mode="before")
    @classmethod
    def _finished_needs_no_next_step(cls, given: Any) -> Any:
        # The format requires one, and older releases show it.
        if isinstance(given, dict) and is_true(given.get("done")) and is_absent(given.get("next_step")):
            return given | {"next_step": _NOTHING_NEXT}
        return given

    @classmethod
    def parse_text(cls, content: str | bytes, **overrides: object) -> Self:
        """Like `parse`, for a snapshot written as JSON or YAML. Overrides that are None are ignored."""
        try:
            document = _load_snapshot(as_text(content))
        except ValueError as error:
            raise InvalidArguments(f"The snapshot cannot be read: {error}.") from None
        return cls.parse(document | {k: v for k, v in overrides.items() if v is not None})

    @field_validator(*Snapshot.model_fields, "thread", "retired", "covers")
    @classmethod
    def _no_markup(cls, value: object, info: ValidationInfo) -> object:
        if any(_has_leaked_markup(info.field_name or "", text) for text in texts_in(value)):
            raise ValueError("holds tool-call markup; send each field as an argument of its own")
        return value

    @classmethod
    def _whole_call_problems(cls, arguments: Mapping[str, object]) -> list[str]:
        sizes = {
            name: _size(arguments.get(name, "")) for name in (*Snapshot.model_fields, "retired", "covers")
        }
        if (total := sum(sizes.values())) <= _MAX_SNAPSHOT_BYTES:
            return []
        largest = max(sizes, key=sizes.__getitem__)
        return [f"The snapshot is {total:,} bytes, over the limit of 256 kB; shorten `{largest}`."]


class ResumeArguments(_Arguments):
    """The arguments of `memory_resume`."""

    sync: _Sync | None = Field(
        default=None, description="pull: fetch other machines' checkpoints first. Default: as configured."
    )
    thread: _Name | None = Field(default=None, description="Open this thread or handle.")
    checkpoint_id: _Name | None = Field(default=None, description="Open this one instead of the latest.")
    max_tokens: Annotated[int, Field(ge=200, le=8000)] | None = Field(
        default=None, description="The briefing's budget, 200 to 8000."
    )


class HistoryArguments(_Arguments):
    """The arguments of `memory_history`."""

    query: _Name | None = Field(default=None, description="Words to look for. Omit to list.")
    thread: _Name | None = Field(default=None, description="Only this thread.")
    limit: int = Field(default=10, ge=1, le=1000, description="1 to 1000, default 10.")
    since: _Name | None = Field(default=None, description="Such as 7d or 2026-03-01.")


def _has_leaked_markup(field: str, text: str) -> bool:
    """Whether the text of this field has swallowed later arguments of the call that carried it."""
    if "<" not in text:
        return False
    return _closes_own_field(field, text) or _holds_call_tag(text)


def _closes_own_field(field: str, text: str) -> bool:
    closed = re.search(rf"</{field}>\s*(?:<|\Z)", text)
    opened = re.search(rf"<{field}[\s>]", text)
    return bool(closed) and not opened


def _holds_call_tag(text: str) -> bool:
    found = _CALL_TAG.search(text)
    if found is None:
        return False
    tag = found[0].strip()
    if not tag.startswith("</"):
        return True
    # A closing tag whose opening tag is there too belongs to a document that the text quotes.
    name = tag.removeprefix("</").removesuffix(">")
    return f"<{name}" not in text


def _size(value: object) -> int:
    items = value if isinstance(value, list | tuple) else [value]
    text_bytes = sum(len(str(item).encode(errors="replace")) for item in items)
    # A byte is counted between items, so that a million empty ones still pass over the limit.
    separators = len(items) - 1
    return text_bytes + separators


def _load_snapshot(text: str) -> dict[str, Any]:
    # JSON first: YAML refuses the surrogate pairs with which JSON writers escape emoji.
    try:
        document = json.loads(text, parse_float=str, object_pairs_hook=_without_duplicates)
    except (json.JSONDecodeError, RecursionError):
        return _yaml.load(text, typed_by_hand=True)
    if not isinstance(document, dict):
        raise ValueError("it is not a JSON object")
    return document


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"`{key[:80]}` is given twice")
        mapping[key] = value
    return mapping
