"""Spells our command for a client, and recognises it however the user has respelled or wrapped it."""

import os
import re
import shlex
import sys
from pathlib import PurePath
from typing import NamedTuple

from .documents import Document
from .script import NAME, is_script

ON_WINDOWS = sys.platform == "win32"

_POWERSHELL_QUOTE = "['\u2018-\u201b]"  # PowerShell takes a curly quote for a straight one.
_POWERSHELL_CALL = re.compile(r"& '(.+)' [\w -]+")
# Unless told where to look, these fetch our name from a public index, where it is a stranger's.
_FETCHES_BY_NAME = re.compile(r"\b(uvx|pipx|npx|bunx|dlx|tool run)\b(?!.* --(from|spec)\b)")


class Call(NamedTuple):
    """Our command, as a hook or a server entry has it."""

    script: str | None
    """The program that the client will run. None if only the user's wrapper or the client can tell."""
    is_respelled: bool
    """Install would not have written it so. It is the user's, and stays as it is."""


def shell_line(script: str, arguments: list[str]) -> str:
    """The line that makes this platform's shell run the script with these plain words."""
    return _powershell_line(script, arguments) if ON_WINDOWS else shlex.join([script, *arguments])


def call_in_line(line: str, arguments: list[str]) -> Call | None:
    """Our command with these arguments, anywhere in a line for a shell."""
    if script := _script_as_installed(line, arguments):
        return Call(script, is_respelled=False)
    return _call_among(_split(line), arguments, has_shell=True)


def call_in_entry(entry: Document, arguments: list[str], *, expands_variables: bool = False) -> Call | None:
    """Our command with these arguments, in a `command` and `args` that no shell reads."""
    command, given = str(entry.get("command")), entry.get("args")
    if not isinstance(given, list):
        return None
    if given == arguments and _is_absolute_script(command):
        return Call(command, is_respelled=False)
    if expands_variables:
        command = os.path.expandvars(command)
    return _call_among([command, *map(str, given)], arguments, has_shell=False)


def restore(entry: Document, earlier: Document) -> None:
    """Give a hook or a server the command that it had before."""
    entry["command"] = earlier["command"]
    if "args" in earlier:
        entry["args"] = earlier["args"]
    else:
        entry.pop("args", None)


def _powershell_line(script: str, arguments: list[str]) -> str:
    quoted = re.sub(_POWERSHELL_QUOTE, r"\g<0>\g<0>", script)
    return " ".join([f"& '{quoted}'", *arguments])


def _script_as_installed(line: str, arguments: list[str]) -> str | None:
    """The script, if some release of install wrote this very line."""
    if call := _POWERSHELL_CALL.fullmatch(line):
        script = re.sub(f"({_POWERSHELL_QUOTE})\\1", r"\1", call[1])
    else:
        script = next(iter(_split(line)), "")
    spellings = [shell_line(script, arguments)]
    if ON_WINDOWS:
        spellings.append(" ".join([f'"{script}"', *arguments]))  # Release 0.1's, which PowerShell refuses.
    return script if line in spellings and _is_absolute_script(script) else None


def _is_absolute_script(command: str) -> bool:
    return is_script(command) and PurePath(command).is_absolute()


def _call_among(words: list[str], arguments: list[str], *, has_shell: bool) -> Call | None:
    for position, word in enumerate(words):
        wrapper, rest = words[:position], words[position + 1 :]
        if is_script(word) and rest[: len(arguments)] == arguments:
            if word == NAME and _FETCHES_BY_NAME.search(" ".join(wrapper)):
                return None
            script = _expanded(word) if has_shell else word
            # A wrapper may have a PATH or a working folder of its own.
            is_known = script and (not wrapper or _is_absolute_script(script))
            return Call(script if is_known else None, is_respelled=True)
        is_line_for_a_shell = wrapper and re.fullmatch(r"-[a-z]*c|-command|/c", wrapper[-1].lower())
        if is_line_for_a_shell and (call := _call_among(_split(word), arguments, has_shell=True)):
            return call
    return None


def _expanded(word: str) -> str | None:
    """The word as a shell would expand it, or None if that takes more than our own variables."""
    expanded = os.path.expandvars(os.path.expanduser(word))
    return None if re.search(r"[$%`]", expanded) else expanded


def _split(line: str) -> list[str]:
    """A shell line's words. Operators such as `;` and `>` are words of their own."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    if ON_WINDOWS:
        lexer.escape = ""  # A backslash parts folders there.
    try:
        return list(lexer)
    except ValueError:  # A quote is left open, so no shell would run it.
        return []
