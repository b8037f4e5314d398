"""Our server and the reference memory server, behind the same bare client, with the same state to store."""

import itertools
import json
import re
import subprocess
import sys
import uuid
from datetime import timedelta
from pathlib import Path
from typing import Any

from sandbox import Sandbox
from session_handoff_schema import dump_checkpoint, new_checkpoint_id, parse_checkpoint

THREADS = 200
LISTS = ("constraints", "pending", "dead_ends", "decisions", "validation", "completed", "files_touched")
STATE: dict[str, Any] = {
    "objective": "Add a CSV export of orders that finance can open in their spreadsheet.",
    "state_summary": "The writer works for paid orders. Refunds still have a positive total. " * 4,
    "next_step": "Make test_refund_total pass in tests/test_export.py.",
} | {
    name: [f"Note {n} on {name}, as long as the line that an agent would really write." for n in range(3)]
    for name in LISTS
}
OBSERVATIONS = [f"{name}: {text}" for name, v in STATE.items() for text in ([v] if isinstance(v, str) else v)]


class Server:
    """A bare stdio client, so that no client library's time is counted. Both sides get the same one."""

    def __init__(self, box: Sandbox, command: list[str]) -> None:
        env = box.env | {"MEMORY_FILE_PATH": str(box.home / "peer.jsonl")}
        pipe = subprocess.PIPE
        self.process: Any = subprocess.Popen(
            command, cwd=box.project, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )
        self._ids = itertools.count()
        about = {"name": "bench", "version": "1"}
        self._request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=about)
        self._send(method="notifications/initialized")
        self._request("tools/list")

    def call(self, tool: str, **arguments: object) -> Any:
        result = self._request("tools/call", name=tool, arguments=arguments)
        if result.get("isError"):
            sys.exit(f"{tool} failed: {result}")
        return result["structuredContent"]

    def close(self) -> None:
        self.process.communicate()

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text(encoding="ascii")
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6

    def _send(self, **message: object) -> None:
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        self.process.stdin.flush()

    def _request(self, method: str, **params: object) -> Any:
        self._send(id=next(self._ids), method=method, params=params)
        return json.loads(self.process.stdout.readline())["result"]


class Ours(Server):
    def resume(self) -> None:
        expect(STATE["next_step"], self.call("memory_resume")["briefing"])

    def save(self) -> None:
        self.call("memory_checkpoint", **STATE)


class Peer(Server):
    def resume(self) -> None:
        expect(STATE["next_step"], json.dumps(self.call("open_nodes", names=["latest"])))

    def save(self) -> None:
        self.call("delete_entities", entityNames=["latest"])
        self.call("create_entities", entities=[entity(str(uuid.uuid4())), entity("latest")])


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


def entity(name: str) -> dict[str, object]:
    return {"name": name, "entityType": "state", "observations": OBSERVATIONS}


def expect(part: str, output: str) -> None:
    if part not in output:
        sys.exit(f"Expected {part!r} in {output[:500]!r}")
