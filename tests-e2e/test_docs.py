"""The manual says what the product does."""

import os
import platform
import re
import subprocess
import sys

import pytest

from guide import follow_the_guide, run_on
from machines import Machine, Remotes
from product import ROOT, cli_json, context_of, hook, shell_blocks
from repos import posix_only
from session_handoff_server.mcp.tools import TOOLS
from session_handoff_store.config import Config


def page(name):
    return (ROOT / name).read_text("utf-8")


@posix_only
@pytest.mark.slow
def test_the_sync_page_leads_from_an_empty_remote_to_apply(tmp_path):
    remotes = Remotes(tmp_path)
    laptop, desktop = (Machine(tmp_path / name, remotes.code) for name in ("laptop", "desktop"))
    connect, send, apply = shell_blocks(ROOT / "docs" / "sync.md")

    for machine in (laptop, desktop):
        machine.save()
        run_on(machine, connect, remotes)
    laptop.write("cart.py")
    run_on(laptop, send, remotes)
    [shown] = re.findall(r"```text\n(.*?)\n```", page("docs/sync.md"), re.DOTALL)
    briefing = context_of(hook("SessionStart", desktop.code, env=desktop.env))
    assert shown.replace("laptop", platform.node()) in briefing
    run_on(desktop, apply, remotes)
    assert desktop.work() == laptop.work()
    assert len(cli_json("history", "--all", env=desktop.env)["checkpoints"]) == 2


@posix_only
@pytest.mark.slow
def test_the_guides_commands_print_what_it_shows(tmp_path):
    remotes = Remotes(tmp_path)
    follow_the_guide(*(Machine(tmp_path / name, remotes.code) for name in ("first", "second")), remotes)


def test_the_readmes_briefing_is_the_demos():
    demo = subprocess.check_output([sys.executable, ROOT / "scripts" / "demo.py"], text=True)
    # The transcript's folder is named after the demo's throwaway one.
    demo = re.sub(r"(?<=\.claude)\Wprojects\W[\w-]+-shop\W", "/projects/-home-you-shop/", demo)
    demo = demo.replace(f"~{os.sep}", "~/")
    [briefing] = re.findall(r"```markdown\n(.*?)```", page("README.md"), re.DOTALL)
    assert briefing in demo


def test_every_config_key_is_documented():
    assert all(f"| `{key}` |" in page("docs/configuration.md") for key in Config._fields)


def test_every_field_of_every_tool_is_documented():
    for tool in TOOLS.values():
        for name in (*tool.arguments.model_fields, *tool.result.model_fields):
            assert f"`{name}`" in page("docs/tools.md")


def anchors_in(file):
    titles = re.findall(r"(?m)^#+ (.*)", file.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_every_relative_link_leads_somewhere():
    for pattern in ("*.md", "docs/*.md", "packages/*/README.md", "*/README.md", "integrations/*/README.md"):
        for file in ROOT.glob(pattern):
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", file.read_text("utf-8")):
                target = file.parent / path if path else file
                assert target.exists(), f"{file}: {path}"
                assert not anchor or anchor in anchors_in(target), f"{file}: {path}#{anchor}"


@posix_only
def test_the_script_for_checking_by_hand_passes():
    output = subprocess.check_output(["sh", ROOT / "integrations" / "check.sh"], text=True)
    assert output.endswith("The command and the hook work.\n")
