"""Masks credentials, as a best effort. One set of rules serves every kind of text."""

import re
import zlib
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ._secrets import Finding

__all__ = ["Redacted", "holds_credential", "redact"]

_MASK = "[REDACTED]"
_MIN_PIECE, _MAX_PIECE, _OVERLAP = 20_000, 200_000, 5_000
_LINE = r"(?m)^.*+\n"
_CONTROL = r"\x00-\x08\x0e-\x1f\x7f"
_NOT_TEXT = rf"{_CONTROL}\ufffd"
# Among the bytes of an image or an archive, a few characters will spell `dbPw:` by chance.
_CHANCE_TEXT = rf"(?<=[{_NOT_TEXT}])[^{_NOT_TEXT}]{{1,11}}(?=[{_NOT_TEXT}])"


class Redacted(NamedTuple):
    """Text after redaction."""

    text: str
    masked: bool
    doubtful: bool
    """Something that may be a credential, or may be prose, was left in place."""


def redact(text: str, *, doubtful_too: bool = False) -> Redacted:
    """Mask what is surely a credential, and with `doubtful_too` whatever may be one."""
    findings = _findings(text)
    pieces, end = [], 0
    for finding in sorted(findings):
        if finding.is_sure or doubtful_too:
            pieces += [text[end : finding.start], _MASK] if finding.start >= end else []
            end = max(end, finding.end)
    masked = "".join(pieces) + text[end:]
    return Redacted(masked, masked != text, not doubtful_too and not all(each.is_sure for each in findings))


def holds_credential(content: bytes) -> bool:
    """Whether a file surely holds one."""
    return any(_credentials(content))


def credentials_in(content: bytes) -> set[str]:
    """Those that a file surely holds, in a form that is the same with either line ending."""
    return set(_credentials(content))


def _credentials(content: bytes) -> Iterator[str]:
    # Without its null bytes, UTF-16 reads as plain text.
    text = content.replace(b"\0", b"").decode(errors="replace")
    # Text in an older encoding is not binary: what stands between two of its accents is no chance.
    is_binary = re.search(f"[{_CONTROL}]", text)
    if is_binary:
        text = re.sub(_CHANCE_TEXT, "", text)
    for piece in _pieces(text):
        yield from _credentials_of_piece(piece)


def _pieces(text: str) -> Iterator[str]:
    """Overlapping pieces. The lines decide where they end, so two versions of a file share most of them."""
    start = 0
    while start < len(text):
        lines = re.compile(_LINE).finditer(text, start + _MIN_PIECE, start + _MAX_PIECE)
        # By its checksum, about one line in each 20 kB ends a piece.
        ends = (line.end() for line in lines if zlib.crc32(line[0].encode()) % _MIN_PIECE < len(line[0]))
        end = next(ends, start + _MAX_PIECE)
        # Half a line could look like a credential, so the overlap takes the rest of its last one.
        line_end = text.find("\n", end + _OVERLAP, end + 2 * _OVERLAP)
        yield text[start : line_end + 1 or end + 2 * _OVERLAP]
        start = end


@lru_cache(maxsize=256)  # Each unpushed commit may hold another version of one large file.
def _credentials_of_piece(piece: str) -> frozenset[str]:
    found = {piece[start:end] for start, end, is_sure in _findings(piece) if is_sure}
    return frozenset(each.replace("\r", "") for each in found - {_MASK})


def _findings(text: str) -> list["Finding"]:
    # Imported here, since the rules are slow to compile, and many hooks have nothing to mask.
    from ._secrets import findings_in

    return findings_in(text)
