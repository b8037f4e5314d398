"""Where each client keeps its transcripts. People use one folder for each of their accounts."""

import os
from collections.abc import Iterator
from pathlib import Path

from session_handoff_clients.client import Client
from session_handoff_clients.disk import real_path
from session_handoff_clients.registry import CLIENTS
from session_handoff_store import state

__all__ = ["forget_home", "remember_home"]


def remember_home(client: Client) -> None:
    """Note the client's present folder, so that a session under another still finds its transcripts."""
    if (entry := _entry(client)) not in (known := _remembered()):
        state.CLIENT_HOMES.write("all", [*known, entry])


def forget_home(client: Client) -> None:
    """Stop looking in the client's present folder from under another."""
    if others := [each for each in _remembered() if each != _entry(client)]:
        state.CLIENT_HOMES.write("all", others)
    else:
        state.CLIENT_HOMES.remove("all")


def every_home() -> Iterator[tuple[Client, Path]]:
    """Each client's present folder, and the others for which it was set up. Only those that exist."""
    remembered = _remembered()
    for client in CLIENTS.values():
        homes = [str(client.home()), *(home for name, home in remembered if name == client.name)]
        for home in dict.fromkeys(real_path(home) for home in homes if os.path.isdir(home)):
            yield client, home


def _entry(client: Client) -> tuple[str, str]:
    return client.name, str(client.home())


def _remembered() -> list[tuple[str, str]]:
    return state.CLIENT_HOMES.read("all") or []
