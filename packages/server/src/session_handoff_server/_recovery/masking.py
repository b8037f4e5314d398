"""Nobody chose to share a transcript, so whatever may be a credential in one is masked."""

from session_handoff_store.redaction import redact

from ..text import clip_middle, printable

_MASKED_BYTES = 100_000


def masked(text: str) -> str:
    """Printable text without credentials."""
    return redact(clip_middle(printable(text), _MASKED_BYTES), doubtful_too=True).text


def masked_line(text: str, max_bytes: int) -> str:
    """The same on one line. It is masked before it is made short, since half a token is not recognised."""
    return clip_middle(" ".join(masked(text).split()), max_bytes)
