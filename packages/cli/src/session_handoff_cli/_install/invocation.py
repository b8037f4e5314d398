"""The command that clients are told to run: where it is, how to spell it, and how to recognise it.

The user may have respelled or wrapped it since it was installed.
"""

import os
import re
import shlex
import sys
from pathlib import Path, PurePath, PureWindowsPath
from typing import NamedTuple

from session_handoff_store.errors import HandoffError

from .documents import Document

NAME = "session-handoff"
_UV_CACHE_FOLDER = re.compile(r"(archive|environments|builds)-v\d+")

ON_WINDOWS = sys.platform == "win32"

_POWERSHELL_QUOTE = "['\u2018-\u201b]"  # PowerShell takes a curly quote for a straight one.
_POWERSHELL_CALL = re.compile(r"& '(.+)' [\w -]+")
# Unless told where to look, these fetch our name from a public index, where it is a stranger's.
_FETCHES_BY_NAME = re.compile(r"\b(uvx|pipx|npx|bunx|dlx|tool run)\b(?!.* --(from|spec)\b)")


class Invocation(NamedTuple):
    """Our command, as a hook or a server entry has it."""

    script: str | None
    """The program that the client will run. None if only the user's wrapper or the client can tell."""
    is_respelled: bool
    """Install would not have written it so. It is the user's, and stays as it is."""


def running_script() -> Path:
    """This command's absolute path. A symlink is kept, since it is what survives an upgrade."""
    script = Path(sys.argv[0]).absolute()
    return script.with_suffix(".exe") if sys.platform == "win32" else script


def installed_script() -> str:
    """The path to register. Raises HandoffError if it will not last."""
    if any(_UV_CACHE_FOLDER.fullmatch(part) for part in Path(sys.prefix).parts):
        raise HandoffError(
            "This is a throwaway uvx environment, which uv may delete at any time. Install with "
            "`uv tool install --compile-bytecode <clone or git+URL>`, then run `session-handoff install`."
        )
    script = running_script()
    if not (is_script(str(script)) and script.is_file()):
        raise HandoffError(f"Run this through the installed `{NAME}` command, not {script}.")
    return str(script)


def is_script(command: str) -> bool:
    """Whether the command is some installation of ours."""
    name = PureWindowsPath(command).name  # This kind of path takes either slash.
    return name.lower() in (NAME, f"{NAME}.exe")


def shell_line(script: str, arguments: list[str]) -> str:
    """The line that makes this platform's shell run the script with these plain words."""
    return _powershell_line(script, arguments) if ON_WINDOWS else shlex.join([script, *arguments])


def find_in_line(line: str, arguments: list[str]) -> Invocation | None:
    """Our command with these arguments, anywhere in a line for a shell."""
    if script := _script_as_installed(line, arguments):
        return Invocation(script, is_respelled=False)
    return _find_among(_split(line), arguments, has_shell=True)


def find_in_entry(
    entry: Document, arguments: list[str], *, expands_variables: bool = False
) -> Invocation | None:
    """Our command with these arguments, in a `command` and `args` that no shell reads."""
    command, given = str(entry.get("command")), entry.get("args")
    if not isinstance(given, list):
        return None
    if given == arguments and _is_absolute_script(command):
        return Invocation(command, is_respelled=False)
    if expands_variables:
        command = os.path.expandvars(command)
    return _find_among([command, *map(str, given)], arguments, has_shell=False)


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
    if found := _POWERSHELL_CALL.fullmatch(line):
        script = re.sub(f"({_POWERSHELL_QUOTE})\\1", r"\1", found[1])
    else:
        script = next(iter(_split(line)), "")
    spellings = [shell_line(script, arguments)]
    if ON_WINDOWS:
        spellings.append(" ".join([f'"{script}"', *arguments]))  # Release 0.1's, which PowerShell refuses.
    return script if line in spellings and _is_absolute_script(script) else None


def _is_absolute_script(command: str) -> bool:
    return is_script(command) and PurePath(command).is_absolute()


def _find_among(words: list[str], arguments: list[str], *, has_shell: bool) -> Invocation | None:
    for position, word in enumerate(words):
        wrapper, rest = words[:position], words[position + 1 :]
        if is_script(word) and rest[: len(arguments)] == arguments:
            if word == NAME and _FETCHES_BY_NAME.search(" ".join(wrapper)):
                return None
            script = _expanded(word) if has_shell else word
            # A wrapper may have a PATH or a working folder of its own.
            is_known = script and (not wrapper or _is_absolute_script(script))
            return Invocation(script if is_known else None, is_respelled=True)
        is_line_for_a_shell = wrapper and re.fullmatch(r"-[a-z]*c|-command|/c", wrapper[-1].lower())
        if is_line_for_a_shell and (found := _find_among(_split(word), arguments, has_shell=True)):
            return found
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
