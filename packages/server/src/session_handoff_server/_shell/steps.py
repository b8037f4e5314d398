"""Splits a command line into the programs that it runs. This is no full shell parser, and runs nothing."""

import functools
import os
import re
from typing import NamedTuple

_MAX_CHARACTERS = 20_000
_SHELLS = ("sh", "bash", "zsh", "dash")
_HEREDOC = re.compile(r"""(?<!<)<<-?\s*["']?([A-Za-z_]\w*)""")
_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
      | (?P<redirect>[\d&]?>>?(?:&[\d-])?|<+-?)
      | (?P<operator>&&|\|\||\|&?|[;&\n])
      | (?P<word>(?:"(?:[^"\\]|\\.)*+"|'[^']*+'|\\.|[^\s"'\\|&;<>()])++)""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED = re.compile(r""""((?:[^"\\]|\\.)*+)"|'([^']*+)'""", re.DOTALL)
# These only start the program that follows them.
_PREFIX = re.compile(
    r"\w+=.*|sudo|time|env|command|exec|nohup|rtk|timeout|\d+[smh]?|if|then|else|do|[{!]", re.S
)


class Step(NamedTuple):
    """One program of a command line."""

    words: tuple[str, ...]
    """The program and its arguments, without quotes."""
    written: tuple[str, ...]
    """The files into which its output is redirected."""
    then: str
    """The operator that follows it, or an empty text at the end."""
    is_elsewhere: bool = False
    """Its paths may be those of another machine."""

    @property
    def program(self) -> str:
        return _program_at(self.words[0]) if self.words else ""


@functools.lru_cache(maxsize=256)
def _program_at(path: str) -> str:
    return os.path.basename(path).removesuffix(".exe")


def steps_of(command: str) -> list[Step]:
    """The command's programs, in order, with those of a script that it hands to another shell."""
    return [each for step in _split(command) for each in _unwrapped(step)]


def _unwrapped(step: Step) -> list[Step]:
    """As in `bash -c "pytest | tail"`, where the pipe hides as much as it does outside the quotes."""
    if len(step.words) < 3:
        return [step]
    shell, flag, script = step.words[-3:]
    is_script = os.path.basename(shell) in _SHELLS and re.fullmatch("-l?c", flag)
    if not (is_script and (inner := _split(script))):
        return [step]
    *first, last = inner
    then = "&" if last.then == "&" else step.then
    # A script that another program starts may run in a container, on files that are not ours.
    steps = [*first, last._replace(written=last.written + step.written, then=then)]
    return [each._replace(is_elsewhere=len(step.words) > 3) for each in steps]


def _split(command: str) -> list[Step]:
    steps: list[Step] = []
    words: list[str] = []
    written: list[str] = []
    redirect = ""
    script = _without_heredocs(command)[:_MAX_CHARACTERS].replace("\\\n", " ").strip()
    for token in _TOKEN.finditer(script):
        if token["redirect"]:
            redirect = "" if ">&" in token[0] else token[0]
        elif token["operator"] and (words or written):
            steps.append(Step(tuple(words), tuple(written), token[0]))
            words, written = [], []
        elif token["word"]:
            word = _QUOTED.sub(lambda quoted: quoted[1] or quoted[2] or "", token[0])
            if ">" in redirect:
                written.append(word)
            elif not redirect and (words or not _PREFIX.fullmatch(word)):
                words.append(word)
            redirect = ""
    if words or written:
        steps.append(Step(tuple(words), tuple(written), ""))
    return steps


def _without_heredocs(command: str) -> str:
    """A here-document's body is data, however much it looks like commands."""
    kept, closing_word = [], None
    for line in command.split("\n"):
        if closing_word is None:
            kept.append(line)
            opening = _HEREDOC.search(line)
            closing_word = opening[1] if opening else None
        elif line.strip() == closing_word:
            closing_word = None
    return "\n".join(kept)
