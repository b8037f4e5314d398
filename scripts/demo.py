"""A thread from its first save, through a usage limit and a switch, to `done`. It checks what it shows."""

import json
import sys
from pathlib import Path
from typing import Any

import anyio
import yaml
from mcp import Client, StdioServerParameters, types

from sandbox import SCRIPT, Sandbox, claude_record, claude_tool, sandbox

SNAPSHOT = yaml.safe_load((Path(__file__).parents[1] / "examples" / "snapshot.yaml").read_bytes())
THREAD = SNAPSHOT["thread"]
NOTHING = "(The hook says nothing.)"
PYTEST_OUTPUT = """\
>       assert client.get("/export", user=clerk).status == 403
E       assert 200 == 403
=========================== short test summary info ============================
FAILED tests/test_views.py::test_clerks_cannot_export
1 failed, 7 passed in 0.41s
"""
DIAGNOSIS = "The button is hidden from clerks, but /export itself checks no role. I will guard it next."


def connect(box: Sandbox, name: str) -> Client:
    server = StdioServerParameters(command=SCRIPT, args=["mcp"], cwd=box.project, env=box.env)
    return Client(server, client_info=types.Implementation(name=name, version="demo"))


async def call(client: Client, tool: str, arguments: dict[str, Any]) -> Any:
    result = await client.call_tool(tool, arguments)
    if result.is_error:
        sys.exit(f"{tool} failed: {result.content}")
    return result.structured_content


def show(story: str, text: str, *expected: str) -> None:
    print(f"\n=== {story} ===\n\n{text}")
    if missing := [part for part in expected if part not in text]:
        sys.exit(f"That lacks {missing}.")


async def resume(client: Client, story: str, *expected: str) -> None:
    show(story, (await call(client, "memory_resume", {}))["briefing"], *expected)


async def save(client: Client, **fields: object) -> None:
    await call(client, "memory_checkpoint", {"thread": THREAD, "objective": SNAPSHOT["objective"]} | fields)


def hook(box: Sandbox, event: str, session: str, **fields: str) -> str:
    """What the hook tells the model of a Claude Code session."""
    transcript = box.claude_transcript(box.project, session)
    where = {"session_id": session, "cwd": str(box.project), "transcript_path": str(transcript)}
    output = box.run("hook", stdin={"hook_event_name": event} | where | fields)
    return str(json.loads(output)["hookSpecificOutput"]["additionalContext"]) if output else NOTHING


def hit_a_usage_limit(box: Sandbox) -> None:
    """Leave what Claude Code leaves when it is cut off: an edit, a transcript, and no checkpoint."""
    cwd = box.project
    lines = [
        claude_record(cwd, "user", "Add the download button, for admins only"),
        claude_record(cwd, "user", "Never touch the login code, another team owns it"),
        claude_tool(cwd, "Edit", {"file_path": str(box.edit("src/views.py"))}, "Updated."),
        claude_tool(cwd, "Bash", {"command": "pytest tests/test_views.py | tail -5"}, PYTEST_OUTPUT),
        claude_record(cwd, "assistant", [{"type": "text", "text": DIAGNOSIS}]),
        claude_record(cwd, "assistant", [], isApiErrorMessage=True, error="rate_limit"),
    ]
    box.claude_transcript(cwd, "demo").write_text("".join(lines), encoding="utf-8")


async def begin(box: Sandbox, claude: Client, codex: Client) -> None:
    await save(claude, **SNAPSHOT, project_key="shop")
    await resume(codex, "Claude Code saved. Codex resumes", "by claude-code", SNAPSHOT["next_step"])

    box.commit("Export refunds as negative totals", "src/export.py")
    await save(
        codex,
        state_summary="The writer handles paid orders and refunds.",
        next_step="Add the download button.",
        validation=["pytest tests/test_export.py: 12 passed"],
    )
    story = "Codex worked, and saved without repeating the rules. Claude Code resumes"
    await resume(claude, story, "by codex", "12 passed", *SNAPSHOT["constraints"], *SNAPSHOT["dead_ends"])


async def switch_at_a_limit(box: Sandbox, codex: Client) -> None:
    hit_a_usage_limit(box)
    story = "Claude Code hit its usage limit, and saved nothing. The user types `session-handoff`"
    show(story, box.run(), THREAD, "Add the download button", "unsaved")
    plan = box.run("continue", "--in", "codex", "--dry-run")
    show(
        "`session-handoff continue --in codex --dry-run`", plan, "Would start Codex in ~", "Continue the task"
    )
    await resume(
        codex,
        "Codex is briefed",
        "cut off by a usage limit",
        "for admins only",
        "Files changed: src/views.py",
        "Never touch the login code",
        "(failed, going by its output): pytest tests/test_views.py",
        "test_clerks_cannot_export",
        "assert 200 == 403",
        DIAGNOSIS,
    )


async def finish(box: Sandbox, codex: Client) -> None:
    box.commit("Let only admins export", "src/views.py")
    state = "Admins can download the export, and clerks get a 403."
    await save(codex, state_summary=state, covers=["demo"], done=True)
    story = (
        "Codex finished, and saved with `covers` and `done`. The user types in the Claude Code window again"
    )
    show(story, hook(box, "UserPromptSubmit", "demo"), "the task is finished", "clerks get a 403")
    show(
        "A new session starts, and the thread is closed",
        hook(box, "SessionStart", "new", source="startup"),
        NOTHING,
    )


async def main(box: Sandbox) -> None:
    async with connect(box, "claude-code") as claude, connect(box, "codex-mcp-client") as codex:
        await begin(box, claude, codex)
        await switch_at_a_limit(box, codex)
        await finish(box, codex)


if __name__ == "__main__":
    with sandbox() as throwaway:
        anyio.run(main, throwaway)
    print("\nEvery briefing held what it should. The demo's data is removed.")
