"""Copilot CLI."""

from ..client import Client, McpHabits
from ..lazy import Lazy, lazy_dialect
from .folders import NAME, home

CLIENT = Client(
    name=NAME,
    title="Copilot CLI",
    program="copilot",
    home=home,
    reader=Lazy(__name__, "transcript"),
    dialect=lazy_dialect(__name__),
    setup=lambda: Lazy(__name__, "setup").describe(),
    mcp=McpHabits(has_session_in_environment=True),
    session_variable="COPILOT_AGENT_SESSION_ID",
)
