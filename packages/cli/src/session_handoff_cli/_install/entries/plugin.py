"""The whole of a JavaScript file that runs our hook."""

import json
import re
from contextlib import suppress

from session_handoff_clients.settings import Plugin

from ..documents import Document, NotOurs
from ..invocation import Invocation, is_script
from .signature import Signature

_SIGNATURE = Signature("// ")
_PLACEHOLDER = '"@SCRIPT@"'
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')


def registered_call(document: Document) -> Invocation | None:
    """The command that the plugin runs, if the plugin is there and is ours."""
    if not _SIGNATURE.is_in(document):
        return None
    return Invocation(_script_in(document["text"]), is_respelled=not _SIGNATURE.is_unedited(document))


def is_outdated(plugin: Plugin, document: Document) -> bool:
    """Whether it is an earlier version's text. One that the user edited is theirs to keep."""
    text: str = document["text"]
    return _SIGNATURE.is_unedited(document) and text != _text(plugin, _script_in(text) or "")


def is_taken(document: Document) -> bool:
    """Whether another plugin has our file's name."""
    return bool(document["text"]) and not _SIGNATURE.is_in(document)


def add(plugin: Plugin, document: Document, script: str) -> None:
    if is_taken(document):
        raise NotOurs("it is another plugin. Rename that one to install ours")
    if not document["text"] or _SIGNATURE.is_unedited(document):
        document["text"] = _text(plugin, script)


def remove(document: Document, before: Document) -> None:
    if _SIGNATURE.is_unedited(document):
        document["text"] = before["text"]


def _text(plugin: Plugin, script: str) -> str:
    return _SIGNATURE.signed(plugin.text.replace(_PLACEHOLDER, json.dumps(script)))


def _script_in(text: str) -> str | None:
    for literal in _STRING.findall(text):
        with suppress(ValueError):  # JavaScript has escapes that JSON lacks.
            if is_script(script := json.loads(literal)):
                return str(script)
    return None
