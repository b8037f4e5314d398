"""What our plugin tells the hook. It runs in Node here, and OpenCode itself is not run."""

import json
import shutil
import subprocess

import pytest

from repos import posix_only, write
from session_handoff_clients import opencode

pytestmark = [posix_only, pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")]

FIRST_PROMPTS = """
const messages = async ({ path }) => ({
  data: path.id === "fork" ? [{ info: { role: "user" }, parts: [{ type: "text" }] }] : [],
})
const plugin = await SessionHandoff({ client: { session: { messages } }, directory: "." })
for (const id of ["new", "fork"]) {
  await plugin.event({ event: { type: "session.created", properties: { info: { id } } } })
  await plugin["chat.message"]({ sessionID: id }, { message: {}, parts: [{ id: "prt" }] })
}
"""


@pytest.mark.parametrize(
    ("arguments", "is_window", "is_scripted"),
    [([], True, False), (["run", "serve", "it"], True, True), (["--print-logs", "serve"], False, False)],
)
def test_a_fork_is_no_start_and_a_server_is_no_window(tmp_path, arguments, is_window, is_scripted):
    hook = write(tmp_path / "hook", "#!/bin/sh\ncat >> told; echo >> told\n")
    hook.chmod(0o755)
    plugin = opencode.CLIENT.setup().files[1].entries[0].text.replace('"@SCRIPT@"', json.dumps(str(hook)))
    program = write(tmp_path / "plugin.mjs", plugin + FIRST_PROMPTS)
    subprocess.run(["node", program, *arguments], cwd=tmp_path, check=True)
    events = [
        opencode.CLIENT.dialect.read(json.loads(line))
        for line in (tmp_path / "told").read_text().splitlines()
    ]
    assert [(each.kind, bool(each.window), each.is_scripted) for each in events] == [
        ("started", is_window, is_scripted),
        ("resumed", is_window, is_scripted),
    ]
