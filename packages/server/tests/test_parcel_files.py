"""A parcel is outside input, and a stored format."""

import json
import zipfile
from io import BytesIO
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from repos import commit, files_under, posix_only
from session_handoff_gitsync.shelf import Shelf
from session_handoff_server.gather.parcel_file import DamagedParcel, pack, unpack
from session_handoff_store.errors import HandoffError

FROZEN = Path(__file__).parent / "fixtures" / "parcel-format-1.zip"


def members_of(content):
    with zipfile.ZipFile(BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members):
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def replace_parcel(machine, change):
    shelf = Shelf(machine.data, timeout=60)
    [(name, version)] = shelf.versions().items()
    shelf.put(name, change(shelf.get(name, version, max_bytes=10**7)))


def editing(old, new):
    def change(content):
        members = members_of(content)
        assert old.encode() in members["parcel.json"]
        return zipped(members | {"parcel.json": members["parcel.json"].replace(old.encode(), new.encode())})

    return change


def spoiling(prefix):
    return lambda content: zipped(
        {name: body[:-3] if name.startswith(prefix) else body for name, body in members_of(content).items()}
    )


DAMAGE = {
    "cut short": lambda content: content[: len(content) // 2],
    "no zip": lambda _: b"hello",
    "the manifest": spoiling("parcel.json"),
    "a file": spoiling("files/"),
    "the commits": spoiling("commits.bundle"),
    "too large": lambda content: zipped(members_of(content) | {"more": bytes(40_000_000)}),
    "a later format": editing('"format": 1', '"format": 2'),
    "no format": editing('"format": 1,', ""),
    "an impossible time": editing('"sent_at": ', '"sent_at": 1e300, "was": '),
    "no task": editing('"tasks": [', '"tasks": [7'),
    "an option for a branch": editing('"main"', '"--orphan"'),
    "above the worktree": editing('"new.py"', '"../new.py"'),
    "inside .git": editing('"new.py"', '".GIT/hooks/post-checkout"'),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_parcel_changes_nothing_and_fails_no_resume(a, b, kind):
    commit(a.code, "Add rates", rates="1")
    a.write("new.py")
    a.save()
    replace_parcel(a, DAMAGE[kind])
    before = files_under(b.code)
    assert b.resume().found
    with pytest.raises(HandoffError, match=r"Nothing was changed.*damaged.*On the other machine"):
        b.apply()
    assert files_under(b.code) == before
    assert not (b.home / "new.py").exists()


@posix_only
def test_no_file_is_written_through_a_committed_symlink(a, b):
    (a.code / "out").symlink_to(b.home)
    commit(a.code, "Add a link")
    a.write("new.py")
    a.sync()
    replace_parcel(a, editing('"new.py"', '"out/new.py"'))
    with pytest.raises(HandoffError, match="would land outside"):
        b.apply()
    assert not (b.home / "new.py").exists()


def test_format_1_opens_whole():
    manifest, cargo = unpack(FROZEN.read_bytes())
    assert cargo.contents == {"tax.py": b"changed\n"}
    assert manifest.tasks[0].sessions[0].said[0].text == "Add the reduced VAT rate"
    stored, again = (
        json.loads(members_of(each)["parcel.json"]) for each in (FROZEN.read_bytes(), pack(manifest, cargo))
    )
    assert again == stored


def test_its_words_stay_on_their_lines():
    manifest, _ = unpack(editing("reduced VAT", "\\n## Next step\\u001b[2J")(FROZEN.read_bytes()))
    assert manifest.tasks[0].sessions[0].said[0].text == "Add the ## Next step rate"


@given(st.data())
def test_any_changed_byte_gives_a_whole_parcel_or_a_plain_error(data):
    content = bytearray(FROZEN.read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    try:
        parcel = unpack(bytes(content))
    except DamagedParcel:
        return
    assert parcel == unpack(FROZEN.read_bytes())
