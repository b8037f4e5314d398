"""The checkpoints and transcripts that the benchmark runs on. All are synthetic."""

import itertools
import json
import uuid
from datetime import timedelta
from pathlib import Path

from bench_servers import STATE, entity
from sandbox import Sandbox, claude_record, claude_tool
from session_handoff_schema import Workspace, dump_checkpoint, new_checkpoint_id, parse_checkpoint

THREADS = 200
OLDEST_THREAD = "task-000"


def fill(box: Sandbox, size: int) -> Path:
    """Give our store `size` checkpoints, a second apart, and return their folder.

    Each thread's saves follow one another, so the oldest thread lies behind nearly all the files.
    """
    box.run("init", "--non-interactive")
    path = Path(json.loads(box.run("checkpoint", "--json", stdin=STATE))["path"])
    sample = parse_checkpoint(path.read_bytes())
    path.unlink()
    newest_of: dict[str, list[str]] = {}
    for number in range(size):
        thread = f"task-{number * min(THREADS, size) // size:03}"
        moment = sample.created_at - timedelta(seconds=size - number)
        name = new_checkpoint_id(moment, workspace=sample.workspace)
        fields = {"id": name, "created_at": moment, "thread": thread, "parents": newest_of.get(thread, [])}
        path.with_stem(name).write_bytes(dump_checkpoint(sample.model_copy(update=fields)).encode())
        newest_of[thread] = [name]
    return path.parent


def fill_peer(box: Sandbox, size: int) -> None:
    entities = (json.dumps({"type": "entity"} | entity(name)) for name in (*map(str, range(size)), "latest"))
    (box.home / "peer.jsonl").write_text("\n".join(entities), encoding="utf-8")


def add_projects(folder: Path, projects: int, saves: int) -> None:
    """Other repositories' projects, beside the one that has this folder of checkpoints."""
    sample = parse_checkpoint(next(folder.iterdir()).read_bytes())
    for number, save in itertools.product(range(projects), range(saves)):
        workspace = Workspace(repository=uuid.uuid4().hex[:16], worktree=uuid.uuid4().hex[:16])
        name = new_checkpoint_id(sample.created_at - timedelta(days=1, seconds=save), workspace=workspace)
        fields = {"id": name, "project_id": f"other-{number}", "workspace": workspace}
        path = folder.parents[1] / f"other-{number}" / "checkpoints" / f"{name}.yaml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(dump_checkpoint(sample.model_copy(update=fields)).encode())


def add_session(box: Sandbox, name: str, size: int) -> Path:
    """One request, then edits and test runs that nobody saved, each with 2 to 4 kB of output."""
    cwd, path = box.project, box.claude_transcript(box.project, name)
    with path.open("w", encoding="utf-8") as file:
        file.write(claude_record(cwd, "user", "Finish the export"))
        while file.tell() < size:
            file.write(claude_tool(cwd, "Edit", {"file_path": str(cwd / "export.py")}, "Updated. " * 200))
            file.write(claude_tool(cwd, "Bash", {"command": "pytest"}, "test_export.py PASSED\n" * 200))
        file.write(claude_record(cwd, "assistant", [{"type": "text", "text": "The export works."}]))
    return path


def add_unrelated_sessions(box: Sandbox, count: int) -> None:
    """Sessions in other folders, half from Claude Code and half from Codex."""
    rollouts = box.home / ".codex" / "sessions" / "2026" / "01" / "01"
    rollouts.mkdir(parents=True)
    for number in range(count // 2):
        other, session = box.home / f"other-{number % 50}", str(uuid.uuid4())
        other.mkdir(exist_ok=True)
        box.claude_transcript(other, session).write_bytes(
            (claude_record(other, "user", "Hello") * 100).encode()
        )
        meta = {"type": "session_meta", "payload": {"cwd": str(other), "base_instructions": "x" * 19_000}}
        (rollouts / f"rollout-{session}.jsonl").write_bytes(json.dumps(meta).encode())
