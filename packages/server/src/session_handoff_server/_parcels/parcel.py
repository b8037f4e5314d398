"""What a parcel holds, and its file: a zip of `parcel.json`, `commits.bundle` and `files/<blob id>`."""

import io
import json
import zlib
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar

from pydantic import TypeAdapter

from session_handoff_clients.session import Plan
from session_handoff_gitsync.cargo import MAX_BYTES, Cargo, Code

from .._recovery.extract import Extract
from ..text import clip, clip_middle, one_line, printable

FORMAT = 1
MAX_PARCEL_BYTES = 6 * MAX_BYTES
_TEXT_BYTES, _PLAN_BYTES = 2000, 30_000
_MANIFEST, _BUNDLE = "parcel.json", "commits.bundle"

T = TypeVar("T")


class DamagedParcel(Exception):
    """The message says what is wrong with it."""


class Carried(NamedTuple):
    """The unsaved part of one session, away from its transcript."""

    session_id: str
    machine: str
    host: str
    extract: Extract

    @property
    def ended(self) -> float:
        return self.extract.last_active.timestamp()


class Task(NamedTuple):
    """Sessions that worked on one task, oldest first, and the checkpoint from which they carry on."""

    checkpoint_id: str | None
    sessions: tuple[Carried, ...]


class Applied(NamedTuple):
    """The code that a worktree last took from a parcel."""

    parcel: str
    """That parcel's name."""
    tip: str | None
    files: dict[str, str]

    def is_same_as(self, code: Code) -> bool:
        """The same files on another pushed commit are no new work."""
        return self.files == code.files and (self.tip == code.tip or not code.commits)


class Manifest(NamedTuple):
    """Everything but the bytes of the code. The names of its fields, at any depth, are the stored format."""

    sent_at: float
    host: str
    folder: str
    code: Code
    applied: Applied | None = None
    tasks: tuple[Task, ...] = ()


class Parcel(NamedTuple):
    """One worktree's work on one branch."""

    manifest: Manifest
    cargo: Cargo


def pack(parcel: Parcel) -> bytes:
    """The parcel as a file."""
    import zipfile  # Most calls meet no parcel.

    manifest, cargo = parcel
    members = {_member_of(cargo.code.files[path]): content for path, content in cargo.contents.items()}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_MANIFEST, json.dumps({"format": FORMAT} | to_json(manifest), indent=1))
        for name, content in {_BUNDLE: cargo.bundle, **members}.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def unpack(content: bytes) -> Parcel:
    """A parcel is outside input, so all of it is checked. Raises DamagedParcel."""
    import zipfile  # Most calls meet no parcel.

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_PARCEL_BYTES:
                raise DamagedParcel("it is too large")
            members = {member.filename: archive.read(member) for member in archive.infolist()}
        manifest = _manifest_in(members[_MANIFEST])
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
    return Parcel(manifest, cargo)


def to_json(value: Any) -> Any:
    """Named tuples become objects, so that a later release can add a field."""
    if isinstance(value, datetime):
        return value.isoformat()
    if hasattr(value, "_asdict"):
        return {name: to_json(item) for name, item in value._asdict().items()}
    return [to_json(item) for item in value] if isinstance(value, tuple) else value


def from_json(kind: type[T], value: object) -> T:
    """Raises ValueError."""
    return TypeAdapter(kind).validate_python(value)


def tidied(value: Any) -> Any:
    """Sessions as they may travel and be shown: each text short and printable, and no time in the future."""
    if isinstance(value, Plan):
        return value._replace(text=clip(printable(value.text), _PLAN_BYTES))
    if isinstance(value, str):
        return clip_middle(one_line(value, MAX_PARCEL_BYTES), _TEXT_BYTES)
    if isinstance(value, datetime):
        return min(value.astimezone(UTC), datetime.now(UTC))
    if isinstance(value, tuple):
        items = map(tidied, value)
        return value._make(items) if hasattr(value, "_make") else tuple(items)
    return value


def _manifest_in(text: bytes) -> Manifest:
    match json.loads(text):
        case {"format": int(number)} if number > FORMAT:
            raise DamagedParcel("a later release wrote it, so upgrade Session Handoff here")
        case {"format": int(), **fields}:
            manifest = from_json(Manifest, fields)
        case _:
            raise ValueError("no format")
    try:
        sent_at = min(datetime.fromtimestamp(manifest.sent_at, UTC), datetime.now(UTC)).timestamp()
        return manifest._replace(sent_at=sent_at, tasks=tidied(manifest.tasks))
    except OverflowError:
        raise ValueError("an impossible time") from None


def _member_of(fingerprint: str) -> str:
    """Named by its content, so that no path of the sender's is ever a path in the archive."""
    return f"files/{fingerprint.partition(' ')[2]}"
