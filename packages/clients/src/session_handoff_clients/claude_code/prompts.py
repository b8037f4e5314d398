"""Tells the user's words from all else that Claude Code files under the user's name."""

import re

_NOT_TYPED = (
    "<local-command-",
    "<bash-",
    "<task-notification",
    "<teammate-message",
    '{"task_id"',
    "Caveat: The messages below",
    "Stop hook feedback:",
)
# These commands work the client itself, and ask nothing of the agent.
_HOUSEKEEPING = """
    add-dir agents clear color compact config context copy cost doctor effort exit export fast help hooks ide
    login logout mcp memory model permissions plugin plugins quit rate-limit-options reload-plugins
    remote-control rename resume rewind sandbox skills stats status tasks theme upgrade usage vim
"""
_PLAN_OPENING = "Implement the following plan:"
_PLAN_CLOSING = "\nIf you need specific details from before exiting plan mode"


def typed(text: str) -> str:
    """What the user typed, or an empty text. A slash command comes back as `/name arguments`."""
    text = re.sub(r"(?s)<(system-reminder|ide_\w+)>.*?(</\1>|\Z)", "", text).strip()
    if text.startswith("<command-"):
        text = f"{tag(text, 'command-name')} {tag(text, 'command-args')}".strip()
    is_housekeeping = text.startswith("/") and text.split()[0][1:] in _HOUSEKEEPING.split()
    return "" if is_housekeeping or text.startswith(_NOT_TYPED) else text


def plan_in(prompt: str) -> str:
    """The plan with which a session opens, when the user approved it and cleared the context."""
    if not prompt.startswith(_PLAN_OPENING):
        return ""
    return prompt.removeprefix(_PLAN_OPENING).partition(_PLAN_CLOSING)[0].strip()


def without_plan(prompt: str) -> str:
    """The prompt, with only the title of a plan that it holds."""
    title = plan_in(prompt).partition("\n")[0].lstrip("# ")
    return f"{_PLAN_OPENING} {title}" if title else prompt


def gist_of_summary(text: str) -> str:
    """A compaction summary is pages long. These are its parts on the task, and on what was still to do."""
    summary = text.partition("Summary:")[2] or text
    parts = re.split(r"(?m)^(?:#+ )?\d+\. ", summary)
    gist = [part for part in parts if part.lstrip("*").startswith(("Primary Request", "Pending Tasks"))]
    return "\n".join(gist) or summary


def tag(text: str, name: str) -> str:
    """What stands between `<name>` and `</name>`."""
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0].strip()
