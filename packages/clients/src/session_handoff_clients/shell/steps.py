"""Splits a command line into the programs that it runs, and tells which of them read, check or edit.

This is no full shell parser, and runs nothing.
"""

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

_READERS = frozenset(
    """
    [ [[ ag awk basename bat cat cd cmp column cut date df diff dirname done du echo esac exit export
    false fd fi file find for get-childitem get-content grep head hexdump id jq less ls lsof nl od popd
    printenv printf ps pushd pwd read readlink realpath rg sed select-string set sleep sort source stat
    strings tail tee test tr tree true type uname uniq wc whereis which while whoami xargs xxd yq
    """.split()  # noqa: SIM905
)
_GIT_READERS = re.compile(
    r"blame|branch|cat-file|check-ignore|config|describe|diff.*|fetch|for-each-ref|grep|log|ls-.*|merge-base"
    r"|reflog|remote|rev-.*|shortlog|show.*|status|symbolic-ref"
)
_ASKS_ONLY = frozenset(("--help", "--version", "help", "version", "view", "list", "status", "show", "diff"))
_NEVER_CHECKS = frozenset(("git", "gh", "mkdir", "rm", "cp", "mv", "touch", "chmod", "ln", "curl", "open"))
_INSTALLS = frozenset(("install", "add", "i", "remove", "uninstall", "get"))
# A word such as `test`, `test:unit`, `run_tests.sh` or `clippy`, among a program's first words.
_CHECK = re.compile(
    r"(?:^|[-_:/])(?:tests?|specs?|e2e|lint|build|check|typecheck|verify|validate|compile|vet|ci)(?:$|[-_:.])"
    r"|^(?:\w*lint|pytest|unittest|nox|tox|jest|vitest|mocha|rspec|phpunit|ctest|nextest|tsc|mypy|pyright|ruff"
    r"|flake8|clippy|biome|rubocop|shellcheck|pre-commit|make|ninja|gradlew?|mvnw?|xcodebuild)$",
    re.IGNORECASE,
)
_LEADING_WORDS = 4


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


def steps_of(command: str) -> list[Step]:
    """The command's programs, in order, with those of a script that it hands to another shell."""
    return [each for step in _split(command) for each in _unwrapped(step)]


def _split(command: str) -> list[Step]:
    steps: list[Step] = []
    words: list[str] = []
    written: list[str] = []
    redirect = ""
    script = without_heredocs(command)[:_MAX_CHARACTERS].replace("\\\n", " ").strip()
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


def without_heredocs(command: str) -> str:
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


@functools.lru_cache(maxsize=256)
def _program_at(path: str) -> str:
    return os.path.basename(path).removesuffix(".exe")


def only_reads(step: Step) -> bool:
    """Whether the program changes nothing, and says nothing of the code's health."""
    if step.program == "git":
        return bool(_GIT_READERS.fullmatch(git_verb(step)))
    if step.program == "sed" and edits_in_place(step):
        return False
    if step.program == "test" and any(map(names_a_check, step.words[2:])) and step.words[1].isalpha():
        return False  # Not the shell's own `test`, but a wrapper's verb, as in `rtk test npm test`.
    asks_only = "--help" in step.words or not _ASKS_ONLY.isdisjoint(_verbs(step))
    return not step.words or step.program.lower() in _READERS or asks_only


def _verbs(step: Step) -> tuple[str, ...]:
    """The words that may say what the program is to do. In `pytest -k status`, the second is only a value."""
    first_two = step.words[1:3]
    return first_two[:1] if first_two and first_two[0].startswith("-") else first_two


def is_check(step: Step) -> bool:
    """Whether the program tests, builds or lints."""
    if only_reads(step) or step.program in _NEVER_CHECKS or step.program == "sed":
        return False
    # A word with a space in it is a script or a message, and no name.
    names = [word for word in step.words[1:] if not word.startswith("-") and len(word.split()) == 1]
    leading = [step.program, *(name.rpartition("/")[2] for name in names)][:_LEADING_WORDS]
    is_install = not names_a_check(step.program) and not _INSTALLS.isdisjoint(leading[1:3])
    return not is_install and any(map(names_a_check, leading))


def names_a_check(word: str) -> bool:
    """As `pytest`, `lint` and `test:unit` do."""
    return bool(_CHECK.search(word))


def edits_in_place(step: Step) -> bool:
    """As `sed -i` and `perl -pi` do."""
    has_flag = any(re.match(r"-[0-9Enprsz]*i|--in-place", word) for word in step.words[1:])
    return step.program in ("sed", "gsed", "perl") and has_flag


def git_verb(step: Step) -> str:
    """As `commit` in `git -C shop commit`. Empty for any other program."""
    words = list(step.words[1:]) if step.program == "git" else []
    while words and words[0].startswith("-"):
        del words[: 2 if words[0] in ("-C", "-c") else 1]
    return words[0] if words else ""
