"""Gemini CLI."""

from ..client import Client, McpHabits
from ..lazy import Lazy, lazy_dialect
from .folders import NAME, home

CLIENT = Client(
    name=NAME,
    title="Gemini CLI",
    program="gemini",
    home=home,
    reader=Lazy(__name__, "transcript"),
    dialect=lazy_dialect(__name__),
    setup=lambda: Lazy(__name__, "setup").describe(),
    # It adds `wait_for_previous` to every tool, to order the calls of a turn.
    mcp=McpHabits(
        alias="gemini-cli-mcp-client", added_arguments=("wait_for_previous",), is_known_by_pending_call=True
    ),
)
