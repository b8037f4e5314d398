"""The whole of a skill's file."""

from session_handoff_clients.settings import Skill

from ..documents import Document, NotOurs
from .signature import Signature

_SIGNATURE = Signature("<!-- ", " -->")


def is_outdated(skill: Skill, document: Document) -> bool:
    """Whether it is an earlier version's text. One that the user edited is theirs to keep."""
    return _SIGNATURE.is_unedited(document) and document["text"] != _SIGNATURE.signed(skill.text)


def is_taken(document: Document) -> bool:
    """Whether another skill has our name."""
    return bool(document["text"]) and not _SIGNATURE.is_in(document)


def add(skill: Skill, document: Document) -> None:
    if is_taken(document):
        raise NotOurs("it is another `handoff` skill. Rename that one to install ours")
    if not document["text"] or _SIGNATURE.is_unedited(document):
        document["text"] = _SIGNATURE.signed(skill.text)


def remove(document: Document, before: Document) -> None:
    if _SIGNATURE.is_unedited(document):
        document["text"] = before["text"]
