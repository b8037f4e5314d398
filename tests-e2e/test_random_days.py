"""Random days on two machines, with real transcripts and Git. After each step the tasks must still add up.

For a longer run, set PYTEST_DAYS to a range of seeds, such as 100-160.
"""

import os
import random
import re
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import pytest

import clock
from machines import Remotes
from repos import commit
from session_handoff_schema import parse_checkpoint
from session_handoff_store.errors import HandoffError
from task_scenes import start_reading_for
from transcripts import WRITERS
from use_cases import close, hear, hear_briefing, resume, save_in, threads

pytestmark = pytest.mark.slow

SEEDS = range(*map(int, os.environ.get("PYTEST_DAYS", "0-2").split("-")))
STEPS = 24
WEIGHTS = {"start": 3, "clear": 4, "work": 9, "save": 4, "close": 1, "commit": 1, "branch": 2, "travel": 2}


class Edit(NamedTuple):
    machine: object
    session_id: str
    file: str


class Window:
    def __init__(self, machine, writer, pid):
        self.machine, self.writer, self.pid = machine, writer, pid
        self.session, self.handles = None, []


class Day:
    """It knows only what a user could: what was edited, what was shown, and what a checkpoint says."""

    def __init__(self, seed, machines):
        self.random, self.machines = random.Random(seed), machines
        self.machine, self.windows = machines[0], []
        self.unsaved = set()
        """The edits that are uncommitted, and that no save or close has accounted for."""
        self.closed, self.number = set(), 0

    def step(self):
        self.number += 1
        clock.advance(timedelta(minutes=self.random.choice([1, 5, 40])))
        [name] = self.random.choices(list(WEIGHTS), list(WEIGHTS.values()))
        here = [each for each in self.windows if each.machine is self.machine]
        name, window = (name, self.random.choice(here[-3:])) if here else ("start", None)
        print(self.number, self.machine.home.name, name, window and (window.writer.client, window.session.id))
        with self.machine.active():
            getattr(self, name)(window)
        dirty = self.machine.git("ls-files", "--others", "--modified").split()
        self.unsaved -= {x for x in self.unsaved if x.machine is self.machine and x.file not in dirty}

    def start(self, _):
        self.windows.append(Window(self.machine, self.random.choice(WRITERS), str(self.number)))
        self._begin(self.windows[-1], "startup")

    def clear(self, window):
        self._begin(window, "clear")

    def work(self, window):
        session, ours = window.session, sorted(x.file for x in self.unsaved if x.machine is self.machine)
        request = self.random.choice(["continue", f"Please build part {self.number} of the shop"])
        file = self.random.choice(ours) if ours and self.random.random() < 0.25 else f"f{self.number:02}.py"
        self._prompt(window, request)
        self.machine.write(file, f"{self.number}\n")
        session.edit(file)
        self.random.choice([session.hit_limit, lambda: session.answer("That part is done.")])()
        self.unsaved.add(Edit(self.machine, session.id, file))
        print("  ", request, file)

    def save(self, window):
        thread, done = self.random.choice(["csv", "login", "tax", None]), self.random.random() < 0.3
        covers = [each for each in window.handles if self.random.random() < 0.5]
        self._prompt(window, "Save where we are")
        objective = f"Finish {thread or self.number}"
        fields = {"thread": thread, "objective": objective, "done": done, "covers": covers}
        saved = save_in(window.session, session_id=window.session.id, **fields)
        covered = {window.session.id, *parse_checkpoint(Path(saved.path).read_bytes()).covers}
        self.unsaved -= {each for each in self.unsaved if each.session_id in covered}
        (self.closed.add if done else self.closed.discard)(saved.thread or saved.checkpoint_id[-6:])
        print("  ", saved.thread, done, covers, covered)

    def close(self, _):
        self.machine.sync()
        if listed := self._listed():
            name = self.random.choice(listed)
            words = self._unsaved_words(name)
            close(self.machine.code, thread=name)
            self.unsaved -= {each for each in self.unsaved if each.file in words}
            # A session that goes on after its task was closed has the same handle again.
            self.closed |= {name} & {"csv", "login", "tax"}
            assert name not in self._listed()
            print("  ", name)

    def commit(self, _):
        commit(self.machine.code, "Work")

    def branch(self, _):
        """Begins a branch, or merges the one that is checked out."""
        branch = self.machine.git("branch", "--show-current")
        if branch == "main":
            self.machine.git("switch", "-c", f"feature-{self.number}")
        else:
            commit(self.machine.code, "Finish")
            self.machine.git("switch", "main")
            self.machine.git("merge", "--no-ff", "-X", "theirs", "-m", "Merge", branch)

    def travel(self, _):
        self.machine.sync()
        self.machine = next(each for each in self.machines if each is not self.machine)
        with suppress(HandoffError):  # There may be nothing to apply, or changes in the way.
            self.machine.apply()

    def check_that_no_work_is_lost(self):
        words = " ".join(map(self._unsaved_words, self._listed()))
        assert [x for x in self.unsaved if x.machine is self.machine and x.file not in words] == []

    def _begin(self, window, source):
        os.environ["CLAUDE_PID"] = window.pid
        window.session = window.writer(self.machine.home, self.machine.code, branch=self._branch())
        in_a_hurry, at_leisure = (start_reading_for(each, self.machine.code) for each in (0, 600))
        assert in_a_hurry.lead == at_leisure.lead
        heard = hear_briefing(window.session, source)
        window.handles = re.findall(r"`(\S+)`", "".join(re.findall(r"In `covers`(.*)", heard.context)))
        lead = re.findall(r"^Handoff for `\S+`, thread `(\S+)`", heard.context) or window.handles[:1]
        listed, asked = set(self._listed()), resume(self.machine.code, sync="none")
        print("  ", window.session.id, heard.screen, listed)

        assert "closed and saved" not in heard.context
        assert not self.closed & {*lead, *listed}
        # A cleared window gets its own task back even if that is committed, and so in no list.
        is_own = source == "clear" and lead == window.handles[:1]
        assert is_own or set(lead) <= listed
        lines = re.findall(r"^- `(\S+)` \(", "\n".join(heard.listed), re.MULTILINE)
        for briefing, others in [(heard.context, lines), (asked.briefing, [x.thread for x in asked.threads])]:
            assert {each[-6:] for each in others} <= listed
            unnamed = {each for each in listed if f"{each}`" not in briefing}
            older = sum(map(int, re.findall(r"lists (\d+) older", briefing)))
            # A checkpoint without a thread is told without its handle.
            assert older <= len(unnamed) <= older + ("## Objective" in briefing), briefing
        self.check_that_no_work_is_lost()

    def _prompt(self, window, request):
        os.environ["CLAUDE_PID"] = window.pid
        window.session.branch = self._branch()
        hear(window.session, "prompt")
        window.session.ask(request)

    def _branch(self):
        return self.machine.git("branch", "--show-current")

    def _listed(self):
        return [each.entry.thread for each in threads(self.machine.code)]

    def _unsaved_words(self, name):
        briefing = resume(self.machine.code, thread=name, sync="none", max_tokens=8000).briefing
        return " ".join(each for each in briefing.split("\n## ") if each.startswith("Unsaved work"))


@pytest.mark.parametrize("seed", SEEDS)
def test_no_work_is_lost_no_closed_task_leads_and_all_lists_agree(tmp_path, seed):
    with clock.stopped():
        remotes = Remotes(tmp_path)
        day = Day(seed, [remotes.machine("a"), remotes.machine("b")])
        for _ in range(STEPS):
            day.step()
        for machine in day.machines:
            day.machine = machine
            with machine.active():
                day.start(None)
