"""A released name, which now lives in `hooks.answer`."""

from .hooks.answer import answer

__all__ = ["answer"]
