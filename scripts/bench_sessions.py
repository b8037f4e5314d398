"""Made-up Claude Code sessions, with the mix of records that docs/performance.md gives."""

import json
import os
import random
import time
from bisect import bisect
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from sandbox import Sandbox

REQUEST = "Finish the export"
_SPAN_SECONDS = 13 * 86400
_FILES_OF_A_SESSION, _FILES_OF_THE_PROJECT = 6, 150
_ONE_IN_SO_MANY_IS_LEFT = 20

# For each kind of record: how many stand in a megabyte, and its size in bytes at each of these shares.
_SHARES = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1)
_MIX = {
    "progress": (73, (550, 580, 590, 620, 1350, 3300, 12_000, 30_000)),
    "text": (30, (850, 900, 930, 970, 1170, 1660, 3400, 6000)),
    "Bash": (21, (950, 990, 1030, 1160, 1410, 1610, 3000, 5000)),
    "Read": (29, (950, 1030, 1050, 1070, 1140, 1390, 1500, 1600)),
    "Edit": (13, (1200, 1300, 1500, 1780, 2340, 3700, 11_000, 20_000)),
    "file-history-snapshot": (25, (100, 110, 200, 300, 550, 1300, 3500, 5000)),
    "thinking": (10, (1200, 1320, 1600, 1970, 3280, 7100, 15_000, 30_000)),
    "user": (8, (450, 470, 520, 570, 670, 3000, 12_000, 20_000)),
    "system": (13, (400, 430, 480, 620, 730, 2000, 12_000, 35_000)),
}
_RESULT_SIZES = (600, 730, 1020, 2230, 7440, 20_000, 60_000, 250_000)
_ENVELOPE_BYTES = 450
_CODE = "".join(f'{n:6}→\tconst total{n} = format("order", rows[{n}].price * rate);\n' for n in range(3000))
_PROSE = "The totals of refunded orders are still positive. Write each row once, as finance asked. " * 500
_COMMANDS = (
    "git status --short",
    "grep -rn total src | head -20",
    "npm test 2>&1 | tail -30",
    "npm run lint",
)


def add_history(box: Sandbox, count: int, size: int) -> None:
    """Sessions that follow one another, and that nobody saved. Most have their edits committed."""
    gap = _SPAN_SECONDS / count
    for age in reversed(range(count)):
        numbers = random.Random(age).sample(range(_FILES_OF_THE_PROJECT), _FILES_OF_A_SESSION)
        files, ended = [f"src/module_{each}.ts" for each in numbers], time.time() - 60 - age * gap
        if age % _ONE_IN_SO_MANY_IS_LEFT:
            add_session(box, age, size, files, ended=ended, seconds=gap / 2)
            box.git("add", *files)
            box.git("commit", "-m", f"Finish job {age}", at=ended + 1)
        else:
            files = [f"src/draft_{age}.ts", *files[1:]]
            add_session(box, age, size, files, ended=ended, seconds=gap / 2)


def add_unrelated(box: Sandbox, count: int, size: int) -> None:
    """Sessions of an hour each. Every one has left files of its own uncommitted."""
    for age in range(count):
        files = [f"src/job_{age}_part_{each}.ts" for each in range(_FILES_OF_A_SESSION)]
        add_session(box, age, size, files, ended=time.time() - 60 - age * 7200, seconds=3600)


def add_session(box: Sandbox, age: int, size: int, files: list[str], *, ended: float, seconds: float) -> None:
    """The latest session has the age 0, and only that one begins with `REQUEST`."""
    path = box.claude_transcript(box.project, f"session-{age:06}")
    paths = [str(box.edit(name)) for name in files]
    about = {"isSidechain": False, "cwd": str(box.project), "sessionId": path.stem, "gitBranch": "csv-export"}
    with path.open("wb") as file:
        for number, record in enumerate(
            _records(random.Random(age), paths, f"Job {age}" if age else REQUEST)
        ):
            at = datetime.fromtimestamp(ended - seconds * max(1 - file.tell() / size, 0), UTC)
            record |= {"uuid": f"{number + 1:036}", "timestamp": at.isoformat()}
            if record["type"] != "file-history-snapshot":
                record = {"parentUuid": f"{number:036}"} | about | record
            file.write(json.dumps(record, separators=(",", ":"), ensure_ascii=False).encode() + b"\n")
            if file.tell() >= size and record["type"] == "system":
                break
    os.utime(path, (ended, ended))


def _records(chance: random.Random, paths: list[str], request: str) -> Iterator[dict[str, object]]:
    yield _said("user", f"{request}, and keep the columns as they are.")
    weights = [weight for weight, _ in _MIX.values()]
    while True:
        [kind] = chance.choices(list(_MIX), weights)
        size = _size(chance, _MIX[kind][1])
        match kind:
            case "user":
                yield _said("user", _text(chance, _PROSE, size))
            case "text" | "thinking":
                yield _said(
                    "assistant", [{"type": kind, kind: _text(chance, _PROSE, size - _ENVELOPE_BYTES)}]
                )
            case "Bash" | "Read" | "Edit":
                yield from _tool(chance, kind, chance.choice(paths), size)
            case _:
                yield {"type": kind, "subtype": "turn_duration", "data": _text(chance, _CODE, size)}


def _tool(chance: random.Random, name: str, path: str, size: int) -> Iterator[dict[str, object]]:
    """A call, and its result, which holds its text twice."""
    call_id = f"toolu_{chance.randbytes(12).hex()}"
    command = f"{chance.choice(_COMMANDS)} # {call_id}"
    arguments = {"command": command} if name == "Bash" else {"file_path": path}
    arguments["description"] = _text(chance, _CODE, size - _ENVELOPE_BYTES)
    yield _said("assistant", [{"type": "tool_use", "id": call_id, "name": name, "input": arguments}])
    output = _text(chance, _CODE, (_size(chance, _RESULT_SIZES) + _ENVELOPE_BYTES) // 2)
    result = {"type": "tool_result", "tool_use_id": call_id, "content": output}
    yield _said("user", [result]) | {"toolUseResult": {"stdout": output}}


def _said(role: str, content: object) -> dict[str, object]:
    message = {"role": role, "content": content}
    if role == "assistant":
        usage = {"input_tokens": 50_000} | {f"tokens_of_another_kind_{n}": n for n in range(8)}
        message |= {"model": "made-up", "id": "msg_" + "0" * 24, "stop_reason": None, "usage": usage}
    return {"type": role, "message": message}


def _size(chance: random.Random, sizes: Sequence[int]) -> int:
    step = bisect(_SHARES, chance.random())
    return chance.randint(sizes[step - 1], sizes[step])


def _text(chance: random.Random, source: str, record_size: int) -> str:
    start = chance.randrange(1000)
    return source[start : start + max(record_size - _ENVELOPE_BYTES, 30)]
