"""Claude Code files much under the user's name that the user did not type. This tells them apart."""

import re

from ..recorder import without_additions

_SENT_BY_AGENT = r"Another Claude session sent a message|<(?:teammate|cross-session|agent)-message[ >]"
_NOT_TYPED = re.compile(
    r'<local-command-|<bash-|<task-notification|\{"task_id"|Caveat: The messages below'
    r"|Operation stopped by hook"
    r"|(?:Stop|[A-Z][a-z]+[A-Z][\w:]{1,80}) (?:hook feedback|operation blocked by hook):"
    rf"|{_SENT_BY_AGENT}"
)
_AGENTS_MESSAGE = re.compile(r'(?s)<([\w-]{1,20}-message) \w{1,20}="([^"]{1,200})"[^<>]*>(.*?)(?:</\1>|\Z)')
# These commands work the client itself, and ask nothing of the agent.
_HOUSEKEEPING = """
    add-dir agents clear color compact config context copy cost doctor effort exit export fast help hooks ide
    login logout mcp memory model permissions plugin plugins quit rate-limit-options reload-plugins
    remote-control rename resume rewind sandbox skills stats status tasks theme upgrade usage vim
"""
_PLAN_OPENING = "Implement the following plan:"
_PLAN_CLOSING = "\nIf you need specific details from before exiting plan mode"
_PLAN_FEEDBACK = "\nUser feedback on this plan: "
# What stands around a compaction's summary is addressed to the model, and tells nothing of the work.
_AROUND_SUMMARY = re.compile(
    r"(?s)\AThis session is being continued[^.]*\.(?: The (?:summary|conversation)[^.:]*[.:])?"
    r"|\s(?:If you need specific details from before compaction|Recent messages are preserved"
    r"|(?:Please c|C)ontinue the conversation from where).*"
)


def typed(text: str) -> str:
    """What the user typed, or an empty text. A slash command comes back as `/name arguments`."""
    text = without_additions(text)
    if text.startswith("<command-"):
        text = f"{tag(text, 'command-name')} {tag(text, 'command-args')}".strip()
    is_housekeeping = text.startswith("/") and text.split()[0][1:] in _HOUSEKEEPING.split()
    return "" if is_housekeeping or _NOT_TYPED.match(text) else text


def sent_by_agents(text: str) -> list[tuple[str, str]]:
    """Each sender with its words. A notice, as that an agent is idle, is JSON and is left out."""
    found = _AGENTS_MESSAGE.findall(text) if re.match(_SENT_BY_AGENT, text) else []
    return [(sender, words) for _, sender, words in found if not words.lstrip().startswith("{")]


def plan_in(prompt: str) -> tuple[str, str]:
    """The plan that opens a session once the user has approved it, and what they typed in doing so."""
    if not prompt.startswith(_PLAN_OPENING):
        return "", ""
    plan, _, closing = prompt.removeprefix(_PLAN_OPENING).partition(_PLAN_CLOSING)
    return plan.strip(), closing.partition(_PLAN_FEEDBACK)[2]


def gist_of_summary(text: str) -> str:
    """A compaction summary is pages long. These are its parts on the task, and on what was still to do."""
    text = _AROUND_SUMMARY.sub("", text)
    summary = text.partition("Summary:")[2] or text
    parts = re.split(r"(?m)^(?:#+ )?\d+\. ", summary)
    gist = [part for part in parts if part.lstrip("*").startswith(("Primary Request", "Pending Tasks"))]
    return "\n".join(gist) or summary


def tag(text: str, name: str) -> str:
    """What stands between `<name>` and `</name>`."""
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0].strip()
