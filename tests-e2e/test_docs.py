"""The manual says what the product does."""

import json
import os
import re
import subprocess
import sys

from product import ROOT, cli, cli_json, shell_blocks
from repos import make_bare, posix_only
from samples import SNAPSHOT
from session_handoff_server._mcp.tools import TOOLS
from session_handoff_store.config import Config


def page(name):
    return (ROOT / name).read_text("utf-8")


@posix_only
def test_the_sync_guide_leads_from_an_empty_remote_to_a_second_machine(tmp_path, home):
    remote, laptop = make_bare(tmp_path / "remote.git"), {"HOME": str(tmp_path / "laptop")}
    for env in ({}, laptop):
        cli("checkpoint", "--project-key", "shop", stdin=json.dumps(SNAPSHOT), env=env)
        guide = shell_blocks(ROOT / "docs" / "sync.md")[0].replace(
            "git@git.example:you/handoff.git", str(remote)
        )
        subprocess.run(["sh", "-ec", guide], env=os.environ | env, check=True)
    saved = cli_json("checkpoint", "--project-key", "shop", stdin=json.dumps(SNAPSHOT), env=laptop)
    assert cli_json("resume", "--project-key", "shop")["checkpoint_id"] == saved["checkpoint_id"]
    assert len(cli_json("history", "--all")["checkpoints"]) == 3


def test_the_briefings_in_the_manual_are_the_demos():
    demo = subprocess.check_output([sys.executable, ROOT / "scripts" / "demo.py"], text=True)
    # The transcript's folder is named after the demo's throwaway one.
    demo = re.sub(r"(?<=\.claude)\Wprojects\W[\w-]+-shop\W", "/projects/-home-you-shop/", demo)
    demo = demo.replace(f"~{os.sep}", "~/")
    for name in ("README.md", "docs/recovery.md"):
        [briefing] = re.findall(r"```markdown\n(.*?)```", page(name), re.DOTALL)
        assert briefing in demo, name


def test_every_config_key_is_documented():
    assert all(f"| `{key}` |" in page("docs/configuration.md") for key in Config._fields)


def test_every_field_of_every_tool_is_documented():
    for tool in TOOLS.values():
        for name in (*tool.arguments.model_fields, *tool.result.model_fields):
            assert f"`{name}`" in page("docs/tools.md")


def test_every_relative_link_leads_somewhere():
    for pattern in ("*.md", "docs/*.md", "packages/*/README.md", "*/README.md", "integrations/*/README.md"):
        for file in ROOT.glob(pattern):
            for target in re.findall(r"\]\((?!https?:)([^)#]+)", file.read_text("utf-8")):
                assert (file.parent / target).exists(), f"{file}: {target}"


@posix_only
def test_the_script_for_checking_by_hand_passes():
    output = subprocess.check_output(["sh", ROOT / "integrations" / "check.sh"], text=True)
    assert output.endswith("The command and the hook work.\n")
