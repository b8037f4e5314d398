"""Measures the installed product beside the reference memory server. See docs/performance.md."""

import itertools
import json
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from sandbox import SCRIPT, Sandbox, claude_record, claude_tool, sandbox
from session_handoff_schema import dump_checkpoint, new_checkpoint_id, parse_checkpoint

ROUNDS = 11
WARM_CALLS = 3
SIZES = (10, 1000, 10_000)
THREADS = 200
OLDEST_THREAD = "task-000"
BUSY = "The hook with 200 MB and 5,000 transcripts"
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
PEAK_OF_CHILD = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""

Samples = defaultdict[str, list[float]]


@contextmanager
def timed(samples: Samples, name: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    samples[name].append((time.perf_counter() - started) * 1000)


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
        self.tools = self._request("tools/list")["tools"]

    def call(self, tool: str, **arguments: object) -> Any:
        result = self._request("tools/call", name=tool, arguments=arguments)
        if result.get("isError"):
            sys.exit(f"{tool} failed: {result}")
        return result["structuredContent"]

    def close(self) -> float:
        """End the server, and return its peak memory in MB."""
        status = Path(f"/proc/{self.process.pid}/status").read_text(encoding="ascii")
        self.process.communicate()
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


def entity(name: str) -> dict[str, object]:
    return {"name": name, "entityType": "state", "observations": OBSERVATIONS}


def expect(part: str, output: str) -> None:
    if part not in output:
        sys.exit(f"Expected {part!r} in {output[:500]!r}")


def peak_memory(box: Sandbox, *arguments: str, stdin: object) -> float:
    """A command's peak in MB. A child inherits its parent's peak, so a bare Python starts it for us."""
    command = [sys.executable, "-S", "-c", PEAK_OF_CHILD, SCRIPT, *arguments]
    kilobytes = subprocess.check_output(
        command, input=json.dumps(stdin).encode(), cwd=box.project, env=box.env
    )
    return int(kilobytes) * 1024 / 1e6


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


def measure_server(
    samples: Samples, side: str, box: Sandbox, kind: type[Ours | Peer], command: list[str]
) -> None:
    with timed(samples, f"{side} first resume"):
        with timed(samples, f"{side} spawn"):
            server = kind(box, command)
        server.resume()
    server.save()
    for _ in range(WARM_CALLS):
        with timed(samples, f"{side} save"):
            server.save()
        with timed(samples, f"{side} resume"):
            server.resume()
    seen = [{key: tool[key] for key in ("name", "description", "inputSchema")} for tool in server.tools]
    samples[f"{side} tool bytes"].append(len(json.dumps(seen, separators=(",", ":")).encode()))
    samples[f"{side} memory"].append(server.close())


def add_transcripts(box: Sandbox) -> Path:
    """A 200 MB session of this project, and 5,000 newer ones of others, half from each client."""
    cwd, large = box.project, box.claude_transcript(box.project, "large")
    turn = claude_tool(cwd, "Edit", {"file_path": str(cwd / "export.py")}, "Updated. " * 200)
    turn += claude_tool(cwd, "Bash", {"command": "pytest"}, "test_export.py PASSED\n" * 200)
    with large.open("w", encoding="utf-8") as file:
        file.write(claude_record(cwd, "user", "Finish the export"))
        file.writelines(itertools.repeat(turn, 200_000_000 // len(turn)))
    rollouts = box.home / ".codex" / "sessions" / "2026" / "01" / "01"
    rollouts.mkdir(parents=True)
    for number in range(2500):
        other, session = box.home / f"other-{number % 50}", str(uuid.uuid4())
        other.mkdir(exist_ok=True)
        box.claude_transcript(other, session).write_bytes(
            (claude_record(other, "user", "Hello") * 100).encode()
        )
        meta = {"type": "session_meta", "payload": {"cwd": str(other), "base_instructions": "x" * 19_000}}
        (rollouts / f"rollout-{session}.jsonl").write_bytes(json.dumps(meta).encode())
    return large


def measure_hooks(samples: Samples, box: Sandbox, transcript: Path) -> None:
    start = {
        "hook_event_name": "SessionStart",
        "source": "startup",
        "session_id": "s",
        "cwd": str(box.project),
    }
    stop = start | {"hook_event_name": "Stop", "transcript_path": str(transcript)}
    busy, nowhere = box.env, str(box.home / "nowhere")
    for _ in range(ROUNDS):
        box.env = busy | {"CLAUDE_CONFIG_DIR": nowhere, "CODEX_HOME": nowhere}
        with timed(samples, "hook"):
            expect(STATE["next_step"], box.run("hook", stdin=start))
        samples["hook memory"].append(peak_memory(box, "hook", stdin=start))
        box.env = busy
        for name in ("first busy hook", "repeated busy hook"):
            with timed(samples, name):
                briefing = box.run("hook", stdin=start)
            for part in ("Finish the export", "Files edited: export.py", "a part of it was not read"):
                expect(part, briefing)
        remove_outlines(box)
        for name in ("first busy hook", "repeated busy hook"):
            samples[f"{name} memory"].append(peak_memory(box, "hook", stdin=start))
        remove_outlines(box)
        with timed(samples, "stop"):
            box.run("hook", stdin=stop)


def remove_outlines(box: Sandbox) -> None:
    """Make the next resume a first one. It fails if none was kept, since the repeated one would be too."""
    [outlines] = (box.home / ".session-handoff").glob("outlines-*")
    shutil.rmtree(outlines)


def measure_search(samples: Samples, box: Sandbox, folder: Path) -> None:
    server = Ours(box, [SCRIPT, "mcp"])
    server.resume()
    for _ in range(ROUNDS):
        with timed(samples, "search"):
            server.call("memory_history", query="kubernetes")
        with timed(samples, "read"):
            for name in os.listdir(folder):
                with open(os.path.join(folder, name), "rb") as file:
                    file.read()
    samples["memory"] = [max(server.close(), *samples["ours memory"])]


def measure_threads(samples: Samples, box: Sandbox) -> None:
    server = Ours(box, [SCRIPT, "mcp"])
    server.resume()
    for _ in range(ROUNDS):
        with timed(samples, "threads"):
            listing = json.loads(box.run("threads", "--json"))
        expect(OLDEST_THREAD, " ".join(str(each["thread"]) for each in listing["threads"]))
        # This fails if no index was kept, since every other resume would then be without one too.
        [index] = (box.home / ".session-handoff").glob("threads-*")
        shutil.rmtree(index)
        with timed(samples, "resume without index"):
            server.resume()
    server.close()


def measure_quiet_prompt(samples: Samples, box: Sandbox, transcript: Path) -> None:
    """The session's last turn ended after every save and every other session, so there is no news."""
    with transcript.open("a", encoding="utf-8") as file:
        file.write(claude_record(box.project, "assistant", [{"type": "text", "text": "Done."}]))
    prompt = {
        "hook_event_name": "UserPromptSubmit",
        "session_id": transcript.stem,
        "cwd": str(box.project),
        "transcript_path": str(transcript),
    }
    for _ in range(ROUNDS):
        with timed(samples, "prompt"):
            output = box.run("hook", stdin=prompt)
        if output:
            sys.exit(f"Expected the prompt hook to say nothing, but it said {output[:500]!r}")


def measure_commit(samples: Samples, box: Sandbox, data: Path) -> None:
    for command in (["init"], ["add", "--all"], ["-c", "gc.auto=0", "commit", "-m", "All"]):
        box.git(*command, folder=data)
    server = Ours(box, [SCRIPT, "mcp"])
    server.save()
    for _ in range(ROUNDS):
        with timed(samples, "commit"):
            expect("committed", server.call("memory_checkpoint", **STATE)["git_status"])
    server.close()


def measure(size: int, peer: str | None) -> dict[str, float]:
    print(f"Measuring at {size:,}...", file=sys.stderr)
    samples: Samples = defaultdict(list)
    with sandbox() as box:
        folder = fill(box, size)
        stored = set(os.listdir(folder))
        names = [*map(str, range(size)), "latest"] if peer else []
        graph = "\n".join(json.dumps({"type": "entity"} | entity(name)) for name in names).encode()
        for _ in range(ROUNDS):  # Taking turns spreads the machine's moods over both sides.
            measure_server(samples, "ours", box, Ours, [SCRIPT, "mcp"])
            for name in set(os.listdir(folder)) - stored:
                (folder / name).unlink()
            with timed(samples, "list"):
                os.listdir(folder)
            if peer:
                (box.home / "peer.jsonl").write_bytes(graph)
                measure_server(samples, "peer", box, Peer, ["node", peer])
        if size == SIZES[-1]:
            measure_search(samples, box, folder)
            measure_threads(samples, box)
            transcript = add_transcripts(box)
            measure_hooks(samples, box, transcript)
            measure_quiet_prompt(samples, box, transcript)
            measure_commit(samples, box, folder.parents[2])
    return {name: statistics.median(values) for name, values in samples.items()}


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |")


def report(by_size: dict[int, dict[str, float]], huge: dict[str, float]) -> None:
    m = by_size[SIZES[-1]]
    growth = huge["list"] / m["list"]
    ratios = [
        ("Spawn to `tools/list`", m["ours spawn"], "the peer's", m["peer spawn"], 0.4),
        ("Warm save", m["ours save"], "the peer's", m["peer save"], 0.5),
        ("Warm resume", m["ours resume"], "the peer's", m["peer resume"], 0.5),
        ("`SessionStart` hook", m["hook"], "the peer's spawn and first resume", m["peer first resume"], 1),
        (f"{BUSY}, first", m["first busy hook"], "the hook without", m["hook"], 1.5),
        (f"{BUSY}, repeated", m["repeated busy hook"], "the hook without", m["hook"], 1.5),
        ("`Stop` hook with nothing to do", m["stop"], "the peer's spawn", m["peer spawn"], 0.3),
        ("Prompt hook with nothing to say", m["prompt"], "the peer's spawn", m["peer spawn"], 0.3),
        ("Search that matches nothing", m["search"], "reading every file", m["read"], 6),
        ("Warm save at 100,000", huge["ours save"], "at 10,000", m["ours save"], growth),
        ("Warm resume at 100,000", huge["ours resume"], "at 10,000", m["ours resume"], growth),
    ]
    row("Measure (at 10,000 unless it says)", "Ours", "Compared with", "Ratio", "Target", "Result")
    row(*["---"] * 6)
    for name, ours, what, theirs, target in ratios:
        verdict = "met" if ours / theirs <= target else "MISSED"
        row(
            name,
            f"{ours:.0f} ms",
            f"{what}, {theirs:.0f} ms",
            f"{ours / theirs:.2f}",
            f"{target:.3g}",
            verdict,
        )
    for name, ours, theirs, unit, limit in (
        ("Server's peak memory", m["memory"], m["peer memory"], "MB", 100),
        ("Tool names, descriptions, inputs", m["ours tool bytes"], m["peer tool bytes"], "bytes", 4500),
    ):
        verdict = "met" if ours < limit else "MISSED"
        row(name, f"{ours:.0f} {unit}", f"the peer's, {theirs:.0f} {unit}", "", f"{limit} {unit}", verdict)
    for which in ("first", "repeated"):
        ours, without = m[f"{which} busy hook memory"], m["hook memory"]
        cells = (f"{ours:.0f} MB", f"the hook without, {without:.0f} MB", f"{ours / without:.2f}", "")
        row(f"{BUSY}, {which}: peak memory", *cells, "")
    for name, key in (
        ("Save with a Git commit", "commit"),
        (f"`threads --json`, with {THREADS} open", "threads"),
        ("Warm resume with the index deleted", "resume without index"),
    ):
        row(name, f"{m[key]:.0f} ms", "", "", "", "")
    labels = {"spawn": "Spawn to `tools/list`", "first resume": "Spawn to the first resume's answer"}
    for key, size in itertools.product(("spawn", "first resume", "save", "resume"), SIZES):
        if size != SIZES[-1] or key == "first resume":
            ours, theirs = by_size[size][f"ours {key}"], by_size[size][f"peer {key}"]
            cells = (f"{ours:.0f} ms", f"the peer's, {theirs:.0f} ms", f"{ours / theirs:.2f}", "")
            row(f"{labels.get(key, f'Warm {key}')}, at {size:,}", *cells, "slower" if ours > theirs else "")
    print(f"\nListing the folder: {m['list']:.1f} ms at 10,000 and {huge['list']:.0f} ms at 100,000.")
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores.")


if __name__ == "__main__":
    report({size: measure(size, sys.argv[1]) for size in SIZES}, measure(100_000, None))
