from pathlib import Path
from typing import Any

import pytest

from repos import git
from samples import SNAPSHOT, TOKEN
from session_handoff_schema import Checkpoint, CheckpointArguments
from session_handoff_server import save as saving
from session_handoff_server.caller import Caller
from session_handoff_store.checkpoints import Store
from session_handoff_store.config import load_config
from use_cases import save


def stored(saved):
    return Path(saved.path).read_text("utf-8")


def test_a_token_is_masked_without_the_hash_beside_it(repo):
    head = git(repo, "rev-parse", "HEAD")
    saved = save(repo, validation=[f"{TOKEN} at {head}"])
    assert f"[REDACTED] at {head}" in stored(saved)
    assert "Masked a credential in `validation`." in saved.warnings


def test_a_doubtful_credential_gets_a_warning(repo):
    saved = save(repo, pending=["password: swordfish"])
    assert any(warning.startswith("`pending` may hold") for warning in saved.warnings)


def test_masking_can_be_switched_off(repo):
    config = load_config()._replace(redact_secrets=False)
    assert f"Use {TOKEN}" in stored(save(repo, validation=[f"Use {TOKEN}"], config=config))


class LaterArguments(CheckpointArguments):
    added: Any = None


class LaterCheckpoint(Checkpoint):
    added: Any = None


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        pytest.param(True, True, id="true"),
        pytest.param(False, False, id="false"),
        pytest.param(7, 7, id="a number"),
        pytest.param([1, True, TOKEN], [1, True, "[REDACTED]"], id="a mixed list"),
        pytest.param({"done": True, "by": [TOKEN]}, {"done": True, "by": ["[REDACTED]"]}, id="a mapping"),
    ],
)
def test_masking_changes_only_the_text_in_an_argument(repo, monkeypatch, given, kept):
    # Every stored argument holds only text today, so this test adds one, as a later release would.
    added, add = [], Store.add
    monkeypatch.setattr(saving, "Checkpoint", LaterCheckpoint)
    monkeypatch.setattr(Store, "add", lambda store, each: added.append(each) or add(store, each))
    arguments = LaterArguments.parse(SNAPSHOT | {"next_step": f"Use {TOKEN}", "added": given})
    saved = saving.save(load_config(), arguments, Caller("codex", repo))
    [checkpoint] = added
    assert repr(checkpoint.added) == repr(kept)  # `==` would take 1 for True.
    assert "Use [REDACTED]" in stored(saved)
