"""File text to model, and back."""

from typing import Any

from pydantic import ValidationError

from . import _yaml
from ._checkpoint import FORMAT, Checkpoint, Snapshot
from ._errors import MAX_FILE_BYTES, InvalidCheckpoint, UnsupportedFormat, as_text, describe

_HEADER = ("format", "id", "project_id", "project_key", "created_at", "source_client", "session_id", "thread")
# A checkpoint that uses none of these is the very file that release 0.1 would write.
_ONLY_WHEN_USED = ("notes", "retired", "done", "parents", "covers")


def parse_checkpoint(content: str | bytes) -> Checkpoint:
    """Read a checkpoint file's content. CRLF, a BOM and unknown keys are fine.

    Raises:
        UnsupportedFormat: A newer release wrote it.
        InvalidCheckpoint: It is damaged.
    """
    try:
        document = _yaml.load(as_text(content))
    except ValueError as error:
        raise InvalidCheckpoint(str(error)) from None
    version = document.pop("format", None)
    if version != str(FORMAT):
        is_newer = isinstance(version, str) and version.isdecimal() and not version.startswith("0")
        if is_newer:
            raise UnsupportedFormat(f"it has the newer format {version[:9]}; upgrade Session Handoff")
        raise InvalidCheckpoint(f"`format` must be {FORMAT}")
    try:
        return Checkpoint.model_validate(document)
    except ValidationError as error:
        raise InvalidCheckpoint(" ".join(describe(error, ())[:5]).removesuffix(".")) from None


def dump_checkpoint(checkpoint: Checkpoint) -> str:
    """The text of the checkpoint's file. Write it as UTF-8.

    Raises:
        InvalidCheckpoint: The file would be too large to read back.
    """
    text = _yaml.dump(_document(checkpoint))
    if len(text.encode()) > MAX_FILE_BYTES:
        raise InvalidCheckpoint("its file would be over 4 MB")
    return text


def checkpoint_json_schema() -> dict[str, Any]:
    """The JSON Schema of a checkpoint file, also shipped as `checkpoint.schema.json`."""
    schema = Checkpoint.model_json_schema()
    schema["required"].insert(0, "format")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _document(checkpoint: Checkpoint) -> dict[str, Any]:
    """Every field, in the file's order: the header, the snapshot, any others, and the workspace."""
    declared = type(checkpoint).model_fields
    values = checkpoint.model_dump(mode="json", exclude={"workspace"})
    document = {}
    for name in dict.fromkeys([*_HEADER, *Snapshot.model_fields, *values]):
        # A None is left out only where a reader would take the missing key for None.
        is_implied = values[name] is None and declared[name].default is None
        is_unused = name in _ONLY_WHEN_USED and not values[name]
        if not (is_implied or is_unused):
            document[name] = values[name]
    document["workspace"] = checkpoint.workspace.model_dump(mode="json", exclude_defaults=True)
    return document
