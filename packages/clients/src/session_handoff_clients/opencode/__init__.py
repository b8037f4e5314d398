"""OpenCode."""

from ..client import Client, McpHabits
from ..lazy import Lazy, lazy_dialect
from .folders import NAME, home

CLIENT = Client(
    name=NAME,
    title="OpenCode",
    program="opencode",
    home=home,
    reader=Lazy(__name__, "transcript"),
    dialect=lazy_dialect(__name__),
    setup=lambda: Lazy(__name__, "setup").describe(),
    mcp=McpHabits(is_known_by_pending_call=True),
)
