"""The tools as a model sees them. After a change, `nox -s generate` renews the static opening."""

from collections.abc import Callable
from typing import Any, NamedTuple

from session_handoff_schema import (
    CheckpointArguments,
    CheckpointResult,
    HistoryArguments,
    HistoryResult,
    ResumeArguments,
    ResumeResult,
)

from ..history import history
from ..resume import resume
from ..save import save

# Some clients show only the first line, cut at 250 characters.
INSTRUCTIONS = """\
Handoff between sessions: memory_checkpoint saves the work's state, memory_resume returns a briefing on it, \
memory_history searches earlier checkpoints and sessions.
Save before a clear or a switch of tool or machine, and at a milestone. \
Resume when asked to continue and no briefing is in context.
In code mode, print only `structuredContent.briefing` of a resume."""


class Tool(NamedTuple):
    """A tool, and the use case behind it."""

    description: str
    arguments: type[CheckpointArguments | ResumeArguments | HistoryArguments]
    result: type[CheckpointResult | ResumeResult | HistoryResult]
    run: Callable[..., CheckpointResult | ResumeResult | HistoryResult]
    read_only: bool
    load_up_front: bool = False
    """Whether a client that hides tools until they are searched for should show this one."""

    def input_schema(self) -> dict[str, Any]:
        """The arguments' schema without what costs tokens and tells a model nothing."""
        schema = self.arguments.model_json_schema()
        properties = {name: _essentials(field) for name, field in schema["properties"].items()}
        # A finished task needs no next step, and a client may refuse a call that lacks a required field.
        names = [name for name in schema.get("required", ()) if name != "next_step"]
        required = {"required": names} if names else {}
        return {"type": "object", "properties": properties, **required, "additionalProperties": False}


def _essentials(field: dict[str, Any]) -> dict[str, Any]:
    # An optional field is "its type, or null". A model needs only the type.
    its_type = field.get("anyOf", [{}])[0]
    merged = field | its_type
    return {key: merged[key] for key in ("type", "items", "enum", "description") if key in merged}


TOOLS = {
    "memory_checkpoint": Tool(
        "Save the state of the work for the next session: before a clear or a switch of tool or machine, and "
        "at a milestone. Write for a reader who knows nothing of this conversation. Name the task in "
        "`thread`. Send every constraint, dead end and note that holds, unless a briefing or a result gave "
        "you this thread's name: then only new ones. Nothing else is carried, so send all else that still "
        "matters. Record only checks that were run. Leave secrets out. "
        "Branch, commit and uncommitted files are recorded for you.",
        CheckpointArguments,
        CheckpointResult,
        save,
        read_only=False,
        load_up_front=True,
    ),
    "memory_resume": Tool(
        "Get a briefing on where the work stood: the latest checkpoint, what changed in the repository "
        "since, work that no one saved, and a list of other threads. Call it when asked to continue and no "
        "briefing on that task is in context. It usually needs no arguments.",
        ResumeArguments,
        ResumeResult,
        resume,
        read_only=True,
        load_up_front=True,
    ),
    "memory_history": Tool(
        "Search or list this project's checkpoints and what was said in its past sessions, in any client. "
        "To open one, pass memory_resume its checkpoint_id, or its handle as `thread`.",
        HistoryArguments,
        HistoryResult,
        history,
        read_only=True,
    ),
}
