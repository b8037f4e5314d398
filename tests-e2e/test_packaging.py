"""Every way to install, from a fresh clone of the working tree, outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest

from guide import follow_the_guide, run_on
from machines import Machine, Remotes
from package_index import FOR_UV, UV, unpack_release_0_2
from product import ROOT, Wire, shell_blocks
from repos import commit, git, make_repo, posix_only
from samples import SNAPSHOT

needs_the_index = pytest.mark.packaging


@pytest.fixture
def clone(tmp_path, home, monkeypatch):
    """A repository of the working tree, and a PATH with uv but without this environment's product."""
    folder = make_repo(tmp_path / "clone", empty=True)
    listing = ("-c", "safe.directory=*", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    names = [name for name in git(ROOT, *listing).split("\0") if (ROOT / name).is_file()]
    commit(folder, "Release", **{name: (ROOT / name).read_bytes() for name in names})
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in ("uv", "uvx"):
        (tools / name).symlink_to(Path(UV).with_name(name))
    path = [home / ".local" / "bin", tools, Path(shutil.which("git")).parent, os.defpath]
    settings = {"PATH": os.pathsep.join(map(str, path)), "UV_PYTHON": os.path.realpath(sys.executable)}
    for name, value in (FOR_UV | settings).items():
        monkeypatch.setenv(name, value)
    return folder


def run(*command, cwd=None, status=0):
    done = subprocess.run(
        command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def hand_off(command, repo):
    with Wire(repo, name="claude-code", command=command) as first:
        saved = first.ok("memory_checkpoint", SNAPSHOT)
    with Wire(repo, name="codex-mcp-client", command=command) as second:
        assert second.ok("memory_resume")["checkpoint_id"] == saved["checkpoint_id"]


def test_every_pin_names_the_one_shared_version():
    files = [ROOT / "pyproject.toml", *ROOT.glob("packages/*/pyproject.toml")]
    projects = [tomllib.loads(file.read_text("utf-8"))["project"] for file in files]
    [shared] = {project["version"] for project in projects}
    pins = {
        pin for project in projects for pin in project["dependencies"] if pin.startswith("session-handoff")
    }
    assert pins == {f"{project['name']}=={shared}" for project in projects[1:]}


@needs_the_index
@posix_only
def test_the_readmes_commands_work(clone, home):
    (home / ".claude").mkdir()
    blocks = [block for block in shell_blocks(ROOT / "README.md") if "nox" not in block]
    output = run("sh", "-ec", "".join(blocks), cwd=clone)
    assert "Make test_refund_total pass" in output
    assert "server and hooks registered" in output
    assert str(home / ".local" / "bin" / "session-handoff") in (home / ".claude.json").read_text()

    upgrade, remove = shell_blocks(ROOT / "docs" / "upgrading.md")
    assert "server and hooks registered" in run("sh", "-ec", upgrade, cwd=clone)
    run("sh", "-ec", remove, cwd=clone)
    assert not (home / ".claude.json").exists()


@needs_the_index
def test_the_handoff_runs_from_uv_tool_install(clone, repo):
    run("uv", "tool", "install", f"git+{clone.as_uri()}")
    hand_off(["session-handoff", "mcp"], repo)


@needs_the_index
def test_the_handoff_runs_from_uvx_which_install_refuses(clone, repo):
    uvx = ["uvx", "--from", f"git+{clone.as_uri()}", "session-handoff"]
    hand_off([*uvx, "mcp"], repo)
    assert "throwaway uvx environment" in run(*uvx, "install", "codex", status=1)


@pytest.fixture
def wheels(clone):
    """The folder of built wheels. An empty environment, `env`, waits for them."""
    run("uv", "build", "--all-packages", cwd=clone)
    run("uv", "venv", "env")
    return clone / "dist"


@needs_the_index
@posix_only
def test_the_schema_stands_alone(wheels):
    run("uv", "pip", "install", "--python", "env", *wheels.glob("*schema*.whl"))
    assert not re.search("(?im)^(mcp|typer|gitpython)", run("uv", "pip", "list", "--python", "env"))
    run("env/bin/python", "-c", "from session_handoff_schema import *; checkpoint_json_schema()")


@needs_the_index
@posix_only
def test_the_handoff_runs_from_wheels(wheels, repo, tmp_path):
    run("uv", "pip", "install", "--python", "env", *wheels.glob("*.whl"))
    hand_off([tmp_path / "env" / "bin" / "session-handoff", "mcp"], repo)


@needs_the_index
@posix_only
@pytest.mark.parametrize("source", ["wheels", "a git URL"])
def test_the_guide_runs_after_an_upgrade_over_checkpoints_and_a_waiting_parcel(source, clone, tmp_path):
    run("uv", "tool", "install", unpack_release_0_2(tmp_path / "release"))
    remotes = Remotes(tmp_path)
    first, second = (Machine(tmp_path / name, remotes.code) for name in ("first", "second"))
    set_up = (
        "session-handoff install codex; session-handoff connect git@git.example:you/handoff.git --carry-work"
    )
    assert "0.2.0" in run_on(first, f"session-handoff --version; {set_up}", remotes)
    first.write("tax.py")
    run_on(first, f"echo '{json.dumps(SNAPSHOT | {'thread': 'vat'})}' | session-handoff checkpoint", remotes)
    assert "`session-handoff apply` brings" in run_on(second, set_up, remotes)

    if source == "wheels":
        run("uv", "build", "--all-packages", "--wheel", cwd=clone)
        [root] = clone.glob("dist/session_handoff-*.whl")
        others = (f"--with={each}" for each in clone.glob("dist/session_handoff_*.whl"))
        run("uv", "tool", "install", "--reinstall", root, *others)
    else:
        run("uv", "tool", "install", "--reinstall", f"git+{clone.as_uri()}")
    for machine in (first, second):
        checked = run_on(
            machine, "session-handoff --version; session-handoff install; session-handoff doctor", remotes
        )
        assert version("session-handoff") in checked
    assert "Continue the task `vat`." in run_on(second, "session-handoff continue --yes", remotes)
    assert second.work() == first.work()

    run_on(second, "git restore .; session-handoff close vat; session-handoff sync", remotes)
    run_on(first, "git restore .; session-handoff sync", remotes)
    follow_the_guide(first, second, remotes)
