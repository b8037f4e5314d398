"""The receiver refuses a parcel that no sender makes, and takes the largest that one does."""

import json
import struct
import subprocess
import zipfile
import zlib
from io import BytesIO
from pathlib import Path

import pytest

from repos import commit, files_under
from session_handoff_gitsync.cargo import blob_id
from session_handoff_gitsync.shelf import Shelf
from session_handoff_server.gather import parcel_file
from session_handoff_server.gather.parcel_file import DamagedParcel, unpack
from session_handoff_store.errors import HandoffError
from session_handoff_store.state import TRAVELLED

FROZEN = Path(__file__).parent / "fixtures" / "parcel-format-1.zip"
DEEP = "d/" * 2000 + "file"


def changed(content, members=None, *, code=None, method=zipfile.ZIP_DEFLATED, **fields):
    with zipfile.ZipFile(BytesIO(content)) as archive:
        old = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(old["parcel.json"]) | fields
    manifest["code"] |= code or {}
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w", method, compresslevel=1) as archive:
        for name, body in (old | {"parcel.json": json.dumps(manifest)} | (members or {})).items():
            archive.writestr(name, body)
    return buffer.getvalue()


def with_files(content, paths, body):
    blob = blob_id(body, like=None)
    return changed(content, {f"files/{blob}": body}, code={"files": dict.fromkeys(paths, f"100644 {blob}")})


def with_false_size(content, size=10_000_000):
    forged = bytearray(changed(content, {"more": bytes(size)}))
    struct.pack_into("<I", forged, forged.rindex(b"PK\1\2") + 24, 10)
    return bytes(forged)


def seven_bits(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + seven_bits(number >> 7)


def with_object(content, kind, body, *, size=None, base=b""):
    size = len(body) if size is None else size
    entry = seven_bits(size >> 4 << 7 | kind << 4 | size & 15) + base + zlib.compress(body, 1)
    return with_pack(content, b"PACK" + struct.pack(">II", 2, 1) + entry)


def with_pack(content, pack):
    return changed(content, {"commits.bundle": b"# v2 git bundle\n\n" + pack}, code={"commits": 1})


OVERSIZED = {
    "one blob 200 times": (lambda c: with_files(c, map(str, range(200)), bytes(5_000_000)), "over 5 MB"),
    "a false size": (with_false_size, "cannot be read"),
    "a deep path": (lambda c: with_files(c, [DEEP], b"1"), "too deep"),
    "a long path": (lambda c: with_files(c, ["x" * 5000], b"1"), "too long"),
    "many files": (lambda c: with_files(c, map(str, range(2001)), b"1"), "over 2000 files"),
    "many members": (lambda c: changed(c, dict.fromkeys(map(str, range(10_000)), b"")), "over 2000 files"),
    "bzip2": (lambda c: changed(c, method=zipfile.ZIP_BZIP2), "cannot be read"),
    "many values": (lambda c: changed(c, more=[[]] * 200_000), "description"),
    "a long text": (lambda c: changed(c, host="ab " * 100_000), "description"),
    "many sessions": (lambda c: changed(c, tasks=[{"sessions": [{}] * 101}]), "over 100 sessions"),
    "huge additions": (lambda c: changed(c, {"additions.json": b" " * 11_000_000}), "description"),
    "a deep addition": (
        lambda c: changed(c, {"additions.json": json.dumps({"dropped": [DEEP]})}),
        "too deep",
    ),
    "a deep applied path": (
        lambda c: changed(c, applied={"parcel": "", "tip": None, "files": {DEEP: "gone"}}),
        "too deep",
    ),
    "many names": (lambda c: changed(c, code={"left_behind": dict.fromkeys(range(5001), "")}), "5000 names"),
    "many commits": (lambda c: changed(c, code={"commits": 10**6}), "10 MB of commits"),
    "a base twice": (lambda c: changed(c, code={"bases": ["a" * 40] * 2}), "twice"),
    "an option for a base": (lambda c: changed(c, code={"bases": ["--all"]}), "id is malformed"),
    "no pack": (lambda c: with_pack(c, b"hello"), "cannot be read"),
    "a pack cut short": (lambda c: with_pack(c, b"PACK" + struct.pack(">II", 2, 1)), "cannot be read"),
    "many objects": (lambda c: with_pack(c, b"PACK" + struct.pack(">II", 2, 10**6)), "too many objects"),
    "a huge blob": (lambda c: with_object(c, 3, b"", size=10**9), "unpack to too much"),
    "a blob with a false size": (lambda c: with_object(c, 3, bytes(10**6), size=9), "cannot be read"),
    "a huge delta": (
        lambda c: with_object(c, 7, seven_bits(9) + seven_bits(10**9), base=bytes(20)),
        "unpack to too much",
    ),
}


@pytest.mark.parametrize("kind", OVERSIZED)
def test_an_oversized_parcel_is_refused_when_it_is_opened(kind):
    forge, words = OVERSIZED[kind]
    with pytest.raises(DamagedParcel, match=words):
        unpack(forge(FROZEN.read_bytes()))


def test_as_many_files_and_bytes_as_a_sender_takes_are_accepted():
    paths = [f"{'folder/' * 30}{number}" for number in range(2000)]
    assert list(unpack(with_files(FROZEN.read_bytes(), paths, bytes(2500)))[1].contents) == paths


def send_nested_trees(machine, *, names, depth, body):
    """Replaces the machine's parcel with a commit of `len(names) ** depth` copies of one file."""

    def plumbing(*arguments, given):
        done = subprocess.run(
            ["git", *arguments], cwd=machine.code, input=given, capture_output=True, check=True
        )
        return done.stdout.decode().strip()

    entry = f"100644 blob {plumbing('hash-object', '-w', '--stdin', given=body)}"
    for _ in range(depth):
        tree = plumbing("mktree", given="".join(f"{entry}\t{name}\n" for name in names).encode())
        entry = f"040000 tree {tree}"
    tip = machine.git("commit-tree", "-p", "origin/main", "-m", "Nest", tree)
    machine.git("branch", "--force", "nested", tip)
    bundle = machine.home / "nested.bundle"
    machine.git("bundle", "create", bundle, "origin/main..nested")
    shelf = Shelf(machine.data, timeout=60)
    [(name, version)] = shelf.versions().items()
    content = shelf.get(name, version, max_bytes=10**7)
    shelf.put(
        name, changed(content, {"commits.bundle": bundle.read_bytes()}, code={"tip": tip, "commits": 1})
    )


@pytest.mark.slow
def test_a_commit_that_expands_is_refused_before_anything_is_written(a, b):
    a.write("new.py")
    a.sync()
    before = files_under(b.code)
    for names, depth, body, words in [
        (range(10), 9, b"", "too large.*too many paths"),
        (range(200), 1, bytes(1_000_000), "too large.*add too much"),
        (["d"], 102, b"", "too large.*too deep"),
        ([".GIT"], 2, b"", "a commit holds the path .GIT"),
    ]:
        send_nested_trees(a, names=names, depth=depth, body=body)
        with pytest.raises(HandoffError, match=f"Nothing was changed.*{words}"):
            b.apply()
    assert files_under(b.code) == before


@pytest.mark.slow
def test_a_small_change_to_a_large_file_travels_and_a_path_too_deep_stays(a, b):
    rows = "".join(f"{number:099}\n" for number in range(60_000))
    commit(a.code, "Add the rows", rows=rows)
    a.git("push")
    b.git("pull")
    tip = commit(a.code, "Add a row", rows=f"{rows}1\n")
    commit(a.code, "Nest", **{"d/" * 101 + "file": "1"})
    assert a.sync().warnings[0].count("too deep") == 2
    b.apply()
    assert b.git("rev-parse", "HEAD") == tip


def test_a_sender_sends_nothing_that_a_receiver_would_refuse(remotes, a, monkeypatch):
    a.write("new.py")
    with monkeypatch.context() as patch:
        patch.setattr(parcel_file, "_MAX_JSON_BYTES", 100)
        [warning] = a.sync().warnings
    assert "was not sent: no machine would take its parcel" in warning
    assert "its description is too long" in warning
    assert remotes.parcels() == []

    earlier = [f"gone-{number}.py" for number in range(2001)]
    with a.active():
        TRAVELLED.write(str(a.code), earlier)
    a.send()
    shelf = Shelf(a.data, timeout=60)
    [(name, version)] = shelf.versions().items()
    assert unpack(shelf.get(name, version, max_bytes=10**7))[1].dropped == set(earlier[:2000])
