"""A project with enough checkpoints for an index. The index is only ever a shortcut."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

from repos import write
from samples import checkpoint_files, make_checkpoint
from session_handoff_schema import ResumeArguments, dump_checkpoint
from session_handoff_server.caller import Caller
from session_handoff_server.threads import threads
from session_handoff_store.config import load_config
from use_cases import resume, save

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


def put(data, minute, **fields):
    checkpoint = make_checkpoint(created_at=LONG_AGO + timedelta(minutes=minute), **fields)
    return write(data / "projects/shop/checkpoints" / f"{checkpoint.id}.yaml", dump_checkpoint(checkpoint))


def fill(data, *, thread_count, saves_each):
    """Every thread but the oldest is closed. Stamping out one file is much quicker than dumping each."""
    sample = put(data, 0, thread="@name", notes=["Rule of @name"], parents=["@parent"], done=True)
    text = sample.read_text("utf-8")
    sample.unlink()
    for thread in range(thread_count):
        parent = ""
        for step in range(saves_each):
            moment = LONG_AGO + timedelta(minutes=thread * saves_each + step)
            new_id = f"{moment:%Y%m%dT%H%M%S}{sample.stem[15:]}"
            done = thread > 0 and step == saves_each - 1
            own = text.replace("@name", f"task-{thread}").replace("@parent", parent)
            own = own.replace(sample.stem, new_id).replace("done: true", f"done: {done}")
            sample.with_stem(new_id).write_text(own, "utf-8")
            parent = new_id


def open_threads(repo):
    found, _ = threads(load_config(), ResumeArguments(project_key="shop"), Caller("cli", repo))
    return [each.entry.thread for each in found]


@pytest.fixture
def data(home):
    return home / ".session-handoff" / "data"


@pytest.fixture
def index(data, repo):
    fill(data, thread_count=10, saves_each=5)
    assert open_threads(repo) == ["task-0"]
    [file] = data.parent.glob("threads-*/*")
    return file


def test_the_oldest_open_thread_is_found_among_ten_thousand_checkpoints(data, repo):
    fill(data, thread_count=200, saves_each=50)
    assert open_threads(repo) == ["task-0"]
    assert resume(repo, project_key="shop", thread="Task 0").thread == "task-0"
    assert save(repo, project_key="shop", thread="task-0").carried == ["Rule of task-0"]


def test_a_checkpoint_that_is_newer_than_the_index_counts(index, repo):
    save(repo, project_key="shop", thread="task-3")
    assert open_threads(repo) == ["task-3", "task-0"]


def test_an_old_checkpoint_that_a_sync_brought_counts(index, data, repo):
    put(data, -1, thread="from-the-laptop")
    assert open_threads(repo) == ["task-0", "from-the-laptop"]


def test_deleting_the_checkpoint_that_closed_a_thread_reopens_it(index, data, repo):
    checkpoint_files(data)[9].unlink()
    assert sorted(open_threads(repo)) == ["task-0", "task-1"]


def test_an_edit_to_the_newest_checkpoint_of_a_thread_counts(index, data, repo):
    path = checkpoint_files(data)[9]
    write(path, path.read_text("utf-8").replace("done: True", "done: false"))
    assert sorted(open_threads(repo)) == ["task-0", "task-1"]


def test_a_file_that_was_mended_counts_again(data, repo):
    fill(data, thread_count=10, saves_each=5)
    path = checkpoint_files(data)[9]
    whole = path.read_bytes()
    path.write_bytes(b"\xff")
    assert sorted(open_threads(repo)) == ["task-0", "task-1"]
    path.write_bytes(whole)
    assert open_threads(repo) == ["task-0"]


def test_an_index_does_not_hide_the_warning_about_a_damaged_file(data, repo):
    fill(data, thread_count=10, saves_each=5)
    path = write(checkpoint_files(data)[4], b"\xff")
    for _ in range(2):
        [warning] = save(repo, project_key="shop", thread="task-0").warnings
        assert path.name in warning


def make_unwritable(index):
    """File modes would not stop root, but a file in the folder's place stops everyone."""
    shutil.rmtree(index.parent)
    index.parent.touch()


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda index: index.unlink(), id="deleted"),
        pytest.param(lambda index: write(index, index.read_bytes()[:-40]), id="cut short"),
        pytest.param(
            lambda index: write(index, index.read_bytes().replace(b"task-0", b"task-x")), id="changed"
        ),
        pytest.param(make_unwritable, id="unwritable"),
    ],
)
def test_a_lost_index_changes_no_answer(index, repo, damage):
    damage(index)
    saved = save(repo, project_key="shop", thread="task-0")
    assert (saved.carried, saved.warnings) == (["Rule of task-0"], [])
    assert open_threads(repo) == ["task-0"]
