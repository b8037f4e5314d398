"""This machine's copies of parcels. Each is named by its parcel and its commit, so it never changes."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from session_handoff_store.config import app_folder
from session_handoff_store.files import replace_file

from .names import Name, parse_name
from .parcel import DamagedParcel, Parcel, unpack


class Copy(NamedTuple):
    """One version of one parcel."""

    name: Name
    commit: str

    def read(self) -> Parcel:
        """Raises DamagedParcel."""
        try:
            return unpack(self._file.read_bytes())
        except OSError as error:
            raise DamagedParcel(f"its copy here cannot be read ({error.strerror})") from None

    def write(self, content: bytes) -> None:
        """Raises OSError."""
        replace_file(self._file, content)

    def delete(self) -> None:
        with suppress(OSError):
            self._file.unlink()

    @property
    def _file(self) -> Path:
        return _folder() / f"{self.name}.{self.commit}"


def copies() -> list[Copy]:
    """Those of every project."""
    files = (file.name.partition(".") for file in _folder().glob("*.*"))
    return copies_of([(name, commit) for name, _, commit in files])


def copies_of(versions: list[tuple[str, str]]) -> list[Copy]:
    """From pairs of a name and a commit."""
    return [Copy(name, commit) for text, commit in sorted(versions) if (name := parse_name(text))]


def _folder() -> Path:
    return app_folder() / "parcels"
