from pathlib import Path

from repos import git
from samples import TOKEN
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
    saved = save(repo, pending=["DB_PASSWORD=hunter2abc"])
    assert any(warning.startswith("`pending` may hold") for warning in saved.warnings)


def test_masking_can_be_switched_off(repo):
    config = load_config()._replace(redact_secrets=False)
    assert f"Use {TOKEN}" in stored(save(repo, validation=[f"Use {TOKEN}"], config=config))
