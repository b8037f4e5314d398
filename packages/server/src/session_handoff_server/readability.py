"""Whether a client's transcripts are still understood. A change of their private format shows here first."""

from itertools import islice
from pathlib import Path
from time import time
from typing import NamedTuple

from session_handoff_clients.client import Client
from session_handoff_clients.search import Search
from session_handoff_clients.session import Request, Session
from session_handoff_store.config import load_config

from .folders import worked_in

__all__ = ["Readability", "readability"]

_RECENT_SECONDS = 14 * 86400
_SAMPLE = 10
_MAX_OPENED = 50
_TELLING_RECORDS = 3


class Readability(NamedTuple):
    """How many recent transcripts were tried, and how many of them made sense."""

    tried: int
    understood: int


def readability(client: Client) -> Readability:
    """Try the client's latest transcripts, of any project that is not ignored."""
    ignored = load_config().ignore_folders
    everywhere = Search(client.home(), root=Path(client.home().anchor), since=time() - _RECENT_SECONDS)
    latest = map(client.reader.read, islice(client.reader.find(everywhere), _MAX_OPENED))
    sessions = islice((session for session in latest if not worked_in(session, ignored)), _SAMPLE)
    verdicts = [_is_understood(session) for session in sessions if not _is_empty(session)]
    return Readability(len(verdicts), sum(verdicts))


def _is_empty(session: Session) -> bool:
    """As when a client is opened and closed again."""
    return not session.events and session.unknown_records + session.damaged_records < _TELLING_RECORDS


def _is_understood(session: Session) -> bool:
    return bool(session.of(Request)) and session.damaged_records <= len(session.events)
