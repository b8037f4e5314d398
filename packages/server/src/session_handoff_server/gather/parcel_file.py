"""A parcel's file: a zip of `parcel.json`, `additions.json`, `commits.bundle` and `files/<blob id>`."""

import io
import json
import zlib
from datetime import UTC, datetime
from typing import Any

from session_handoff_briefing.text import clip, clip_middle, one_line, printable
from session_handoff_gitsync.cargo import MAX_BYTES, Cargo
from session_handoff_schema.parcel import FORMAT, Manifest, SentTask

MAX_PARCEL_BYTES = 6 * MAX_BYTES
_TEXT_BYTES, _PLAN_BYTES = 2000, 30_000
_MANIFEST, _ADDITIONS, _BUNDLE = "parcel.json", "additions.json", "commits.bundle"


class DamagedParcel(Exception):
    """The message says what is wrong with it."""


def pack(manifest: Manifest, cargo: Cargo) -> bytes:
    """The parcel as a file."""
    import zipfile  # Most calls meet no parcel.

    members = {_member_of(cargo.code.files[path]): content for path, content in cargo.contents.items()}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_MANIFEST, json.dumps(manifest.model_dump(mode="json"), indent=1))
        archive.writestr(_ADDITIONS, manifest.additions.model_dump_json(indent=1, exclude_defaults=True))
        for name, content in {_BUNDLE: cargo.bundle, **members}.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def unpack(content: bytes) -> tuple[Manifest, Cargo]:
    """A parcel is outside input, so all of it is checked. Raises DamagedParcel."""
    import zipfile  # Most calls meet no parcel.

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_PARCEL_BYTES:
                raise DamagedParcel("it is too large")
            members = {member.filename: archive.read(member) for member in archive.infolist()}
        manifest = _manifest_in(members[_MANIFEST], members.get(_ADDITIONS, b"{}"))
        bundle = members[_BUNDLE]
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError):
        raise DamagedParcel("its file cannot be read") from None
    names = {path: _member_of(fingerprint) for path, fingerprint in manifest.code.files.items()}
    cargo = Cargo(
        manifest.code, bundle, {path: members[name] for path, name in names.items() if name in members}
    )
    try:
        cargo.check()
    except ValueError as error:
        raise DamagedParcel(str(error)) from None
    return manifest, cargo


def tidied(task: SentTask) -> SentTask:
    """The task as it may travel and be shown: each text short and printable, and no time in the future."""
    return SentTask.model_validate(_tidied(task.model_dump()))


def _tidied(value: Any) -> Any:
    match value:
        case {"is_approved": _, "text": plan}:  # A plan keeps its lines.
            return {**value, "text": clip(printable(plan), _PLAN_BYTES)}
        case str():
            return clip_middle(one_line(value, MAX_PARCEL_BYTES), _TEXT_BYTES)
        case datetime():
            return min(value.astimezone(UTC), datetime.now(UTC))
        case dict():
            return {key: _tidied(item) for key, item in value.items()}
        case tuple():
            return tuple(map(_tidied, value))
    return value


def _manifest_in(text: bytes, additions: bytes) -> Manifest:
    match json.loads(text):
        case {"format": int(number)} if number > FORMAT:
            raise DamagedParcel("a later release wrote it, so upgrade Session Handoff here")
        case {"format": int()} as fields:
            manifest = Manifest.model_validate({**fields, "additions": json.loads(additions)})
        case _:
            raise ValueError("no format")
    try:
        sent_at = min(datetime.fromtimestamp(manifest.sent_at, UTC), datetime.now(UTC)).timestamp()
        return manifest.model_copy(update={"sent_at": sent_at, "tasks": tuple(map(tidied, manifest.tasks))})
    except OverflowError:
        raise ValueError("an impossible time") from None


def _member_of(fingerprint: str) -> str:
    """Named by its content, so that no path of the sender's is ever a path in the archive."""
    return f"files/{fingerprint.partition(' ')[2]}"
