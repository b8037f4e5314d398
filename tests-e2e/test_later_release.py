"""A later release may share this machine's state, and keep more in it."""

import json
import zlib

from product import cli, context_of, hook
from samples import SNAPSHOT


def with_one_more_field(value):
    """Each innermost object or list gains one."""
    if not isinstance(value, dict | list):
        return value
    items = value.values() if isinstance(value, dict) else value
    is_innermost = not any(isinstance(item, dict | list) for item in items)
    if isinstance(value, list):
        return [*value, 1] if is_innermost else list(map(with_one_more_field, value))
    return {key: with_one_more_field(item) for key, item in value.items()} | (
        {"new": 1} if is_innermost else {}
    )


def test_the_hook_and_a_save_work_on_state_that_has_one_more_field(home, repo):
    cli("checkpoint", stdin=json.dumps(SNAPSHOT), cwd=repo)
    hook("SessionStart", repo)
    files = [file for kind in ("tenants", "known") for file in (home / ".session-handoff" / kind).iterdir()]
    assert len(files) == 2
    for file in files:
        body = json.dumps(with_one_more_field(json.loads(file.read_bytes().partition(b"\n")[2]))).encode()
        file.write_bytes(b"%d\n%b" % (zlib.crc32(body), body))

    hook("UserPromptSubmit", repo)
    assert SNAPSHOT["objective"] in context_of(hook("SessionStart", repo, session_id="next"))
    cli("checkpoint", stdin=json.dumps(SNAPSHOT), cwd=repo)
    assert not (home / ".session-handoff" / "hook-failures").exists()
