"""The whole of a skill's file. A digest in its last line shows whether the user has since edited it."""

import hashlib

from session_handoff_server.clients import Skill

from ..documents import Document, NotOurs

_MARK = "\n<!-- Written by `session-handoff install`"


def is_outdated(skill: Skill, document: Document) -> bool:
    """Whether it is an earlier version's text. One that the user edited is theirs to keep."""
    return _is_unedited(document["text"]) and document["text"] != _signed(skill.text)


def is_taken(document: Document) -> bool:
    """Whether another skill has our name."""
    return bool(document["text"]) and _MARK not in document["text"]


def add(skill: Skill, document: Document) -> None:
    text = document["text"]
    if is_taken(document):
        raise NotOurs("it is another `handoff` skill. Rename that one to install ours")
    if not text or _is_unedited(text):
        document["text"] = _signed(skill.text)


def remove(document: Document, before: Document) -> None:
    if _is_unedited(document["text"]):
        document["text"] = before["text"]


def _signed(body: str) -> str:
    digest = hashlib.sha256(body.encode()).hexdigest()[:8]
    return f"{body}{_MARK} ({digest}), which leaves it alone once you edit it. -->\n"


def _is_unedited(text: str) -> bool:
    body = text.partition(_MARK)[0]
    return text == _signed(body)
