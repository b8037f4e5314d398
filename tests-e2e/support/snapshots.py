"""A pytest plugin that compares all that a scene's briefings and hooks say with `tests-e2e/snapshots/`.

A test with the `snapshot` mark runs under a stopped clock, with counted ids, and in a folder whose path has
a fixed length, since a path counts against a briefing's budget. The helpers in `use_cases.py` pass what they
get to `record`. There is one file for each test module, in which cases with the same text share a section.
"""

import difflib
import itertools
import os
import re
import tempfile
import uuid
import zlib
from collections import defaultdict
from pathlib import Path

import pytest

import clock

FOLDER = Path(__file__).resolve().parents[1] / "snapshots"
RENEW = "--renew-snapshots"
_PATH_LENGTH = 80
_LONG_LINE = 600
_SECTION = re.compile(r"(?m)((?:^=== .*\n)+)")

_scene = None
_renewed = defaultdict(dict)


class _Scene:
    def __init__(self, folder):
        self.folder, self.steps = folder, []
        self.sessions, self.checkpoints = itertools.count(1), itertools.count(1)

    def text(self):
        parts, first_seen = [], {}
        for number, (title, text) in enumerate(self.steps, 1):
            first = first_seen.setdefault(text, number) if text else number
            heading = f"--- {number}. {title}"
            parts += [heading, text] if first == number else [f"{heading}: as in {first}"]
        lines = self._portable("\n".join(filter(None, parts))).split("\n")
        return "\n".join(map(_readable, lines))

    def _portable(self, text):
        """Without the temporary folder, and with a number for each digest that was made from its path."""
        folder, digests = str(self.folder), {}
        text = text.replace(folder, "<tmp>").replace(re.sub("[^A-Za-z0-9]", "-", folder), "<tmp>")
        return re.sub(
            r"(?<=-)(?!00000)(?:[0-9a-f]{12}|\d{10}(?=/chats)|r[0-9a-f]{8}-w[0-9a-f]{6})\b",
            lambda found: digests.setdefault(found[0], f"<digest {len(digests) + 1}>"),
            text,
        )


def record(title, text="", **facts):
    """Add a step to the scene's snapshot, with those of the facts that are not empty."""
    clock.tick()
    if _scene:
        lines = [f"[{name}] {value}" for name, value in facts.items() if value]
        _scene.steps.append((title, "\n".join([*lines, text] if text else lines)))


def new_session_id():
    """In a snapshot, the first session's handle is `a00001`, as the first checkpoint's is `c00001`."""
    if _scene is None:
        return str(uuid.uuid4())
    number = next(_scene.sessions)
    return f"{number:08}-0000-4000-8000-000000a{number:05}"


def read(file):
    """Each case's text, by its name."""
    _, *parts = _SECTION.split(file.read_text("utf-8") if file.exists() else "")
    return {
        heading.removeprefix("=== "): text.removesuffix("\n\n")
        for headings, text in zip(parts[::2], parts[1::2], strict=True)
        for heading in headings.splitlines()
    }


def is_defined(case, module):
    """Whether the module still has the case's test."""
    return f"\ndef {case.partition('[')[0]}(" in module.read_text("utf-8")


def _write(file, cases):
    sections = defaultdict(list)
    for name, text in sorted(cases.items()):
        sections[name.partition("[")[0], text].append(f"=== {name}\n")
    content = "".join(f"{''.join(headings)}{text}\n\n" for (_, text), headings in sections.items())
    file.write_text(content, "utf-8")


def _readable(line):
    """Control codes are spelt out. Of a very long line, a checksum stands for the middle."""
    line = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line)
    if len(line) <= _LONG_LINE:
        return line
    return f"{line[:150]}<{len(line) - 250} more, crc {zlib.crc32(line.encode()):08x}>{line[-100:]}"


def _has_snapshot(item):
    # The files spell paths the POSIX way.
    is_marked = item.get_closest_marker("snapshot") and not item.get_closest_marker("no_snapshot")
    return bool(is_marked) and os.name == "posix"


def _file_of(module):
    return FOLDER / f"{module.stem}.txt"


@pytest.fixture
def scene_folder(request, monkeypatch):
    """Sets the scene for a test with a snapshot, and gives its folder. For any other test it is None."""
    global _scene
    if not _has_snapshot(request.node):
        yield None
        return
    parent, urandom = os.path.realpath(tempfile.gettempdir()), os.urandom
    prefix = "scene".ljust(_PATH_LENGTH - len(parent) - len("/12345678"), "-")
    with tempfile.TemporaryDirectory(prefix=prefix, dir=parent) as folder, clock.stopped():
        scene = _scene = _Scene(Path(folder))
        monkeypatch.setattr("platform.node", lambda: "laptop")
        # Three random bytes end a checkpoint's id.
        monkeypatch.setattr(
            os, "urandom", lambda n: bytes.fromhex(f"c{next(scene.checkpoints):05}") if n == 3 else urandom(n)
        )
        yield scene.folder
        _scene = None
        monkeypatch.undo()  # The test's own changes to the clock, and the working folder, go first.


def pytest_addoption(parser):
    parser.addoption(RENEW, action="store_true", help="write the snapshots of the tests that run and pass")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    result = yield
    if _has_snapshot(item):
        file, name, text = _file_of(item.path), _readable(item.name), _scene.text()
        if item.config.getoption(RENEW):
            # Under xdist this travels with the report, so that only one process writes.
            item.user_properties.append(("snapshot", (str(item.path), name, text)))
        elif text != (stored := read(file).get(name, "")):
            changes = difflib.unified_diff(
                stored.splitlines(), text.splitlines(), file.name, "now", lineterm=""
            )
            problem = "differs" if stored else "is missing"
            advice = f"The snapshot {problem}. If that is meant, run the test with {RENEW}."
            pytest.fail("\n".join([advice, *changes]), pytrace=False)
    return result


def pytest_runtest_logreport(report):
    if report.when == "call" and (renewed := dict(report.user_properties).get("snapshot")):
        module, name, text = renewed
        _renewed[Path(module)][name] = text


def pytest_sessionfinish(session):
    if hasattr(session.config, "workerinput"):
        return
    for module, renewed in _renewed.items():
        cases = read(_file_of(module)) | renewed
        kept = {name: text for name, text in cases.items() if text and is_defined(name, module)}
        _write(_file_of(module), kept)
