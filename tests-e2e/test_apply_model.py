"""Machines that differ in their settings work at random, and no send, apply or undo damages the code.

A short run is the default. For a long one:

    PYTEST_MODEL_RUNS=50 PYTEST_MODEL_SEED=1 uv run pytest -s tests-e2e/test_apply_model.py
"""

import os
import random
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import Phase, note, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from machines import Remotes
from repos import commit, files_under, git, posix_only
from session_handoff_store.errors import HandoffError

RUNS, SEED = int(os.environ.get("PYTEST_MODEL_RUNS", "2")), int(os.environ.get("PYTEST_MODEL_SEED", "0"))
PATHS = ["cart.py", "tax.py", "new.py", "notes.txt", "lib/rates.py", "lib/new.py", "docs/guide.md", "run.sh"]
BRANCHES = ["main", "vat"]
SETTINGS = st.fixed_dictionaries(
    {
        "autocrlf": st.sampled_from(["false", "true", "input"]),
        "fileMode": st.sampled_from(["true", "false"]),
        "ignored": st.sampled_from(["", "notes.txt", "new.py"]),
        "cone": st.sampled_from([None, "lib", "docs"]),
    }
)
# Hypothesis gives each rule an equal chance, which would seldom get work across. So one rule picks by weight.
WEIGHTS = {
    "edit": 8,
    "delete": 2,
    "chmod": 1,
    "commit": 2,
    "stash": 1,
    "discard": 2,
    "switch": 1,
    "merge": 1,
    "push": 1,
    "send": 1,
    "apply": 1,
    "move_on": 7,
    "undo": 2,
}
COUNTS = Counter()


def text_of(content):
    return content.replace(b"\r\n", b"\n")


def disk_of(machine):
    files = {path: machine.code / path for path in PATHS if (machine.code / path).exists()}
    return {path: (text_of(file.read_bytes()), os.access(file, os.X_OK)) for path, file in files.items()}


def state_of(machine):
    """The files, HEAD, the branches, and what is staged."""
    head = (machine.code / ".git" / "HEAD").read_text()
    return disk_of(machine), head, machine.git("show-ref", "--heads"), machine.git("ls-files", "--stage")


def diff_of(machine):
    """Each uncommitted path, by Git's own account, with the id that a commit would give it."""
    tracked = machine.git("diff", "HEAD", "--name-only", "--no-renames").split()
    return ids_of(machine, tracked + machine.git("ls-files", "--others", "--exclude-standard").split())


def ids_of(machine, paths):
    present = [path for path in paths if (machine.code / path).exists()]
    ids = machine.git("hash-object", "--", *present).split() if present else []
    return dict.fromkeys(paths) | dict(zip(present, ids, strict=True))


def named_in(report, *labels):
    lines = [line.partition(": ")[2] for line in report.splitlines() if line.startswith(labels)]
    return {path for line in lines for path in line.split(", ")}


class Machines(RuleBasedStateMachine):
    @initialize(each=st.lists(SETTINGS, min_size=2, max_size=3), chance=st.integers(0, 2**32))
    def connect(self, each, chance):
        self.random, self.edits = random.Random(chance), 0
        self.remotes = Remotes(Path(tempfile.mkdtemp(dir=".")).resolve())
        first = self.remotes.folder / "seed"
        commit(first, "Add folders", **{"lib/rates.py": "rates\n", "docs/guide.md": "guide\n"})
        git(first, "push", "origin", "main", "main:vat")
        self.machines = [self.remotes.machine(name) for name in "abc"[: len(each)]]
        self.settings = dict(zip(self.machines, each, strict=True))
        for machine, chosen in self.settings.items():
            for key in ("autocrlf", "fileMode"):
                machine.git("config", f"core.{key}", chosen[key])
            machine.write(".git/info/exclude", chosen["ignored"])
            if chosen["cone"]:
                machine.git("sparse-checkout", "set", "--cone", chosen["cone"])
        self.here = self.machines[0]
        self.sent = {}  # By branch: the machine, commit, diff and disk of each send.
        self.travelled = set()  # Each text that went from one machine to another.
        self.undoable = {}  # By machine: the states before and after its last apply.

    def teardown(self):
        if hasattr(self, "remotes"):
            shutil.rmtree(self.remotes.folder)

    @rule()
    def step(self):
        """Mostly the user works at one machine, and then moves on. Now and then two are in use."""
        [action] = self.random.choices(list(WEIGHTS), list(WEIGHTS.values()))
        machine = self.here if self.random.random() < 0.9 else self.random.choice(self.machines)
        COUNTS["steps"] += 1
        note(f"{action} on {machine.home.name}")
        getattr(self, f"do_{action}")(machine)

    def attempt(self, machine, *arguments):
        note(f"  git {arguments}")
        git(machine.code, *arguments, check=False)

    def some_file(self, machine):
        return machine.code / self.random.choice(list(disk_of(machine)) or PATHS)

    def do_edit(self, machine):
        self.edits += 1
        ending = "\r\n" if self.settings[machine]["autocrlf"] == "true" else "\n"
        note(f"  {machine.write(self.random.choice(PATHS), f'top{ending}edit {self.edits}{ending}').name}")

    def do_delete(self, machine):
        self.some_file(machine).unlink(missing_ok=True)

    def do_chmod(self, machine):
        if self.settings[machine]["fileMode"] == "true" and (file := self.some_file(machine)).exists():
            file.chmod(file.stat().st_mode ^ 0o111)

    def do_commit(self, machine):
        self.attempt(machine, "add", "--sparse", self.random.choice(["--all", "--update"]))
        if self.random.random() < 0.8:
            self.attempt(machine, "commit", "-m", f"After edit {self.edits}")

    def do_stash(self, machine):
        self.attempt(machine, "stash", *self.random.choice([["--include-untracked"], ["push"], ["pop"]]))

    def do_discard(self, machine):
        command = [["reset", "--hard"], ["clean", "-fd"], ["checkout", "--", self.some_file(machine)]]
        self.attempt(machine, *self.random.choice(command))

    def do_switch(self, machine):
        self.attempt(machine, "switch", self.random.choice(BRANCHES))

    def do_merge(self, machine):
        command = self.random.choice([["merge", "--no-edit"], ["merge", "--squash"], ["cherry-pick"]])
        self.attempt(machine, *command, self.random.choice([*BRANCHES, "origin/main"]))

    def do_push(self, machine):
        self.attempt(machine, "push", "origin", "HEAD")
        for each in self.machines:
            each.git("fetch")

    def do_send(self, machine):
        before = files_under(machine.code)
        code = machine.send().code
        assert files_under(machine.code) == before
        is_held_back = code.commits_left_behind.startswith("an unfinished")
        diff = {} if is_held_back else diff_of(machine)
        diff = {path: each for path, each in diff.items() if path not in code.left_behind}
        sending = machine, machine.git("rev-parse", "HEAD"), diff, disk_of(machine)
        self.sent.setdefault(code.branch, []).append(sending)

    def do_move_on(self, machine):
        self.do_send(machine)
        self.here = self.random.choice([each for each in self.machines if each is not machine])
        if "changes of its own" in self.do_apply(self.here) and self.random.random() < 0.7:
            self.attempt(self.here, "stash", "--include-untracked")
            self.do_apply(self.here)

    def do_apply(self, machine):
        before, uncommitted = state_of(machine), diff_of(machine)
        report = self.unless_refused(machine, machine.apply)
        note(report)
        if not report.startswith("Applied"):
            assert state_of(machine) == before
            COUNTS["applies with nothing to do"] += report.startswith("Nothing to apply")
            return report
        COUNTS["applies"] += 1
        after = state_of(machine)
        # A sparse checkout takes a committed file off the disk, which is no removal.
        off_disk = self.off_disk(machine)
        files_before = {path: file for path, file in before[0].items() if path not in off_disk}
        self.undoable[machine] = before, after
        self.check_the_diff_is_the_senders(machine, report, files_before, uncommitted)
        self.check_nothing_is_lost_or_unnamed(machine, report, files_before, after[0], uncommitted)
        if self.random.random() < 0.15:
            self.do_undo(machine)
        return report

    def do_undo(self, machine):
        now = state_of(machine)
        before, after = self.undoable.get(machine, (None, None))
        report = self.unless_refused(machine, machine.undo)
        assert report.startswith("Undid") or now != after or "in progress here" in report, report
        if report.startswith("Undid"):
            COUNTS["undos"] += 1
            del self.undoable[machine]
            # A file that the user changed since is refused, or else it is left as it is.
            touched = {path for path, _ in now[0].items() ^ after[0].items()}
            expected = {
                path: (now if path in touched else before)[0].get(path) for path in (*now[0], *before[0])
            }
            found = state_of(machine)
            expected |= dict.fromkeys(self.off_disk(machine))
            assert self.comparable(machine, found[0]) == self.comparable(machine, expected), report
            assert found[1:] == before[1:] or now[1:] != after[1:]

    def comparable(self, machine, disk):
        has_modes = self.settings[machine]["fileMode"] == "true"
        return {path: (file[0], file[1] and has_modes) for path, file in disk.items() if file}

    def unless_refused(self, machine, step):
        before = files_under(machine.code)
        try:
            return step()
        except HandoffError as error:
            refusal = str(error)
        assert refusal.startswith("Nothing was changed"), refusal
        assert "Check `git status`" not in refusal, refusal
        assert files_under(machine.code) == before
        COUNTS["refusals"] += 1
        return refusal

    def check_the_diff_is_the_senders(self, machine, report, before, uncommitted):
        branch = machine.git("branch", "--show-current")
        diff, disk, kept = diff_of(machine), disk_of(machine), named_in(report, "Kept")
        head, files = machine.git("rev-parse", "HEAD"), named_in(report, "Uncommitted")
        assert not any(b"<<<<<<<" in disk[path][0] for path in files & disk.keys())
        assert diff.keys() <= files | kept, report
        replaced = named_in(report, "Replaced") | (named_in(report, "Removed") & uncommitted.keys())
        taken_away = {path for path in replaced - files if before.get(path) != disk.get(path)}

        def is_source(sender, tip, their_diff, their_disk):
            keeps_modes = all(self.settings[each]["fileMode"] == "true" for each in (sender, machine))
            return (
                (tip == head or "later commits" in report)
                and their_diff.keys() <= files
                and not any(path in before and their_disk.get(path) == before[path] for path in taken_away)
                and ids_of(machine, list(their_diff)) == their_diff
                and all(not keeps_modes or disk.get(path) == their_disk.get(path) for path in files)
            )

        assert any(is_source(*each) for each in self.sent.get(branch, ()) if each[0] is not machine), report
        self.travelled |= {disk[path][0] for path in files & disk.keys()}

    def check_nothing_is_lost_or_unnamed(self, machine, report, before, after, uncommitted):
        changed = {path for path, (text, _) in before.items() if after.get(path, (None,))[0] != text}
        assert changed <= named_in(report, "Uncommitted", "Replaced", "Removed", "Updated"), report
        assert before.keys() - after.keys() <= named_in(report, "Removed")
        ignored = {self.settings[machine]["ignored"]} - set(self.undoable[machine][0][3].split())
        for path in changed & (uncommitted.keys() | ignored):
            assert path in named_in(report, "Replaced" if path in after else "Removed"), report
            assert before[path][0] in self.travelled, f"{path} was on this machine alone"

    def off_disk(self, machine):
        return [line[2:] for line in machine.git("ls-files", "-t").splitlines() if line.startswith("S")]


@posix_only
@pytest.mark.slow
def test_no_order_of_steps_damages_the_code():
    # A run takes seconds, so shrinking one would take hours.
    chosen = settings(max_examples=RUNS, stateful_step_count=50, phases=[Phase.generate], derandomize=False)
    run_state_machine_as_test(seed(SEED)(Machines), settings=chosen)
    print(dict(COUNTS))
    assert COUNTS["applies"]
