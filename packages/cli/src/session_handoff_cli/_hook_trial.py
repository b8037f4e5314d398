"""Runs a hook's command as its client would, on a made-up event in a throwaway folder."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from session_handoff_briefing.text import one_line
from session_handoff_clients.client import Client
from session_handoff_server.hooks.failures import log_of
from session_handoff_store.config import TRIAL_VARIABLE

_SECONDS = 30  # As long as a client waits.
REPAIR = "If the error names something of yours, correct it. If not, reinstall or upgrade Session Handoff."


def hook_fault(client: Client, command: str | list[str]) -> str | None:
    """What went wrong and what to do about it, or None if the hook works."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        app, project = Path(scratch, "app"), Path(scratch, "project")
        project.mkdir()
        if cause := _run(client, command, app, project):
            shown = command if isinstance(command, str) else " ".join(command)
            install = f"`session-handoff install {client.name}`"
            fix = f"Correct it if you wrote it. Otherwise reinstall Session Handoff, and run {install}."
            return f"{client.title}'s command `{shown}` {cause}. {fix}"
        if (log := log_of(client.name, app)).exists():
            return f"{client.title}'s hook fails on a made-up session. {REPAIR}\n{traceback_in(log)}"
    return None


def traceback_in(log: Path) -> str:
    """Indented, to stand below a finding."""
    return "\n".join(f"      {line}" for line in log.read_text("utf-8", "replace").splitlines())


def _run(client: Client, command: str | list[str], app: Path, project: Path) -> str | None:
    """Why the client would get no answer from the command, if it would get none."""
    # HOME stays, since the command may need it to find its program. Our variables would lead to real data.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("SESSION_HANDOFF_")}
    try:
        done = subprocess.run(
            _in_shell(command) if isinstance(command, str) else command,
            input=json.dumps({**client.setup().start_event, "cwd": str(project)}),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            cwd=project,
            env=variables | {TRIAL_VARIABLE: str(app)},
            timeout=_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return f"gave no answer in {_SECONDS} s"
    except OSError as error:
        return f"cannot start ({error.strerror})"
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        return f"exits with status {done.returncode} ({one_line(last_line, 300) or 'no message'})"
    return None


def _in_shell(line: str) -> list[str]:
    if sys.platform == "win32":
        return ["powershell", "-NoProfile", "-Command", line]
    return [shutil.which("bash") or "/bin/sh", "-c", line]
