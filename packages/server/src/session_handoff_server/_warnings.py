"""Warnings, made fit to show."""

from collections.abc import Iterable

from session_handoff_store.redaction import redact

from .text import one_line


def presentable(warnings: Iterable[str]) -> list[str]:
    """Each warning once. They quote Git and file names, so they are cleaned like any other outside text."""
    return [redact(one_line(warning)).text for warning in dict.fromkeys(warnings)]
