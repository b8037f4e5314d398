"""Runs the manual's commands as they are written."""

import os
import re
import subprocess

from product import ROOT
from repos import write


def run_on(machine, commands, remotes):
    """A script that says how it was started stands for the machine's one client."""
    client = write(machine.home / "bin" / "codex", '#!/bin/sh\necho "Codex was asked: $1"\n')
    client.chmod(0o755)
    environment = os.environ | machine.env | {"PATH": f"{client.parent}{os.pathsep}{os.environ['PATH']}"}
    commands = commands.replace("git@git.example:you/handoff.git", str(remotes.data))
    return subprocess.check_output(["sh", "-ec", commands], cwd=machine.code, env=environment, text=True)


def follow_the_guide(first, second, remotes):
    output = ""
    for kind, block in re.findall(
        r"```(sh|text)\n(.*?)```", (ROOT / "docs/guide.md").read_text("utf-8"), re.S
    ):
        if kind == "text":
            assert set(block.splitlines()) <= set(output.splitlines()), output
        else:
            output = run_on(second if "# On the second machine" in block else first, block, remotes)
            assert (
                "continue --in" not in block or "Codex was asked: Continue the task `csv-export`." in output
            )
    assert "Codex was asked: Continue the task `tax-rounding`." in output
    assert second.work() == first.work()
    assert second.git("status", "--short") == "?? test_tax.py"

    run_on(second, "echo 'def test_rounding(): ...' >> test_tax.py; session-handoff sync", remotes)
    assert "Replaced the earlier changes" in run_on(first, "session-handoff continue --yes", remotes)
    assert second.work() == first.work()
