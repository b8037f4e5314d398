"""Two machines save to one thread while apart. Here a sync copies the files that the other lacks."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from samples import checkpoint_files
from session_handoff_store.checkpoints import Store
from session_handoff_store.config import load_config
from session_handoff_store.errors import HandoffError
from session_handoff_store.threads import newest_state, saved_tasks_of
from use_cases import resume, save, section


class Machine:
    """It knows each rule's sendings and retirements, which is all that it takes to say which rules hold."""

    def __init__(self, folder):
        self.folder, self.data = folder, folder / "data"
        folder.mkdir()
        self.config = load_config()._replace(
            data_repo_path=self.data, git_enabled=False, recover_unsaved=False
        )
        self.sent, self.retirements, self.undone = set(), set(), set()

    def save(self, **fields):
        return save(self.folder, config=self.config, project_key="shop", thread="export", **fields)

    def add(self, rule):
        self.save(constraints=[rule])
        self.sent.add(rule)
        self.undone |= {each for each in self.retirements if each[1] == rule}

    def retire(self, rule):
        saved = self.save(retired=[rule])
        if rule in self.expected():
            self.retirements.add((saved.checkpoint_id, rule))

    def pull(self, other):
        if other.data.exists():
            shutil.copytree(other.data, self.data, dirs_exist_ok=True)
        self.sent |= other.sent
        self.retirements |= other.retirements
        self.undone |= other.undone

    def expected(self):
        return self.sent - {rule for _, rule in self.retirements - self.undone}

    def briefed(self):
        briefing = resume(self.folder, config=self.config, project_key="shop").briefing
        return {line.removeprefix("- ") for line in section(briefing, "Constraints").splitlines()}


def history(text):
    """`a+x` adds the rule x on machine a, `a-x` retires it, and `a<` pulls."""
    return [(step[0], step[1], step[2:]) for step in text.split()]


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from("+-<"), st.sampled_from("xy")), min_size=6))
@example(history("a+x a-x b+x")).via("each started the thread")
@example(history("a+x b< a-x b+y b< b+x a+y")).via("sent again by one who knew that it was retired")
@example(history("a+x b< a-x a+x b+y")).via("retired and sent again on one line")
def test_after_any_history_no_rule_is_lost_or_revived(steps):
    with tempfile.TemporaryDirectory() as folder:
        a, b = Machine(Path(folder, "a")), Machine(Path(folder, "b"))
        for name, action, rule in steps:
            machine, other = (a, b) if name == "a" else (b, a)
            if action == "<":
                machine.pull(other)
            else:
                (machine.add if action == "+" else machine.retire)(rule)
        a.pull(b)
        b.pull(a)
        assert a.briefed() == b.briefed() == a.expected()
        assert set(a.save().carried) == a.expected()


def test_a_damaged_checkpoint_on_one_line_does_not_cost_that_lines_rules(tmp_path):
    a, b = Machine(tmp_path / "a"), Machine(tmp_path / "b")
    a.add("x")
    path = Path(a.save().path)
    path.write_text(path.read_text("utf-8").replace("next_step", "next"), "utf-8")
    b.add("y")
    b.pull(a)
    assert b.save().carried == ["x", "y"]


def test_when_the_newest_two_are_damaged_or_gone_the_one_before_gives_the_rules(tmp_path):
    a = Machine(tmp_path / "a")
    a.add("x")
    paths = [Path(a.save().path) for _ in range(2)]
    for path in paths:
        path.write_text(path.read_text("utf-8").replace("next_step", "next"), "utf-8")
    [task] = saved_tasks_of(Store(a.data), "shop")
    assert newest_state(Store(a.data), task).constraints == ["x"]
    paths[-1].unlink()
    assert newest_state(Store(a.data), task).constraints == ["x"]


def test_rules_that_outgrow_a_file_are_refused_with_the_fix(tmp_path, monkeypatch):
    monkeypatch.setattr("session_handoff_schema._files.MAX_FILE_BYTES", 2000)
    a = Machine(tmp_path / "a")
    a.add("x" * 1000)
    with pytest.raises(HandoffError, match=r"Nothing was saved.*Retire some"):
        a.add("y" * 1000)


def test_deleting_a_checkpoint_in_the_middle_revives_no_rule(tmp_path):
    a = Machine(tmp_path / "a")
    a.add("x")
    a.retire("x")
    a.add("y")
    checkpoint_files(a.data)[1].unlink()
    assert a.save().carried == ["y"]
