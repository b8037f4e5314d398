"""Makes users' text safe and short enough for a terminal or a model."""

import os
import re
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

_MAX_NAMES = 12
_MASKED_BYTES = 100_000
GAP = " … "
_LINE_BREAK = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")
_CONTROL = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # Whole terminal sequences.
    r"|[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


class Quoting(NamedTuple):
    """How a transcript's text is made fit to show. Nobody chose to share it, so all of it is masked."""

    redact: Callable[[str], str]
    root: str
    """The worktree, whose path is left out."""

    def text(self, text: str) -> str:
        """Printable text without credentials."""
        text = printable(text)
        if size(text) <= _MASKED_BYTES:
            return self.redact(text)
        # Half a token is not recognised, so a margin around the first cut goes once the text is masked.
        masked = self.redact(clip_middle(text, _MASKED_BYTES))
        return clip_middle(masked, size(masked) // 2)

    def prose(self, text: str) -> str:
        """The same, for a text that keeps its lines now and is shown on one later."""
        masked = self.text(text)
        joined = " ".join(masked.split())
        masked_again = joined if joined == masked else self.redact(joined)
        return masked if masked_again == joined else masked_again

    def relative(self, text: str) -> str:
        return text.replace(f"{self.root}{os.sep}", "") if self.root else text

    def line(self, text: str, max_bytes: int) -> str:
        """The same on one line. It is masked before it is cut, since half a token is not recognised."""
        return clip_middle(" ".join(self.prose(self.relative(text)).split()), max_bytes)


def size(text: str) -> int:
    return len(text.encode())


def printable(text: str) -> str:
    """The text with plain line breaks, and without control codes or direction overrides."""
    return _CONTROL.sub("", _LINE_BREAK.sub("\n", text))


def one_line(text: str, max_bytes: int = 4000) -> str:
    """Printable text on a single line."""
    return clip(" ".join(printable(text).split()), max_bytes)


def clip(text: str, max_bytes: int, mark: str = "…") -> str:
    """At most that many UTF-8 bytes, ending in the mark if something was cut."""
    encoded = text.encode()
    if len(encoded) <= max_bytes:
        return text
    return encoded[: max(max_bytes - len(mark.encode()), 0)].decode(errors="ignore").rstrip() + mark


def clip_start(text: str, max_bytes: int) -> str:
    """Like `clip`, but keeping the end."""
    return clip(text[::-1], max_bytes)[::-1]


def clip_middle(text: str, max_bytes: int) -> str:
    """Like `clip`, but keeping both ends: after a long paste, the point comes last."""
    encoded, half = text.encode(), (max_bytes - len(GAP.encode())) // 2
    if len(encoded) <= max_bytes:
        return text
    return encoded[:half].decode(errors="ignore") + GAP + encoded[-half:].decode(errors="ignore")


def count(number: int, noun: str) -> str:
    """As in "1 file" and "2 files"."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def names(paths: list[str]) -> str:
    """The first paths on one line, and a count of the rest."""
    more = f" and {len(paths) - _MAX_NAMES} more" if len(paths) > _MAX_NAMES else ""
    return ", ".join(one_line(path, 120) for path in paths[:_MAX_NAMES]) + more


def age(elapsed: timedelta) -> str:
    """As in "3 hours ago". Another machine's clock may make the time negative."""
    for unit, seconds in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if (whole := int(elapsed.total_seconds() // seconds)) >= 1:
            return f"{count(whole, unit)} ago"
    return "just now"
