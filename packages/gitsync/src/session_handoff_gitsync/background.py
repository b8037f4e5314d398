"""Starts one of our modules in a process that outlives this one."""

import subprocess
import sys
import threading

__all__ = ["start_in_background"]


def start_in_background(module: str, *arguments: str) -> None:
    """Return at once. The process shares no pipe with us, so no client waits for it. Raises OSError."""
    no_console = 0
    if sys.platform == "win32":
        no_console = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=no_console,
    )
    threading.Thread(target=process.wait, daemon=True).start()  # This leaves no zombie in a server.
