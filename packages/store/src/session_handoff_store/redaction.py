"""Masks credentials, as a best effort. One set of rules serves every kind of text."""

import re
from typing import NamedTuple

__all__ = ["Redacted", "holds_credential", "redact"]

_MASK = "[REDACTED]"
_PIECE, _OVERLAP = 200_000, 5_000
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
    # Imported here, since the rules are slow to compile, and many hooks have nothing to mask.
    from ._secret_rules import findings_in
    from ._secret_shapes import known_shapes

    findings = [*known_shapes(text), *findings_in(text)]
    pieces, end = [], 0
    for finding in sorted(findings):
        if finding.is_sure or doubtful_too:
            pieces += [text[end : finding.start], _MASK] if finding.start >= end else []
            end = max(end, finding.end)
    masked = "".join(pieces) + text[end:]
    return Redacted(masked, masked != text, not doubtful_too and not all(each.is_sure for each in findings))


def holds_credential(content: bytes) -> bool:
    """Whether a file surely holds one. Without its null bytes, UTF-16 reads as plain text."""
    text = content.replace(b"\0", b"").decode(errors="replace")
    # Text in an older encoding is not binary: what stands between two of its accents is no chance.
    is_binary = re.search(f"[{_CONTROL}]", text)
    if is_binary:
        text = re.sub(_CHANCE_TEXT, "", text)
    return any(
        redact(text[start : start + _PIECE + _OVERLAP]).masked for start in range(0, len(text), _PIECE)
    )
