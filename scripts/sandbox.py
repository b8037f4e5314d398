"""A throwaway home with a Git project in it, for the demo and the benchmark."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

SCRIPT = shutil.which("session-handoff", path=Path(sys.executable).parent) or "session-handoff"


class Sandbox:
    """Nothing started with `env` can see the user's own settings or transcripts."""

    def __init__(self, home: Path) -> None:
        self.home, self.project = home, home / "shop"
        kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        self.env = kept | {"HOME": str(home), "USERPROFILE": str(home), "GIT_CONFIG_NOSYSTEM": "1"}
        self.project.mkdir()
        self.git("init", "-b", "csv-export")
        self.commit("Start the shop", "README.md")

    def git(self, *arguments: str, folder: Path | None = None, at: float = 0) -> str:
        command = ["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com", *arguments]
        where = folder or self.project
        env = self.env | ({"GIT_COMMITTER_DATE": f"{at:.0f} +0000"} if at else {})
        return subprocess.run(command, cwd=where, env=env, check=True, capture_output=True, text=True).stdout

    def run(self, *arguments: str, stdin: object = None) -> str:
        """What the product's command prints, given `stdin` as JSON."""
        command, text = [SCRIPT, *arguments], json.dumps(stdin)
        return subprocess.check_output(command, input=text, cwd=self.project, env=self.env, encoding="utf-8")

    def edit(self, name: str) -> Path:
        path = self.project / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"# Edited at {datetime.now(UTC)}\n", encoding="utf-8")
        return path

    def commit(self, subject: str, name: str) -> None:
        self.edit(name)
        self.git("add", "--all")
        self.git("commit", "-m", subject)

    def claude_transcript(self, cwd: Path, session: str) -> Path:
        folder = self.home / ".claude" / "projects" / re.sub("[^A-Za-z0-9]", "-", str(cwd))
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{session}.jsonl"


@contextmanager
def sandbox() -> Iterator[Sandbox]:
    with tempfile.TemporaryDirectory(prefix="session-handoff-") as folder:
        yield Sandbox(Path(folder).resolve())


def claude_record(cwd: Path, kind: str, content: object, **fields: object) -> str:
    """One line in the shape of Claude Code's transcripts."""
    message = {"content": content, "usage": {"input_tokens": 50_000}}
    record = {"type": kind, "message": message, "timestamp": datetime.now(UTC).isoformat(), "cwd": str(cwd)}
    return json.dumps(record | fields, separators=(",", ":")) + "\n"


def claude_tool(cwd: Path, name: str, arguments: dict[str, str], result: str) -> str:
    """A tool call and its result."""
    call_id = f"toolu_{uuid.uuid4().hex}"
    call = {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
    answer = {"type": "tool_result", "tool_use_id": call_id, "content": result, "is_error": False}
    return claude_record(cwd, "assistant", [call]) + claude_record(cwd, "user", [answer])
