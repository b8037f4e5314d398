"""A file's bytes as text."""

MAX_FILE_BYTES = 4_000_000


def as_text(content: str | bytes) -> str:
    """A file's text. Raises ValueError when it is too large or not UTF-8."""
    if len(content) > MAX_FILE_BYTES:
        raise ValueError("it is over 4 MB")
    try:
        return content if isinstance(content, str) else content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"it is not UTF-8 (byte {error.start}); save it as UTF-8") from None
