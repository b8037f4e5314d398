"""A loopback stand-in for the vendors' APIs. Each request of the main loop takes the script's next step."""

from .server import ScriptedModel
from .steps import Call, Hang, Limit, Say

__all__ = ["Call", "Hang", "Limit", "Say", "ScriptedModel"]
