"""The last line of a file that is wholly ours. Its digest shows whether the user has edited the file."""

import hashlib
from typing import NamedTuple

from ..documents import Document


class Signature(NamedTuple):
    """That line, as a comment in the file's own language."""

    comment_start: str
    comment_end: str = ""

    def signed(self, body: str) -> str:
        digest = hashlib.sha256(body.encode()).hexdigest()[:8]
        return f"{body}{self._mark()} ({digest}), which leaves it alone once you edit it.{self.comment_end}\n"

    def is_in(self, document: Document) -> bool:
        return self._mark() in document["text"]

    def is_unedited(self, document: Document) -> bool:
        text: str = document["text"]
        return text == self.signed(text.partition(self._mark())[0])

    def _mark(self) -> str:
        return f"\n{self.comment_start}Written by `session-handoff install`"
