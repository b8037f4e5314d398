"""The command that clients are told to run."""

import re
import sys
from pathlib import Path, PureWindowsPath

from session_handoff_store.errors import HandoffError

NAME = "session-handoff"
_UV_CACHE_FOLDER = re.compile(r"(archive|environments|builds)-v\d+")


def running_script() -> Path:
    """This command's absolute path. A symlink is kept, since it is what survives an upgrade."""
    script = Path(sys.argv[0]).absolute()
    return script.with_suffix(".exe") if sys.platform == "win32" else script


def installed_script() -> str:
    """The path to register. Raises HandoffError if it will not last."""
    if any(_UV_CACHE_FOLDER.fullmatch(part) for part in Path(sys.prefix).parts):
        raise HandoffError(
            "This is a throwaway uvx environment, which uv may delete at any time. Install with "
            "`uv tool install --compile-bytecode <clone or git+URL>`, then run `session-handoff install`."
        )
    script = running_script()
    if not (is_script(str(script)) and script.is_file()):
        raise HandoffError(f"Run this through the installed `{NAME}` command, not {script}.")
    return str(script)


def is_script(command: str) -> bool:
    """Whether the command is some installation of ours."""
    name = PureWindowsPath(command).name  # This kind of path takes either slash.
    return name.lower() in (NAME, f"{NAME}.exe")
