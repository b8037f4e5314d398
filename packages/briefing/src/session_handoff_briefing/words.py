"""The user's words as a list, within any room. A briefing shows them, and so does a compaction's record."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import dropwhile

from session_handoff_schema.parcel import Said

from .clipping import last_sentences, shorten
from .requests import is_short_reply
from .section import quoted
from .text import clip, one_line, size

_LEAST_CAP = 120  # Below this, fewer messages tell more than shorter ones.
_TINY_CAP = 24
_LATEST = 3
_MAY_BE_A_RULE = re.compile(
    r"(?i)\b(?:never|always|must|only|instead|avoid|make sure|from now on|should\w*|do not|don\W?t)\b|^no\b"
)
_JUST_SAID, _REFUSED = "\n  (the agent had just said: {})", "\n  (to refuse this step: {})"


class Words:
    """All that the user said, oldest first. An exact repeat stands once, in its last place."""

    def __init__(self, said: Sequence[Said]) -> None:
        self._said = said
        places = sorted({each: number for number, each in enumerate(said)}.values())
        self._sizes = {number: size(" ".join(said[number].text.split())) for number in places}
        # The latest words come before the first, so that a correction is never dropped for what it corrects.
        worded = [number for number in places if not said[number].is_filler]
        rules = [
            number for number in worded if said[number].refused or _MAY_BE_A_RULE.search(said[number].text)
        ]
        longer = [number for number in worded if not is_short_reply(said[number].text)]
        latest = places[::-1]
        wanted = (*worded[-1:], *worded[:1], *latest[:_LATEST], *rules[::-1], *longer[::-1], *latest)
        self._most_wanted = list(dict.fromkeys(wanted))

    def within(self, room: int) -> dict[int, str]:
        """The line of each message, by its place. One cap serves them all. A message without room gets ""."""
        wanted = self._most_wanted
        fitting = bisect_right(
            range(len(wanted)), room, key=lambda n: self._cost(wanted[: n + 1], _LEAST_CAP)
        )
        shown = wanted[: max(fitting, 2 if room >= 4 * _TINY_CAP else 1)]
        cap = _TINY_CAP + bisect_right(range(_TINY_CAP + 1, room), room, key=lambda n: self._cost(shown, n))
        return dict.fromkeys(self._sizes, "") | {each: _line(self._said[each], cap) for each in shown}

    def _cost(self, places: Sequence[int], cap: int) -> int:
        return sum(
            len("\n- ") + min(self._sizes[n], cap) + size(_context(self._said[n], cap)) for n in places
        )


def list_of(lines: Sequence[str], left_out: int = 0) -> str:
    """The lines. A count stands where the first message is missing, and `left_out` came after the first."""
    if not (missing := max(left_out, 0) + lines.count("")):
        return "".join(lines)
    place = 1 if left_out > 0 else lines.index("")
    is_one_gap = "" not in dropwhile(lambda line: not line, lines[place:])
    count = f"\n- […{missing} more of the user's messages cut{'' if is_one_gap else ', here and below'}]"
    return "".join((*lines[:place], count, *lines[place:]))


def _line(said: Said, cap: int) -> str:
    return f"\n- {quoted(one_line(shorten(said.text, cap), cap))}{_context(said, cap)}"


def _context(said: Said, cap: int) -> str:
    """What the words make no sense without. A proposal stands at the end of the agent's message."""
    if cap < _LEAST_CAP or not (said.question or said.refused):
        return ""
    return (
        _JUST_SAID.format(last_sentences(said.question, cap))
        if said.question
        else _REFUSED.format(clip(said.refused, cap))
    )
