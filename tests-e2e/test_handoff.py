"""The tools, through two independent clients and real server processes."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters, types

from product import LEGACY, MODERN, ROOT, SCRIPT, Wire
from repos import git, write
from samples import SNAPSHOT, checkpoint_files

PORTUGUESE = {
    "project_key": "meu-projeto",
    "objective": "Entregar a exportação.",
    "state_summary": "O contrato está pronto.",
    "completed": ["Contrato."],
    "decisions": [],
    "pending": ["Teste de integração."],
    "next_step": "Escrever o teste.",
    "validation": [],
    "files_touched": ["src/export.ts"],
}
both_modes = pytest.mark.parametrize("mode", ["auto", "legacy"])


def through_sdk(cwd, mode, *calls, **options):
    """The SDK's client also checks each result against the tool's output schema."""

    async def session():
        # The SDK passes on only a few variables, and a server without coverage's goes unmeasured.
        server = StdioServerParameters(command=SCRIPT, args=["mcp"], cwd=cwd, env=dict(os.environ))
        about = types.Implementation(name="claude-code", version="1")
        async with Client(server, mode=mode, client_info=about, **options) as client:
            return [await client.call_tool(*call) for call in calls]

    results = anyio.run(session)
    assert all(json.loads(result.content[0].text) == result.structured_content for result in results)
    return [result.structured_content for result in results]


@pytest.mark.parametrize(("mode", "version"), [("auto", LEGACY), ("legacy", MODERN)])
def test_another_client_resumes_all_that_one_saved(home, repo, mode, version):
    [saved] = through_sdk(repo, mode, ("memory_checkpoint", PORTUGUESE))
    assert Path(saved["path"]).parent == home / ".session-handoff/data/projects/meu-projeto/checkpoints"
    assert "Created the data folder" in saved["warnings"][0]
    with Wire(name="codex-mcp-client", version=version) as codex:
        resumed = codex.ok("memory_resume", {"project_key": "meu-projeto", "sync": "none"})
        assert (resumed["source_client"], resumed["truncated"]) == ("claude-code", False)
        for value in PORTUGUESE.values():
            assert all(text in resumed["briefing"] for text in ([value] if isinstance(value, str) else value))
        codex.ok("memory_checkpoint", PORTUGUESE | {"pending": []})
    latest, found, opened = through_sdk(
        repo,
        mode,
        ("memory_resume", {}),
        ("memory_history", {"query": "INTEGRACAO"}),
        ("memory_resume", {"checkpoint_id": saved["checkpoint_id"]}),
    )
    assert latest["source_client"] == "codex"
    [hit] = found["checkpoints"]
    assert hit["matches"] == ["pending: Teste de integração."]
    assert hit["checkpoint_id"] == opened["checkpoint_id"] == saved["checkpoint_id"]


@both_modes
def test_the_clients_root_names_the_project(repo, home, mode):
    spaced = repo.rename(repo.with_name("my shop é"))

    async def roots(_):
        return types.ListRootsResult(roots=[types.Root(uri=spaced.as_uri())])

    [saved] = through_sdk(home, mode, ("memory_checkpoint", SNAPSHOT), list_roots_callback=roots)
    assert saved["project_id"].startswith("my-shop-e-")
    assert len(checkpoint_files(home / ".session-handoff" / "data")) == 1


def test_a_client_that_cannot_list_its_roots_still_saves(repo):
    async def roots(_):
        return types.ErrorData(code=types.INTERNAL_ERROR, message="No.")

    [saved] = through_sdk(repo, "legacy", ("memory_checkpoint", SNAPSHOT), list_roots_callback=roots)
    assert saved["project_id"].startswith("shop-")


def test_codexs_call_metadata_names_the_project(repo):
    git(repo, "checkout", "-b", "tax")
    with Wire("/", name="codex-mcp-client") as codex:
        assert "`project_path`" in codex.error("memory_checkpoint", SNAPSHOT)
        meta = {"sessionId": "s1", "x-codex-turn-metadata": {"workspaces": {str(repo): {}}}}
        assert "session_id: s1" in Path(codex.ok("memory_checkpoint", SNAPSHOT, meta)["path"]).read_text()
        meta = {"codex/sandbox-state-meta": {"sandboxCwd": repo.as_uri()}}
        assert "on `tax`" in codex.ok("memory_resume", {}, meta)["briefing"]
        assert codex.ok("memory_resume", {"project_path": str(repo)}, {"x-codex-turn-metadata": 7})["found"]


def test_a_bad_call_has_no_effect_but_its_error(repo, home):
    server = Wire(repo)
    server.open()
    message = server.error("memory_checkpoint", SNAPSHOT | {"objective": "", "pendng": ["a"]})
    assert all(part in message for part in ("`objective`", "`pending`", "Nothing was saved"))
    assert "No checkpoint has the id" in server.error("memory_resume", {"checkpoint_id": "nope"})
    assert server.request("tools/call", {"name": "memory_forget"})["error"]["code"] == -32602
    assert not (home / ".session-handoff").exists()
    assert (server.close(), server.process.returncode) == (b"", 0)


def test_a_bad_config_ends_the_server_with_one_message_on_stderr(home):
    config = write(home / ".session-handoff" / "config.yaml", "sync_mod: pull")
    done = subprocess.run([SCRIPT, "mcp"], input="", capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == f"Error: {config}, line 1: unknown key 'sync_mod'. Did you mean `sync_mode`?\n"


def test_the_example_data_folder_resumes(tmp_path):
    data = shutil.copytree(ROOT / "examples" / "data", tmp_path / "data")
    with Wire(env={"SESSION_HANDOFF_DATA_REPO": str(data)}) as server:
        resumed = server.ok("memory_resume", {"project_key": "shop"})
    assert "## Dead ends\n- Streaming rows straight from the ORM" in resumed["briefing"]
    assert resumed["warnings"] == []
