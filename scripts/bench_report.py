"""Prints the benchmark's medians as the two tables of docs/performance.md."""

import os
import platform

_MAX_MEGABYTES = 90
_PEERS = "the peer's"
_PEERS_START = "the peer's spawn and first resume"
_BARE = "a bare Python start"
_WITHOUT = "the hook without"
_THREE = "The same with three unsaved 3 MB sessions"
_HUGE = "`SessionStart` with a 200 MB session and 5,000 unrelated"

# Each row: what is measured and its sample, what it is compared with and that sample.
_TARGETS = {
    ("Spawn to `tools/list`", "ours 10000 spawn", _PEERS, "peer 10000 spawn"): 0.25,
    ("Warm save", "ours 10000 save", _PEERS, "peer 10000 save"): 0.15,
    ("Warm resume", "ours 10000 resume", _PEERS, "peer 10000 resume"): 0.3,
    ("`SessionStart` hook", "start", _PEERS_START, "peer 10000 first resume"): 0.55,
    (f"{_THREE}, read for the first time", "three sessions first", _WITHOUT, "start"): 1.4,
    (f"{_THREE}, read before", "three sessions again", _WITHOUT, "start"): 1.4,
    ("`session-handoff resume --json`", "resume --json", _PEERS_START, "peer 10000 first resume"): 0.8,
    ("Prompt hook with nothing to do", "UserPromptSubmit", _BARE, "bare Python"): 3,
    ("`Stop` hook with nothing to do", "Stop", _BARE, "bare Python"): 3,
}
_OTHERS = (
    ("Warm resume among 300 projects", "300 projects", "in one project", "ours 10000 resume"),
    ("Warm resume with the index deleted", "resume without index", "with it", "ours 10000 resume"),
    (_HUGE, "huge first", _WITHOUT, "start"),
    ("`SessionStart` with a pull", "start with a pull", _WITHOUT, "start"),
    ("`SessionEnd` that starts a send", "end with a send", "one that does not", "end"),
    ("Save that is committed and pushed", "pushed save", "without Git", "ours 10 save"),
    ("Spawn to the first resume's answer", "ours 10000 first resume", _PEERS, "peer 10000 first resume"),
    ("Warm save, at 10 checkpoints", "ours 10 save", _PEERS, "peer 10 save"),
    ("Warm resume, at 10 checkpoints", "ours 10 resume", _PEERS, "peer 10 resume"),
)


def report(medians: dict[str, float]) -> None:
    def cells(name: str, ours: str, what: str, theirs: str) -> list[str]:
        ratio = medians[ours] / medians[theirs]
        return [name, f"{medians[ours]:.0f} ms", f"{what}, {medians[theirs]:.0f} ms", f"{ratio:.2f}"]

    _header("Measure", "Ours", "Compared with", "Ratio", "Target", "Result")
    for (name, ours, what, theirs), target in _TARGETS.items():
        is_met = medians[ours] / medians[theirs] <= target
        _row(*cells(name, ours, what, theirs), f"{target}", _verdict(is_met))
    memory, peers = medians["memory"], f"{_PEERS}, {medians['peer 10000 memory']:.0f} MB"
    _row(
        "Server's peak memory",
        f"{memory:.0f} MB",
        peers,
        "",
        f"{_MAX_MEGABYTES} MB",
        _verdict(memory <= _MAX_MEGABYTES),
    )
    print()
    _header("Measure", "Ours", "Compared with", "Ratio")
    for each in _OTHERS:
        _row(*cells(*each))
    print(
        f"\nA search that matches nothing takes {medians['search']:.0f} ms, "
        f"and `threads --json` {medians['threads']:.0f} ms. "
        f"The hook with the 200 MB session peaks at {medians['huge memory']:.0f} MB. "
        f"The tools' names, descriptions and inputs take {medians['ours 10 tool bytes']:,.0f} bytes, "
        f"and the peer's {medians['peer 10 tool bytes']:,.0f}."
    )
    print(f"\nPython {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores.")


def _verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def _header(*titles: str) -> None:
    _row(*titles)
    _row(*["---"] * len(titles))


def _row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |")
