"""Measures the installed product, and prints the table of docs/performance.md."""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from shutil import rmtree
from typing import NamedTuple

from bench_servers import STATE, Ours, Peer, expect, fill, fill_peer
from bench_sessions import REQUEST, add_history, add_unrelated
from sandbox import SCRIPT, Sandbox, sandbox

MB = 1_000_000
WARM_CALLS = 3
# A child inherits its parent's peak memory, so a bare Python starts each command for us.
LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - started, usage.ru_maxrss)
sys.exit(bool(status))
"""


class Row(NamedTuple):
    title: str
    ours: str
    other_title: str
    other: str
    """`ours` and `other` name the samples to compare."""
    target: float | None = None


class Bench:
    """Every round takes each figure once, so that a slow minute falls on all of them."""

    def __init__(self, peer: str, scale: int, rounds: int) -> None:
        self.peer, self.scale, self.rounds = peer, scale, range(rounds)
        self.seconds: defaultdict[str, list[float]] = defaultdict(list)
        self.megabytes: defaultdict[str, float] = defaultdict(float)

    @contextmanager
    def timed(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[name].append(time.perf_counter() - started)

    def run(self, name: str, box: Sandbox, *command: str, stdin: object = None) -> str:
        """Time a whole process, and return what it printed."""
        launcher, text = [sys.executable, "-S", "-c", LAUNCHER, *command], json.dumps(stdin)
        printed = subprocess.check_output(
            launcher, input=text, cwd=box.project, env=box.env, encoding="utf-8"
        )
        output, _, figures = printed.rstrip().rpartition("\n")
        seconds, kilobytes = map(float, figures.split())
        self.seconds[name].append(seconds)
        self.megabytes[name] = max(self.megabytes[name], kilobytes * 1024 / MB)
        return output

    def hook(self, name: str, box: Sandbox, event: str, session: str = "new") -> str:
        about = {"session_id": session, "transcript_path": str(box.claude_transcript(box.project, session))}
        payload = {"hook_event_name": event, "source": "startup", "cwd": str(box.project)} | about
        return self.run(name, box, SCRIPT, "hook", "--client", "claude-code", stdin=payload)

    def start(self, name: str, box: Sandbox, *, at_first_sight: bool = False) -> None:
        """A start that has to tell the latest session in full."""
        if at_first_sight:
            for activities in (box.home / ".session-handoff").glob("outlines-*"):
                rmtree(activities)
        expect(f"- {REQUEST}", self.hook(name, box, "SessionStart"))

    def report(self, row: Row) -> None:
        ours, other = (statistics.median(self.seconds[each]) * 1000 for each in (row.ours, row.other))
        result = f"{row.target}, {'met' if ours / other <= row.target else 'MISSED'}" if row.target else ""
        compared = f"{row.other_title}, {other:.0f} ms"
        memory = f"{self.megabytes[row.ours]:.0f} MB"
        print_row(row.title, f"{ours:.0f} ms", compared, f"{ours / other:.2f}", result, memory)


@contextmanager
def with_sessions(add: Callable[[Sandbox, int, int], None], count: int, size: int) -> Iterator[Sandbox]:
    with sandbox() as box:
        box.run("init", "--non-interactive")
        add(box, count, size)
        yield box


def many(bench: Bench) -> list[Row]:
    count, search = 200 * bench.scale, "A search of them that finds nothing"
    with with_sessions(add_history, 1, MB) as one, with_sessions(add_history, count, MB) as box:
        for _ in bench.rounds:
            bench.start("one, first", one, at_first_sight=True)
            bench.start("many, first", box, at_first_sight=True)
        box.run("threads")  # It has no cap, so it reads all that is left.
        for _ in bench.rounds:
            bench.start("one, later", one)
            bench.start("many, later", box)
            found = json.loads(bench.run("search", box, SCRIPT, "history", "kubernetes", "--json"))
            if bench.scale > 1 and "Time ran out" in str(found["warnings"]):
                search = "A search of them that runs out of time"
            elif found["sessions"] or found["warnings"]:
                sys.exit(f"Expected a whole search that finds nothing, but got {found}")
    return [
        Row(
            f"Start with {count} sessions of 1 MB, at first sight", "many, first", "with one", "one, first", 3
        ),
        Row("The same, once all have been read", "many, later", "with one", "one, later", 1.3),
        Row(search, "search", "that start", "many, later", 4),
    ]


def large(bench: Bench) -> list[Row]:
    size = 28 * bench.scale
    with with_sessions(add_unrelated, 1, size * MB) as one, with_sessions(add_unrelated, 6, size * MB) as six:
        for _ in bench.rounds:
            bench.start("one large", one, at_first_sight=True)
            bench.start("six large", six, at_first_sight=True)
    title = f"Start with six unrelated sessions of {size} MB, at first sight"
    return [Row(title, "six large", "with one", "one large", 2)]


def huge(bench: Bench) -> list[Row]:
    size = 200 * bench.scale
    with (
        with_sessions(add_unrelated, 1, size * MB // 10) as less,
        with_sessions(add_unrelated, 1, size * MB) as box,
    ):
        for _ in bench.rounds:
            bench.start("a tenth", less, at_first_sight=True)
            bench.start("huge", box, at_first_sight=True)
    return [Row(f"Start with one session of {size} MB", "huge", "with a tenth of it", "a tenth")]


def checkpoints(bench: Bench) -> list[Row]:
    count = 10_000 * bench.scale
    with sandbox() as box:
        folder = fill(box, count)
        stored = set(folder.iterdir())
        box.run("resume")  # It makes the index.
        for _ in bench.rounds:
            expect(STATE["next_step"], bench.hook("start", box, "SessionStart"))
            expect(STATE["next_step"], bench.run("command", box, SCRIPT, "resume", "--json"))
            measure_server(bench, "our", box, Ours, [SCRIPT, "mcp"])
            for added in set(folder.iterdir()) - stored:
                added.unlink()
            fill_peer(box, count)
            measure_server(bench, "peer", box, Peer, ["node", bench.peer])
    peers, peers_start = "the peer's", "the peer's spawn and first resume"
    return [
        Row(f"At {count:,} checkpoints: spawn to `tools/list`", "our spawn", peers, "peer spawn", 0.2),
        Row("The same: warm save", "our save", peers, "peer save", 0.1),
        Row("The same: warm resume", "our resume", peers, "peer resume", 0.25),
        Row("The same: start hook", "start", peers_start, "peer first resume", 0.6),
        Row("The same: `resume` command", "command", peers_start, "peer first resume", 0.75),
        Row("The same: spawn to the first resume's answer", "our first resume", peers, "peer first resume"),
    ]


def measure_server(
    bench: Bench, side: str, box: Sandbox, kind: type[Ours | Peer], command: list[str]
) -> None:
    with bench.timed(f"{side} first resume"):
        with bench.timed(f"{side} spawn"):
            server = kind(box, command)
        bench.megabytes[f"{side} spawn"] = server.peak_megabytes()
        server.resume()
    bench.megabytes[f"{side} first resume"] = server.peak_megabytes()
    server.save()
    for _ in range(WARM_CALLS):
        for name, call in (("save", server.save), ("resume", server.resume)):
            with bench.timed(f"{side} {name}"):
                call()
            bench.megabytes[f"{side} {name}"] = server.peak_megabytes()
    server.close()


def turn(bench: Bench) -> list[Row]:
    """The session is the latest, and nothing has been saved, so there is no news for it."""
    with with_sessions(add_history, 20 * bench.scale, MB) as box:
        for _ in range(3 * len(bench.rounds)):
            bench.run("bare", box, sys.executable, "-c", "pass")
            for event in ("UserPromptSubmit", "Stop"):
                if said := bench.hook(event, box, event, "session-000000"):
                    sys.exit(f"Expected the {event} hook to say nothing, but it said {said[:500]!r}")
    return [
        Row("Prompt hook with nothing to do", "UserPromptSubmit", "a bare Python start", "bare", 4),
        Row("`Stop` hook with nothing to do", "Stop", "a bare Python start", "bare", 4),
    ]


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parts = {each.__name__: each for each in (many, large, huge, checkpoints, turn)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", help="The reference memory server's script.")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="The rows to measure.")
    parser.add_argument("--scale", type=int, default=1, help="Multiplies the size of the data.")
    parser.add_argument("--rounds", type=int, default=11)
    options = parser.parse_args()
    bench = Bench(options.peer, options.scale, options.rounds)
    print_row("Measure", "Ours", "Compared with", "Ratio", "Target", "Peak memory")
    print_row(*["---"] * 6)
    for name in options.only:
        for row in parts[name](bench):
            bench.report(row)
    print(f"\nPython {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores.")


if __name__ == "__main__":
    main()
