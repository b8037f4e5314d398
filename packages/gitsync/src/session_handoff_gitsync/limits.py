"""How much code a parcel may hold. The sender keeps within this, and the receiver checks it on real sizes."""

import re
import zlib
from collections.abc import Collection, Iterator

from session_handoff_schema.parcel import Code

from ._runner import TooMuchOutput
from ._scratch import Scratch
from .cargo import MAX_BYTES, Cargo

MAX_FILES = 2000
MAX_NAMED = 5000
"""Of the files that stay behind."""
MAX_COMMITS = 500
"""Along the first parents. A merge may bring more."""
MAX_COMMITTED_FILES = 50_000
MAX_BUNDLE_BYTES = 2 * MAX_BYTES
LONG_PATH = "a path is too long or too deep"

_MAX_PATH_LENGTH, _MAX_DEPTH = 4096, 100
# A commit that changes one line of a large file holds that whole file, so these two are far above 5 MB.
_MAX_INFLATED_BYTES, _MAX_REBUILT_BYTES = 64_000_000, 256_000_000
_MAX_OBJECTS = 200_000
_MAX_LISTING_BYTES = 12_000_000
_OFFSET_DELTA, _ID_DELTA = 6, 7
_CHUNK_BYTES = 4096
_NUMBER = re.compile(rb"[\x80-\xff]{0,9}[\x00-\x7f]")


class Oversized(ValueError):
    """No sender makes such a parcel. The message says what is too large."""


def is_too_long(path: str) -> bool:
    return len(path) > _MAX_PATH_LENGTH or path.count("/") > _MAX_DEPTH


def check_paths(paths: Collection[str]) -> None:
    """For the uncommitted files of one parcel. Raises Oversized."""
    if len(paths) > MAX_FILES:
        raise Oversized(f"over {MAX_FILES} files")
    if any(map(is_too_long, paths)):
        raise Oversized(LONG_PATH)


def check_sizes(cargo: Cargo) -> None:
    """All that can be told without Git. Raises Oversized, or ValueError if the bundle is malformed."""
    code = cargo.code
    check_paths(code.files)
    if len(code.left_behind) > MAX_NAMED:
        raise Oversized(f"over {MAX_NAMED} names of files that stayed behind")
    # Many paths may name one blob, and each is written.
    if sum(map(len, cargo.contents.values())) > MAX_BYTES:
        raise Oversized("over 5 MB of files")
    if len(cargo.bundle) > MAX_BUNDLE_BYTES or code.commits > _MAX_OBJECTS:
        raise Oversized("over 10 MB of commits")
    if len(set(code.bases)) < len(code.bases):
        raise ValueError("it names a commit twice")
    if code.commits:
        _check_bundle(cargo.bundle, code)


def check_commits(scratch: Scratch, code: Code) -> None:
    """What a checkout would write, once the bundle is in a scratch repository. Raises Oversized, GitError."""
    if not (code.commits and code.tip):
        return
    line = scratch.read("rev-list", "--count", "--first-parent", code.tip, "--not", *code.bases)
    if int(line) > MAX_COMMITS:
        raise Oversized(f"over {MAX_COMMITS} commits")
    # A few small trees can name each other a billion times, so the listing is cut off.
    listed, size, files = _MAX_LISTING_BYTES, MAX_BUNDLE_BYTES, MAX_COMMITTED_FILES
    pushed: set[bytes] = set()
    for base in code.bases:
        listing = _listing(scratch, base)
        sizes = dict(_files_in(listing))
        listed, size, files = listed + len(listing), size + sum(sizes.values()), files + len(sizes)
        pushed.update(sizes)
    try:
        listing = _listing(scratch, code.tip, max_bytes=listed)
    except TooMuchOutput:
        raise Oversized("its commits hold too many paths") from None
    for path, length in _files_in(listing):
        size, files = size - length, files - 1
        if size < 0 or files < 0:
            raise Oversized("its commits add too much")
        if path not in pushed and is_too_long(path.decode(errors="replace")):
            raise Oversized(LONG_PATH)


def _listing(scratch: Scratch, commit: str, max_bytes: int | None = None) -> bytes:
    """With the folders, or a billion empty ones would never reach the limit."""
    return scratch.read("ls-tree", "-r", "-t", "-l", "-z", commit, max_bytes=max_bytes)


def _files_in(listing: bytes) -> Iterator[tuple[bytes, int]]:
    """Each path and size. A submodule has no size, and neither has a blob that a partial clone lacks."""
    for record in re.finditer(rb"\d+ (\w+) \w+ +(\d*)\S*\t([^\0]*)\0", listing):
        if record[1] != b"tree":
            yield record[3], int(record[2] or 0)


def _check_bundle(bundle: bytes, code: Code) -> None:
    """Git has no limit on what a pack inflates to, so the sizes are added up before Git sees it."""
    inflated = rebuilt = 0
    try:
        for new, whole in _objects_in(bundle.partition(b"\n\n")[2], id_bytes=len(code.tip or "") // 2):
            inflated, rebuilt = inflated + new, rebuilt + whole
            is_rebuilt_too_large = rebuilt > _MAX_REBUILT_BYTES + MAX_BYTES * min(code.commits, MAX_COMMITS)
            if inflated > _MAX_INFLATED_BYTES or is_rebuilt_too_large:
                raise Oversized("its commits unpack to too much")
    except zlib.error:
        raise ValueError("its commits cannot be read") from None


def _objects_in(pack: bytes, *, id_bytes: int) -> Iterator[tuple[int, int]]:
    """How many bytes each object adds, and how many Git must rebuild. See `git help format-pack`."""
    count, position = int.from_bytes(pack[8:12]), 12
    if not pack.startswith(b"PACK"):
        raise zlib.error
    if count > _MAX_OBJECTS:
        raise Oversized("its commits hold too many objects")
    for _ in range(count):
        header, position = _number_at(pack, position)
        kind, size = header >> 4 & 7, header >> 7 << 4 | header & 15
        yield size, 0  # Before it is inflated.
        if kind == _OFFSET_DELTA:
            _, position = _number_at(pack, position)
        elif kind == _ID_DELTA:
            position += id_bytes
        start, position = _inflate(pack, position, size)
        if kind in (_OFFSET_DELTA, _ID_DELTA):
            # A delta starts with the sizes of its base and its result. Git refuses one that lies.
            base, after = _number_at(start, 0)
            result, _ = _number_at(start, after)
            yield max(result - base - size, 0), result


def _number_at(data: bytes, position: int) -> tuple[int, int]:
    """A number with seven bits in each byte, and where it ends."""
    match = _NUMBER.match(data, position)
    if match is None:
        raise zlib.error
    return sum((byte & 127) << 7 * index for index, byte in enumerate(match[0])), match.end()


def _inflate(pack: bytes, position: int, size: int) -> tuple[bytes, int]:
    """The first bytes of an object that claims this size, and where it ends. The rest is not kept."""
    stream, start = zlib.decompressobj(), b""
    while not stream.eof:
        chunk = pack[position : position + _CHUNK_BYTES]
        piece = stream.decompress(chunk)
        position, size, start = position + len(chunk), size - len(piece), (start + piece[:20])[:20]
        if size < 0 or not chunk:
            raise zlib.error
    return start, position - len(stream.unused_data)
