"""Measures the installed product beside the reference memory server. See docs/performance.md."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench_data import OLDEST_THREAD, add_projects, add_session, add_unrelated_sessions, fill, fill_peer
from bench_report import report
from bench_servers import STATE, Ours, Peer, expect
from sandbox import SCRIPT, Sandbox, sandbox

ROUNDS = 11
WARM_CALLS = 3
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


def measure_servers(samples: Samples, box: Sandbox, folder: Path, peer: str, size: int) -> None:
    stored = set(os.listdir(folder))
    measure_server(samples, f"ours {size}", box, Ours, [SCRIPT, "mcp"])
    for name in set(os.listdir(folder)) - stored:
        (folder / name).unlink()
    fill_peer(box, size)
    measure_server(samples, f"peer {size}", box, Peer, ["node", peer])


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


def hook_input(box: Sandbox, event: str, transcript: Path | None = None) -> dict[str, str]:
    about = {"session_id": transcript.stem if transcript else "new", "transcript_path": str(transcript or "")}
    return {"hook_event_name": event, "source": "startup", "cwd": str(box.project)} | about


def measure_start(samples: Samples, name: str, box: Sandbox, *expected: str) -> None:
    with timed(samples, name):
        briefing = box.run("hook", stdin=hook_input(box, "SessionStart"))
    for part in (STATE["next_step"], *expected):
        expect(part, briefing)


def measure_start_with_sessions(samples: Samples, name: str, box: Sandbox) -> None:
    """First with no stored activity of any transcript, and then with those that the first run kept."""
    for run in ("first", "again"):
        measure_start(samples, f"{name} {run}", box, "Finish the export", "Files edited: export.py")
    [outlines] = (box.home / ".session-handoff").glob("outlines-*")
    shutil.rmtree(outlines)


def measure_quiet_hooks(samples: Samples, box: Sandbox, transcript: Path) -> None:
    """The transcript's last turn ended after every save and every other session, so there is no news."""
    with timed(samples, "bare Python"):
        subprocess.run([sys.executable, "-c", "pass"], env=box.env, check=True)
    for event in ("UserPromptSubmit", "Stop"):
        with timed(samples, event):
            output = box.run("hook", stdin=hook_input(box, event, transcript))
        if output:
            sys.exit(f"Expected the {event} hook to say nothing, but it said {output[:500]!r}")


def measure_targets(samples: Samples, box: Sandbox, folder: Path, peer: str) -> None:
    """Every round takes each figure once, which spreads the machine's moods over all of them."""
    sessions = [add_session(box, f"session-{number}", 3_000_000) for number in range(3)]
    for _ in range(ROUNDS):
        measure_start_with_sessions(samples, "three sessions", box)
        measure_quiet_hooks(samples, box, sessions[-1])
        with without_transcripts(box):
            measure_start(samples, "start", box)
            with timed(samples, "resume --json"):
                expect(STATE["next_step"], box.run("resume", "--json"))
            measure_servers(samples, box, folder, peer, 10_000)
    for session in sessions:
        session.unlink()


@contextmanager
def without_transcripts(box: Sandbox) -> Iterator[None]:
    before, nowhere = box.env, str(box.home / "nowhere")
    box.env = before | {"CLAUDE_CONFIG_DIR": nowhere, "CODEX_HOME": nowhere}
    yield
    box.env = before


def measure_large_store(samples: Samples, box: Sandbox) -> None:
    server = Ours(box, [SCRIPT, "mcp"])
    server.resume()
    for _ in range(ROUNDS):
        with timed(samples, "search"):
            server.call("memory_history", query="kubernetes")
        with timed(samples, "threads"):
            expect(OLDEST_THREAD, box.run("threads", "--json"))
        # This fails if no index was kept, since every other resume would then be without one too.
        [index] = (box.home / ".session-handoff").glob("threads-*")
        shutil.rmtree(index)
        with timed(samples, "resume without index"):
            server.resume()
    samples["memory"] = [max(server.close(), *samples["ours 10000 memory"])]


def measure_huge_transcripts(samples: Samples, box: Sandbox) -> None:
    add_session(box, "huge", 200_000_000)
    add_unrelated_sessions(box, 5000)
    for _ in range(ROUNDS):
        measure_start_with_sessions(samples, "huge", box)
    # A child inherits its parent's peak, so a bare Python starts the hook for us.
    command = [sys.executable, "-S", "-c", PEAK_OF_CHILD, SCRIPT, "hook"]
    stdin = json.dumps(hook_input(box, "SessionStart")).encode()
    kilobytes = subprocess.check_output(command, input=stdin, cwd=box.project, env=box.env)
    samples["huge memory"] = [int(kilobytes) * 1024 / 1e6]


def measure_many_projects(samples: Samples) -> None:
    with sandbox() as box:
        add_projects(fill(box, 33), projects=299, saves=33)
        server = Ours(box, [SCRIPT, "mcp"])
        server.resume()
        for _ in range(ROUNDS):
            with timed(samples, "300 projects"):
                server.resume()
        server.close()


def measure_sync(samples: Samples) -> None:
    """The remote is a bare repository on this disk, so no network is timed."""
    with sandbox() as box:
        remote = box.home / "handoff.git"
        box.git("init", "--bare", str(remote))
        box.run("connect", str(remote))
        server = Ours(box, [SCRIPT, "mcp"])
        server.save()
        for _ in range(ROUNDS):
            with timed(samples, "pushed save"):
                expect("pushed", server.call("memory_checkpoint", **STATE)["git_status"])
            measure_start(samples, "start with a pull", box)
            with timed(samples, "end"):
                box.run("hook", stdin=hook_input(box, "SessionEnd"))
        server.close()
        box.run("connect", str(remote), "--carry-work")
        for _ in range(ROUNDS):
            before = box.git("for-each-ref", folder=remote)
            box.edit("export.py")
            with timed(samples, "end with a send"):
                box.run("hook", stdin=hook_input(box, "SessionEnd"))
            wait_for_send(box, remote, before)


def wait_for_send(box: Sandbox, remote: Path, refs_before: str) -> None:
    for _ in range(60):
        has_arrived = box.git("for-each-ref", folder=remote) != refs_before
        time.sleep(0.5)  # Also after the push, so that the sender has ended before the next round.
        if has_arrived:
            return
    sys.exit("The hook sent no parcel.")


def main(peer: str) -> None:
    samples: Samples = defaultdict(list)
    with sandbox() as box:
        measure_targets(samples, box, fill(box, 10_000), peer)
        measure_large_store(samples, box)
        measure_huge_transcripts(samples, box)
    with sandbox() as box:
        folder = fill(box, 10)
        for _ in range(ROUNDS):
            measure_servers(samples, box, folder, peer, 10)
    measure_many_projects(samples)
    measure_sync(samples)
    report({name: statistics.median(values) for name, values in samples.items()})


if __name__ == "__main__":
    main(sys.argv[1])
