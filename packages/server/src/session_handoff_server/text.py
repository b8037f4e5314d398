"""Released names, which now live in `session_handoff_briefing.text` and `folders`."""

from session_handoff_briefing.text import age, clip, clip_middle, count, names, one_line, printable

from .folders import from_home

__all__ = ["age", "clip", "clip_middle", "count", "from_home", "names", "one_line", "printable"]
