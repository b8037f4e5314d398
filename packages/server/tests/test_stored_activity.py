"""The activity that is stored of a transcript only saves time. It never changes a briefing."""

import shutil

import pytest

from repos import files_under, write
from transcripts import ClaudeTranscript
from use_cases import resume, unsaved


@pytest.fixture
def work(home, repo):
    return ClaudeTranscript(home, repo).ask("Add VAT").edit("tax.py").run("make", 1, "error: no")


@pytest.fixture
def activity(work, home, repo):
    (home / ".session-handoff").mkdir()
    resume(repo)
    [file] = (home / ".session-handoff").glob("outlines*/*")
    return file


def test_an_activity_holds_none_of_the_words(activity, home):
    stored = b"".join(files_under(home / ".session-handoff").values())
    assert b"Add VAT" not in stored
    assert b"error: no" not in stored


def test_an_activity_is_made_anew_when_the_transcript_grows(activity, work, repo):
    work.hit_limit()
    assert "usage limit" in unsaved(repo)


def block(file):
    shutil.rmtree(file.parent)
    write(file.parent, "A file stands where the folder should be.")


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda file: None, id="sound"),
        pytest.param(lambda file: file.unlink(), id="deleted"),
        pytest.param(lambda file: write(file, b""), id="empty"),
        pytest.param(lambda file: write(file, file.read_bytes()[:-9]), id="cut short"),
        pytest.param(lambda file: write(file, file.read_bytes().replace(b"open", b"limit")), id="changed"),
        pytest.param(block, id="unwritable"),
    ],
)
def test_the_briefing_is_the_same_whatever_became_of_the_activity(activity, repo, spoil):
    activity.unlink()
    expected = unsaved(repo)
    spoil(activity)
    assert unsaved(repo) == expected


def test_an_activity_does_not_bring_a_deleted_transcript_back(activity, work, repo):
    work.path.unlink()
    assert not resume(repo).has_unsaved_work
