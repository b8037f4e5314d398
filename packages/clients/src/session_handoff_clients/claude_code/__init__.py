"""Claude Code."""

from ..client import Client, McpHabits
from ..lazy import Lazy
from . import hooks
from .folders import NAME, home

CLIENT = Client(
    name=NAME,
    title="Claude Code",
    program="claude",
    home=home,
    reader=Lazy(__name__, "transcript"),
    dialect=hooks.DIALECT,
    setup=lambda: Lazy(__name__, "setup").describe(),
    # The server's own CLAUDE_CODE_SESSION_ID goes stale at the first /clear, so a call is known by its id.
    mcp=McpHabits(
        call_key="claudecode/toolUseId",
        always_lists_roots=True,
        load_up_front_key="anthropic/alwaysLoad",
    ),
    session_variable="CLAUDE_CODE_SESSION_ID",
)
