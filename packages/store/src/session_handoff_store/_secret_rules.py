"""Secrets that have no shape of their own, and are known by what stands around them.

Every repetition in a pattern is bounded or possessive, so that the time is linear in the text.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ._secret_values import Kind, is_secret_literal, is_stand_in, kind_called_for, may_be_code


class Finding(NamedTuple):
    """Where a secret stands in a text."""

    start: int
    end: int
    is_sure: bool = True


class _Rule(NamedTuple):
    hint: str
    """A text without this word in it need not be searched."""
    pattern: str
    kind: Kind = "password"


_QUOTED = r""""(?P<double>[^"\n]{0,500}+)"|'(?P<single>[^'\n]{0,500}+)'"""
_VALUE = rf"""(?:{_QUOTED}|(?P<bare>[^\s"'`;|=-][^\s"'`;|]{{0,500}}+))"""
_ARGUMENTS = r"\b(?:\\\n|[^|;&\n]){0,200}?"
_IN_CONTEXT = (
    _Rule("://", r"""://[^\s/:@`"']{0,200}+:(?P<bare>[^\s/`"']{1,200})@(?=[\w\[$])"""),
    # A slash should be escaped in a password, and often is not. Digits before it are a port.
    _Rule("://", r"://[\w.-]{0,200}+:(?!\d{1,5}/)(?P<bare>[\w+=/-]{1,200}+)@(?=\w)"),
    _Rule("authorization", r"(?i)authorization\W{1,5}(?:[a-z-]{3,12} )?(?P<bare>[\w.~+/=:-]{6,}+)", "key"),
    _Rule("bearer ", r"(?i)\bbearer (?P<bare>[\w.~+/=-]{8,}+)", "key"),
    _Rule("cookie:", r"(?i)cookie: [\w.-]{0,40}(?:sess|sid|auth)\w{0,20}=(?P<bare>[\w.%+/=-]{8,}+)", "key"),
    _Rule("hooks", r"(?:hooks\.slack\.com/services|/api/webhooks)/(?P<bare>[\w/-]{24,}+)", "key"),
    _Rule("auth", rf"""[Aa]uth=?\(["'][^"'\n]{{1,100}}+["'], ?(?:{_QUOTED})"""),
    _Rule("pass", rf"""(?<![\w-])(?:pass|pwd|pw)["']?(?:: ?| ?= ?)(?:{_QUOTED})"""),
    _Rule("=", r"[?&](?:sig|signature|key)=(?P<bare>[\w%+/=-]{16,}+)", "key"),
    _Rule("mysql", rf"\bmysql\w{{0,10}}{_ARGUMENTS}(?<!\S)-p{_VALUE}"),
    _Rule("mariadb", rf"\bmariadb{_ARGUMENTS}(?<!\S)-p{_VALUE}"),
    _Rule("7z", rf"\b7za?{_ARGUMENTS} -p{_VALUE}"),
    _Rule("sshpass", rf"\bsshpass -p ?{_VALUE}"),
    _Rule(" login", rf"\b(?:docker|podman|registry|az|oc|cf|skopeo|buildah) login{_ARGUMENTS} -p ?{_VALUE}"),
    _Rule("mongo", rf"\bmongo(?:sh|dump|restore|export|import)? {_ARGUMENTS[2:]}(?<!\S)-p {_VALUE}"),
    _Rule("redis-cli", rf"\bredis-cli{_ARGUMENTS} (?:-a|AUTH) {_VALUE}"),
    _Rule(" -p", rf"\b(?:sqlcmd|bcp|zip|unzip|mosquitto_[ps]ub|ipmitool){_ARGUMENTS} -P ?{_VALUE}"),
    _Rule("ldap", rf"\bldap(?:search|add|modify|delete|whoami){_ARGUMENTS} -w ?{_VALUE}"),
    _Rule("curl", rf"""\bcurl{_ARGUMENTS} (?:-u ?|--user[ =])["']?[^\s:]{{0,100}}+:(?P<bare>[^\s"'`]++)"""),
    _Rule("smbclient", rf"""\bsmbclient{_ARGUMENTS} -U ?["']?[^\s%]{{1,100}}+%(?P<bare>[^\s"'`]++)"""),
    _Rule("htpasswd", rf"\bhtpasswd -\w{{0,4}}b\w{{0,4}} \S{{1,200}}+ \S{{1,100}}+ {_VALUE}"),
    _Rule(" pass:", rf" -pass(?:in|out|word)? pass:{_VALUE}"),
    _Rule("echo", rf"\becho {_VALUE} ?\| ?(?:sudo -S|[^|;&\n]{{0,200}}?--password-stdin)"),
    _Rule("identified", rf"(?i)\bidentified (?:with \w{{1,40}} )?by (?:{_QUOTED})"),
    _Rule(
        "password '", r"(?:\bPASSWORD|(?i:\b(?:with|encrypted|login) password)) '(?P<single>[^'\n]{1,500}+)'"
    ),
    _Rule("login ", rf"\blogin \S{{1,100}}+\s{{1,9}}password (?=\S{{0,40}}\d){_VALUE}"),
    _Rule("securestring", rf"(?i)\bConvertTo-SecureString (?:-String )?(?:{_QUOTED})"),
    _Rule(
        "pass", rf"(?i)\bpass(?:word|phrase) (?:is|was|to) `?(?=[^\s\d]{{1,40}}\d|\d{{1,40}}[a-z]){_VALUE}"
    ),
)
_NAME = r"(?<![\w.-])(?P<name>[\w.-]{2,80}+)"
_SAID_OUTRIGHT = re.compile(r"(?i)pass|pwd|pw\b|psk|secret|token|key|auth|_pat\b|credential")
_ASSIGNMENT = re.compile(
    rf"""{_NAME}["'`*]{{0,2}}\]?(?:: ?(?:str|string|String)(?= ?=))?"""
    rf"(?P<sign>[ \t]{{0,20}}+(?::=|=>|=|:(?!:)(?:\*\*)?)[ \t]{{0,20}}+)(?=[b`]?{_VALUE})"
)
# A flag, a setting or an element whose value follows without a sign.
_ARGUMENT = re.compile(
    rf"(?:(?<![\w-])(?=-)|(?<=\bset )|(?<=\bsetx )|(?<=\bENV )|(?=requirepass)){_NAME} (?={_VALUE})"
)
_ELEMENT = re.compile(r"<(?P<name>[\w.-]{2,80}+)>(?P<double>[^<\n]{1,500}+)</")
_PAIR = re.compile(
    rf"""\b(?:define|set\w{{0,10}}|put|getenv|get)\(["'](?P<name>[\w.-]{{2,80}}+)["'], ?(?:{_QUOTED})""", re.I
)
_NAME_AND_VALUE = re.compile(rf"""\bname"?: "?(?P<name>[\w.-]{{2,80}}+)"?,?\s{{1,40}}+"?value"?: {_VALUE}""")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
    r"(?:(?:\s|\\[nr]){0,80}+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info): \S{1,80}+))++"
    r"(?:(?:\s|\\[nr]){1,80}+[A-Za-z0-9+/]{1,15}+={1,2})?"
)
_TRAILING_MARKS = ",.)]}"


def findings_in(text: str) -> Iterator[Finding]:
    """They may overlap, and come in any order."""
    lowered = text.lower()
    for rule in _IN_CONTEXT:
        for match in re.finditer(rule.pattern, text) if rule.hint in lowered else ():
            yield from _if_literal(match, rule.kind)
    yield from (Finding(*match.span()) for match in _PRIVATE_KEY.finditer(text))
    if not _SAID_OUTRIGHT.search(text):
        return
    for match in (
        *_ARGUMENT.finditer(text),
        *_ELEMENT.finditer(text),
        *_PAIR.finditer(text),
        *_NAME_AND_VALUE.finditer(text),
    ):
        if (kind := kind_called_for(match["name"])) and not _is_prose_about_a_flag(match):
            yield from _if_literal(match, kind)
    position = 0
    while assignment := _ASSIGNMENT.search(text, position):
        position = assignment.end()
        if kind := kind_called_for(assignment["name"]):
            yield from _assigned(assignment, kind)
            # A bare value is judged once. One in quotes may hold assignments of its own.
            position = _span(assignment)[1] if assignment["bare"] else position


def _assigned(match: re.Match[str], kind: Kind) -> Iterator[Finding]:
    name, (start, end) = match["name"], _span(match)
    value = match.string[start:end]
    is_in_shell = match["sign"] == "=" and (name.isupper() or name.startswith("-") or name == "Password")
    is_variable_in_yaml = match["sign"] == ": " and name.isupper() and value.isalpha() and value.islower()
    is_variable = (
        match["sign"] == "=" and name.isupper() and not re.search(r"[)\]]", match.string[start : start + 200])
    )
    is_call = match["bare"] is not None and re.match(r"[\w.]+[(\[]", value) and not is_variable
    if is_call or is_stand_in(value):
        return
    if match["bare"] is None or is_in_shell or is_variable_in_yaml or not may_be_code(value):
        yield from _if_literal(match, kind)
    elif kind == "password" and value.isalpha() and value.islower() and match.string[end : end + 1] in "\n":
        yield Finding(start, end, is_sure=False)  # As in `password: swordfish`, which may name a variable.


def _is_prose_about_a_flag(match: re.Match[str]) -> bool:
    """As in "the --password flag"."""
    word = match.groupdict().get("bare") or ""
    is_switch = match["name"].startswith(("--no-", "--ask-", "--prompt-"))
    return is_switch or bool(
        re.fullmatch(r"(flag|option|argument|switch|to|is|and|or|in|on|for|from)\W?", word)
    )


def _if_literal(match: re.Match[str], kind: Kind) -> Iterator[Finding]:
    start, end = _span(match)
    if is_secret_literal(match.string[start:end], kind):
        yield Finding(start, end)


def _span(match: re.Match[str]) -> tuple[int, int]:
    """The value without its quotes, or without the punctuation and the URL's fields that follow it."""
    group = next(name for name in ("double", "single", "bare") if match.groupdict().get(name) is not None)
    start, end = match.span(group)
    if group == "bare":
        end = start + len(re.split(r"[&,]\w+=", match[group])[0].rstrip(_TRAILING_MARKS))
    return start, end
