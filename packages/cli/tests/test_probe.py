import pytest

from repos import posix_only, write
from session_handoff_cli import _probe


@posix_only
@pytest.mark.parametrize(
    ("body", "cause"),
    [
        pytest.param("echo First >&2; echo Last >&2; exit 1", "Last", id="exits"),
        pytest.param("echo Not JSON; cat >/dev/null", "no answer", id="never-answers"),
    ],
)
def test_a_broken_server_fails_with_its_last_words(tmp_path, monkeypatch, body, cause):
    monkeypatch.setattr(_probe, "_SECONDS", 1)
    script = write(tmp_path / "server", f"#!/bin/sh\n{body}\n")
    script.chmod(0o755)
    assert _probe.server_fault(str(script)) == cause


def test_a_server_that_cannot_start_fails(tmp_path):
    assert "gone" in _probe.server_fault(str(tmp_path / "gone"))
