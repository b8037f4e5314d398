"""A parcel's file: a zip of `parcel.json`, `additions.json`, `commits.bundle` and `files/<blob id>`."""

import io
import json
import re
import zlib
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from session_handoff_briefing.clipping import shorten
from session_handoff_briefing.text import clip_middle, one_line, printable
from session_handoff_gitsync.cargo import MAX_BYTES, Cargo
from session_handoff_gitsync.limits import (
    MAX_FILES,
    Oversized,
    check_paths,
    check_sizes,
)
from session_handoff_schema.parcel import FORMAT, Manifest, SentTask, Step

if TYPE_CHECKING:
    from zipfile import ZipFile

MAX_PARCEL_BYTES = 6 * MAX_BYTES
_MAX_DIRECTORY_BYTES = 200 * MAX_FILES
_MAX_JSON_BYTES, _MAX_JSON_TOKENS, _MAX_STRING_BYTES = 10_000_000, 200_000, 200_000
_MAX_SESSIONS, _MAX_STEPS = 100, 20
# A string, or a sign that comes before a value.
_JSON_TOKEN = re.compile(rb'(?s)"(?:[^"\\]++|\\.)*+"?|[\[{,]')
_TEXT_BYTES, _PLAN_BYTES = 2000, 30_000
_MANIFEST, _ADDITIONS, _BUNDLE = "parcel.json", "additions.json", "commits.bundle"


class DamagedParcel(Exception):
    """The message says what is wrong with it."""


def pack(manifest: Manifest, cargo: Cargo) -> bytes:
    """The parcel as a file."""
    import zipfile  # Most calls meet no parcel.

    members = {_member_of(cargo.code.files[path]): content for path, content in cargo.contents.items()}
    additions = manifest.additions.model_copy(
        update={
            "dropped": tuple(sorted(cargo.dropped)),
            "normalised": tuple(sorted(cargo.normalised)),
            "steps": steps_in(manifest.tasks),
        }
    )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_MANIFEST, json.dumps(manifest.model_dump(mode="json"), indent=1))
        archive.writestr(_ADDITIONS, additions.model_dump_json(indent=1, exclude_defaults=True))
        for name, content in {_BUNDLE: cargo.bundle, **members}.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def unpack(content: bytes) -> tuple[Manifest, Cargo]:
    """A parcel is outside input, so all of it is checked, the sizes first. Raises DamagedParcel."""
    try:
        manifest, cargo = _read(content)
        check_paths(manifest.applied.files if manifest.applied else ())
        check_paths(manifest.additions.dropped)
        check_paths(manifest.additions.normalised)
        check_sizes(cargo)
        cargo.check()
    except Oversized as error:
        raise DamagedParcel(f"it is too large ({error})") from None
    except ValueError as error:
        raise DamagedParcel(str(error)) from None
    return manifest, cargo


def _read(content: bytes) -> tuple[Manifest, Cargo]:
    import zipfile  # Most calls meet no parcel.

    try:
        _check_directory(content)
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = _members_of(archive)
        manifest = _manifest_in(members[_MANIFEST], members.get(_ADDITIONS, b"{}"))
        bundle = members[_BUNDLE]
    except Oversized:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError):
        raise DamagedParcel("its file cannot be read") from None
    names = {path: _member_of(fingerprint) for path, fingerprint in manifest.code.files.items()}
    contents = {path: members[name] for path, name in names.items() if name in members}
    dropped, normalised = manifest.additions.dropped, contents.keys() & manifest.additions.normalised
    cargo = Cargo(
        manifest.code, bundle, contents, dropped=frozenset(dropped), normalised=frozenset(normalised)
    )
    return manifest, cargo


def _check_directory(content: bytes) -> None:
    """Opening a zip reads its whole list of members. Its last 22 bytes give that list's size."""
    zip64, end = content[-42:-22], content[-22:]
    if not end.startswith(b"PK\5\6") or not end.endswith(b"\0\0"):
        raise ValueError("no plain zip")
    if zip64.startswith(b"PK\6\7") or int.from_bytes(end[12:16], "little") > _MAX_DIRECTORY_BYTES:
        raise Oversized(f"over {MAX_FILES} files")


def _members_of(archive: "ZipFile") -> dict[str, bytes]:
    """No more is inflated than a member claims to hold. If it holds more, its checksum fails."""
    from zipfile import ZIP_DEFLATED, ZIP_STORED

    if sum(member.file_size for member in archive.infolist()) > MAX_PARCEL_BYTES:
        raise Oversized("over 30 MB")
    members = {}
    for member in archive.infolist():
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise ValueError("the other methods inflate without a bound")
        with archive.open(member) as file:
            members[member.filename] = file.read(member.file_size + 1)
    return members


def steps_in(tasks: Iterable[SentTask]) -> dict[str, tuple[Step, ...]]:
    """Release 0.2 would refuse them among a session's keys, so they are stored apart, by its id."""
    return {each.session_id: each.steps for task in tasks for each in task.sessions if each.steps}


def with_steps(task: SentTask, steps: Mapping[str, tuple[Step, ...]]) -> SentTask:
    """The task with the steps that were stored apart."""
    sessions = (
        each.model_copy(update={"steps": steps.get(each.session_id, ())[-_MAX_STEPS:]})
        for each in task.sessions
    )
    return task.model_copy(update={"sessions": tuple(sessions)})


def tidied(task: SentTask) -> SentTask:
    """The task as it may travel and be shown: each text short and printable, and no time in the future."""
    return SentTask.model_validate(_tidied(task.model_dump()))


def _tidied(value: Any) -> Any:
    match value:
        case {"is_approved": _, "text": plan}:  # A plan keeps its lines.
            return {**value, "text": shorten(printable(plan), _PLAN_BYTES)}
        case {"is_filler": _, "text": request, **rest}:
            return {**value, **_tidied(rest), "text": one_line(shorten(printable(request), _TEXT_BYTES))}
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
    _check_json(text + additions)
    match json.loads(text.decode()):
        case {"format": int(number)} if number > FORMAT:
            raise DamagedParcel("a later release wrote it, so upgrade Session Handoff here")
        case {"format": int()} as fields:
            _check_sessions(fields.get("tasks"))
            manifest = Manifest.model_validate({**fields, "additions": json.loads(additions.decode())})
        case _:
            raise ValueError("no format")
    try:
        sent_at = min(datetime.fromtimestamp(manifest.sent_at, UTC), datetime.now(UTC)).timestamp()
        tasks = (tidied(with_steps(task, manifest.additions.steps)) for task in manifest.tasks)
        return manifest.model_copy(update={"sent_at": sent_at, "tasks": tuple(tasks)})
    except OverflowError:
        raise ValueError("an impossible time") from None


def _check_json(text: bytes) -> None:
    """Once parsed, a value takes far more memory than its text, so the values are counted first."""
    if len(text) > _MAX_JSON_BYTES or any(
        number > _MAX_JSON_TOKENS or token.end() - token.start() > _MAX_STRING_BYTES
        for number, token in enumerate(_JSON_TOKEN.finditer(text))
    ):
        raise Oversized("its description is too long")


def _check_sessions(tasks: Any) -> None:
    """Each costs time in every briefing."""
    sessions = 0
    for task in tasks if isinstance(tasks, list) else ():
        match task:
            case {"sessions": list(listed)}:
                sessions += max(len(listed), 1)
            case _:
                raise ValueError("no task")
    if sessions > _MAX_SESSIONS:
        raise Oversized(f"over {_MAX_SESSIONS} sessions")


def _member_of(fingerprint: str) -> str:
    """Named by its content, so that no path of the sender's is ever a path in the archive."""
    return f"files/{fingerprint.partition(' ')[2]}"
