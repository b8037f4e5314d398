"""A marked block at the end of the user's own instructions."""

import re

from session_handoff_clients.settings import Instructions

from ..documents import Document, Unparsable, separator

_BLOCK = re.compile(r"<!-- session-handoff:begin -->.*?<!-- session-handoff:end -->\n?", re.DOTALL)


def is_outdated(instructions: Instructions, document: Document) -> bool:
    """Whether the block is there, with another text than this version's."""
    found = _BLOCK.search(document["text"])
    return found is not None and found[0].strip() != instructions.text.strip()


def add(instructions: Instructions, document: Document) -> None:
    text = document["text"]
    if found := _BLOCK.search(text):
        document["text"] = text[: found.start()] + instructions.text + text[found.end() :]
    elif "<!-- session-handoff:" in text:
        raise Unparsable("one of the two session-handoff marks is missing")
    else:
        document["text"] = text + separator(text) + instructions.text


def remove(document: Document, before: Document) -> None:
    text = document["text"]
    found = _BLOCK.search(text)
    was_added_by_hand = _BLOCK.search(before["text"])
    if not found or was_added_by_hand:
        return
    above, below = text[: found.start()], text[found.end() :]
    # Text that the user added below the block must still start on a line of its own.
    gap = "\n" if below else separator(before["text"])
    document["text"] = above.removesuffix(gap) + below
