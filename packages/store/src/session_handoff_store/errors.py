"""Expected failures. Each message names the cause and the fix."""

__all__ = ["ConfigError", "HandoffError", "NoProjectError"]


class HandoffError(Exception):
    """Something that the user or the agent can put right."""


class ConfigError(HandoffError):
    """The configuration cannot be used."""


class NoProjectError(HandoffError):
    """Neither a key nor a folder says which project is meant."""
