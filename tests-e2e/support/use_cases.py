"""The use cases, called in this process. What they return goes into the test's snapshot, if it has one."""

import re
from pathlib import Path
from typing import NamedTuple

from samples import SNAPSHOT
from session_handoff_clients.registry import CLIENTS
from session_handoff_schema import CheckpointArguments, ResumeArguments
from session_handoff_server import export as exporting
from session_handoff_server import hook
from session_handoff_server import resume as resuming
from session_handoff_server import save as saving
from session_handoff_server import threads as listing
from session_handoff_server.caller import Caller
from session_handoff_store.config import load_config
from snapshots import record


def save(folder, *, config=None, client="codex", session_id=None, **fields):
    arguments = CheckpointArguments.parse(SNAPSHOT | fields)
    saved = saving.save(config or load_config(), arguments, Caller(client, folder, session_id))
    title = f"save {saved.checkpoint_id[-6:]}" + (f" to `{saved.thread}`" if saved.thread else "")
    # Nearly every scene begins with that warning.
    warnings = [each for each in saved.warnings if not each.startswith("Created the data folder")]
    record(title, carried=saved.carried, warnings=warnings)
    return saved


def resume(folder, *, config=None, session_id=None, call_id=None, **arguments):
    caller = Caller("claude-code", folder, session_id, call_id)
    result = resuming.resume(config or load_config(), ResumeArguments.parse(arguments), caller)
    facts = result.model_dump(include={"thread", "has_unsaved_work", "truncated_fields", "warnings"})
    record(_title("resume", arguments), result.briefing, found=(result.checkpoint_id or "")[-6:], **facts)
    return result


def threads(folder, *, closed_too=False):
    listed, warnings = listing.threads(
        load_config(), ResumeArguments.parse({}), Caller("cli", folder), closed_too=closed_too
    )
    rows = (f"{each.entry.model_dump_json(exclude_defaults=True)} {each.next_step}" for each in listed)
    record("threads", "\n".join(rows), warnings=warnings)
    return listed


def close(folder, **arguments):
    closed = listing.close(load_config(), ResumeArguments.parse(arguments), Caller("cli", folder))
    record(_title("close", arguments), **closed._asdict())
    return closed


def export(folder, **arguments):
    page, warnings = exporting.export(load_config(), ResumeArguments.parse(arguments), Caller("cli", folder))
    record(_title("export", arguments), page, warnings=warnings)
    return page


def _title(use_case, arguments):
    return " ".join([use_case, *(f"{name}={value}" for name, value in arguments.items())])


def save_in(session, **fields):
    """A save by a session's agent, which ends its turn. Only the transcript tells whose it is."""
    saved = save(session.cwd, client=session.client, **fields)
    session.save(saved.checkpoint_id).answer("Saved.")
    return saved


class Heard(NamedTuple):
    """What a hook gave the model, and what it showed the user."""

    context: str
    screen: str

    @property
    def lead(self):
        return self.context.partition("\n\n## Other threads")[0]

    @property
    def listed(self):
        return section(self.context, "Other threads").splitlines()


def hook_input(event, session, **fields):
    about = {"cwd": str(session.cwd), "session_id": session.id, "transcript_path": str(session.path)}
    return {"hook_event_name": event} | about | fields


def hear(session, source="startup", **fields):
    """The hook's answer to a session's start, or to a "prompt" or a "stop", in whichever dialect."""
    answer = hook.answer(session.hook_input(source) | fields, CLIENTS[session.client]) or {}
    answer |= answer.get("hookSpecificOutput", {})
    screen = answer.get("systemMessage") or answer.get("for_user", "")
    assert "the hook failed" not in screen
    heard = Heard(
        answer.get("additionalContext") or answer.get("reason") or answer.get("for_model", ""), screen
    )
    record(f"{source} hook of {session.client} {session.id[-6:]}", heard.context, screen=screen)
    return heard


def hear_briefing(session, source):
    """After a clear, Gemini CLI is briefed only with the first prompt."""
    heard = hear(session, source)
    return hear(session, "prompt") if (session.client, source) == ("gemini-cli", "clear") else heard


def section(briefing, title):
    """The text under the first heading that starts with the title."""
    return briefing.partition(f"\n## {title}")[2].partition("\n")[2].partition("\n\n## ")[0]


def unsaved(folder, **arguments):
    """What the briefing says of the first session that it tells in full."""
    return section(resume(folder, **arguments).briefing, "Unsaved work")


def told(folder, **arguments):
    """The lines of that session, without labels, bullets, its path, and the steps that repeat a list."""
    lines = unsaved(folder, **arguments).split("\n")
    facts = (
        line
        for line in lines
        if not re.fullmatch(r"\w.*:|Transcript: .*|Cut to fit.*|- (Changed|User): .*|", line)
    )
    return [line.removeprefix("- ").strip() for line in facts]


def backdate(saved, created_at):
    path = Path(saved.path)
    lines = path.read_text("utf-8").split("\n")
    lines = [f"created_at: {created_at.isoformat()}" if x.startswith("created_at:") else x for x in lines]
    path.write_text("\n".join(lines), "utf-8")
