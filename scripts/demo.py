"""A handoff between two MCP clients, and then a usage limit. It checks everything that it shows."""

import sys
from pathlib import Path
from typing import Any

import anyio
import yaml
from mcp import Client, StdioServerParameters, types

from sandbox import SCRIPT, Sandbox, claude_record, claude_tool, sandbox

SNAPSHOT = yaml.safe_load((Path(__file__).parents[1] / "examples" / "snapshot.yaml").read_bytes())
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


async def resume(client: Client, story: str, *expected: str) -> None:
    briefing = (await call(client, "memory_resume", {}))["briefing"]
    print(f"\n=== {story} ===\n\n{briefing}")
    if missing := [text for text in expected if text not in briefing]:
        sys.exit(f"The briefing lacks {missing}.")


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


async def main(box: Sandbox) -> None:
    async with connect(box, "claude-code") as claude, connect(box, "codex-mcp-client") as codex:
        await call(claude, "memory_checkpoint", SNAPSHOT | {"project_key": "shop"})
        await resume(codex, "Claude Code saved. Codex resumes", "by claude-code", SNAPSHOT["next_step"])

        box.commit("Export refunds as negative totals", "src/export.py")
        update = {
            "objective": SNAPSHOT["objective"],
            "state_summary": "The writer handles paid orders and refunds.",
            "next_step": "Add the download button.",
            "constraints": SNAPSHOT["constraints"],
            "dead_ends": SNAPSHOT["dead_ends"],
            "validation": ["pytest tests/test_export.py: 12 passed"],
        }
        await call(codex, "memory_checkpoint", update)
        await resume(
            claude, "Codex worked and saved. Claude Code resumes", "by codex", "12 passed", "unchanged"
        )

        hit_a_usage_limit(box)
        await resume(
            codex,
            "Claude Code hit its usage limit, and saved nothing. Codex resumes",
            "cut off by a usage limit",
            "for admins only",
            "Files changed: src/views.py",
            "Never touch the login code",
            "(failed, going by its output): pytest tests/test_views.py",
            "test_clerks_cannot_export",
            "assert 200 == 403",
            DIAGNOSIS,
        )


if __name__ == "__main__":
    with sandbox() as throwaway:
        anyio.run(main, throwaway)
    print("\nEvery briefing held what it should. The demo's data is removed.")
