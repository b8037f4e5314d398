"""Finds secrets in a text: by their shape, or by what stands around them.

Every repetition in a pattern is bounded or possessive, so that the time is linear in the text.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import redact_secret

_Kind = Literal["password", "key"]
"""A password may be any word. A key or a token is long, and made by a machine."""


class Finding(NamedTuple):
    """Where a secret stands in a text."""

    start: int
    end: int
    is_sure: bool = True


class _Rule(NamedTuple):
    hint: str
    """A text without this word in it need not be searched."""
    pattern: str
    kind: _Kind = "password"


# The shapes that the library lacks. The clients log in with these, so they turn up in transcripts.
_LOGIN_TOKENS = (
    r"sk-ant-[a-z]{3,5}\d\d-[\w-]{20,}+",
    r"rt_[\w-]{30,100}+\.[\w-]{30,}+",
    r"sk-(?:proj|svcacct)-[\w-]{40,}+",
    r"ya29\.(?:\w\.)?[\w-]{20,}+",
    r"1//0[\w-]{40,}+",
    r"sk-[A-Za-z0-9]{48,}+",
    r"gh[our]_[A-Za-z0-9]{36,}+",
    r"tid=[0-9a-f]{32};[\w;=:.,%+/-]{20,}+",
)
_LOGIN_TOKEN = re.compile(rf"(?a)(?:(?<![\w-])|(?<=\\n))(?:{'|'.join(_LOGIN_TOKENS)})")
_SAMPLE_TOKEN = re.compile(r"(?i)x{8}|your[-_]|example|placeholder")

# What stands around a secret that has no shape of its own.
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

# Which names call for a secret, and which values are only code or a placeholder.
_MIN_KEY_LENGTH = 8
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# These may follow the telling word, as in `SECRET_KEY_BASE` or `DB_PASSWORD_PROD`.
_TRAILER = re.compile(r"base|value|prod(uction)?|staging|dev|test|live|old|new|ro|rw|b|v")
_PASSWORD = re.compile(r"(pass(word|wd|phrase)|secret|(store|key|require|ssh)pass|_(pass|pwd|pw|psk))$")
_KEY = re.compile(
    r"(token|_auth|_pat|credentials?|(api|access|secret|private|signing|encryption|master|license|auth|app"
    r"|account|client|consumer|shared|service|admin|subscription|write|functions)_?key)$"
)
_NO_SECRET = re.compile(
    r"(primary|foreign|sort|partition|cache|public|pub|storage|idempotency|next|page|max|pad|eos|bos|first|second"
    r"|must|should|to)_(key|token|pass)$"
)
# A variable, a template, a path, or a mark that stands where the value was.
_REFERENCE = re.compile(
    r"\$[A-Za-z_{(]|\$\d$|%[\w(]+[%)]|%s$|#?\{|[<\[(…]|~/|\.{1,2}/|/[a-z.][\w.-]*/|[A-Z]:\\"
    r"|(?:op|vault|file|env|arn|secretsmanager):|\*+$|\.+$"
)
_PLACEHOLDER = re.compile(r"(?i)redacted|placeholder|^your|[_-]here$|^x{3,}$|xxxx|\.\.\.|\*{3}|\$\{|\{\{")
_KEYWORD = re.compile(
    r"(?i)true|false|yes|no|on|off|none|null|nil|undefined|empty|unset|set|required|optional|missing|invalid"
    r"|str|string|text|int|bool(ean)?|bytes|any|secretstr|hidden|todo|tbd|ok|fixed|done|expired|same-origin|include"
    r"|(pass(word|wd|phrase)?|pwd|secret|token)"
)
_VARIABLE_NAME = re.compile(r"[A-Z]+(_[A-Z][A-Z0-9]*)+")
_MESSAGE = re.compile(r"(?i)\b(is|are|must|be|the|your|enter|not|please|password|token|key)\b")
_CODE = re.compile(r"[A-Za-z_][\w]*(?:[?!]?(?:\.|->|::)[A-Za-z_]\w*)*(?:[(\[<].*|!)?")
_NAME_WITH_DIGIT = re.compile(r"[a-z]+(?:_[a-z]+\d{0,3})+|[a-z]+(?:[A-Z][a-z]{2,}\d{0,3})+")


def findings_in(text: str) -> list[Finding]:
    """They may overlap, and come in any order."""
    return [*_known_by_shape(text), *_known_by_context(text)]


def _known_by_shape(text: str) -> Iterator[Finding]:
    """Ours and the library's. Going by a name alone, it takes paths, code and prose for secrets too."""
    tokens = _LOGIN_TOKEN.finditer(text)
    yield from (Finding(*each.span()) for each in tokens if not _SAMPLE_TOKEN.search(each[0]))
    # The library refuses half of a surrogate pair, which a transcript may hold. A `?` takes its place.
    for each in redact_secret.scan(text.encode(errors="replace").decode()):
        value = text[each.start : each.end]
        is_harmless = each.type == "contextual_secret" and not _is_likely_secret(value)
        if each.action in ("redact", "block") and not is_harmless:
            yield Finding(each.start, each.end)


def _known_by_context(text: str) -> Iterator[Finding]:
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
        if (kind := _kind_called_for(match["name"])) and not _is_prose_about_a_flag(match):
            yield from _if_literal(match, kind)
    position = 0
    while assignment := _ASSIGNMENT.search(text, position):
        position = assignment.end()
        if kind := _kind_called_for(assignment["name"]):
            yield from _assigned(assignment, kind)
            # A bare value is judged once. One in quotes may hold assignments of its own.
            position = _span(assignment)[1] if assignment["bare"] else position


def _assigned(match: re.Match[str], kind: _Kind) -> Iterator[Finding]:
    name, (start, end) = match["name"], _span(match)
    value = match.string[start:end]
    is_in_shell = match["sign"] == "=" and (name.isupper() or name.startswith("-") or name == "Password")
    is_variable_in_yaml = match["sign"] == ": " and name.isupper() and value.isalpha() and value.islower()
    is_variable = (
        match["sign"] == "=" and name.isupper() and not re.search(r"[)\]]", match.string[start : start + 200])
    )
    is_call = match["bare"] is not None and re.match(r"[\w.]+[(\[]", value) and not is_variable
    if is_call or _is_stand_in(value):
        return
    if match["bare"] is None or is_in_shell or is_variable_in_yaml or not _may_be_code(value):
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


def _if_literal(match: re.Match[str], kind: _Kind) -> Iterator[Finding]:
    start, end = _span(match)
    if _is_secret_literal(match.string[start:end], kind):
        yield Finding(start, end)


def _span(match: re.Match[str]) -> tuple[int, int]:
    """The value without its quotes, or without the punctuation and the URL's fields that follow it."""
    group = next(name for name in ("double", "single", "bare") if match.groupdict().get(name) is not None)
    start, end = match.span(group)
    if group == "bare":
        end = start + len(re.split(r"[&,]\w+=", match[group])[0].rstrip(_TRAILING_MARKS))
    return start, end


def _kind_called_for(name: str) -> _Kind | None:
    """What a variable, key or flag of this name holds, if that is a secret."""
    words = [word.lower() for word in _WORD.findall(name)]
    while len(words) > 1 and _TRAILER.fullmatch(words[-1]):
        words.pop()
    plain = "_".join(words)
    if _NO_SECRET.search(plain):
        return None
    if _PASSWORD.search(plain) or name == "Pwd":
        return "password"
    # In the environment, `STRIPE_KEY` is a credential. In code, `stripe_key` may as well be a dictionary's.
    return "key" if _KEY.search(plain) or (name.isupper() and plain.endswith("_key")) else None


def _is_stand_in(value: str) -> bool:
    """Whether the value only refers to a secret, or marks its place."""
    is_named = _KEYWORD.fullmatch(value) or _VARIABLE_NAME.fullmatch(value)
    return bool(not value.strip() or is_named or _REFERENCE.match(value) or _PLACEHOLDER.search(value))


def _is_secret_literal(value: str, kind: _Kind) -> bool:
    """For a value that is surely data: one in quotes, or in a shell's variable or flag."""
    if _is_stand_in(value) or (" " in value and _MESSAGE.search(value)):
        return False
    if kind == "password":
        return len(value) >= 3
    has_digit = any(map(str.isdigit, value))
    is_jumble = not value.islower() and not value.istitle() and len(value) >= 2 * _MIN_KEY_LENGTH
    return " " not in value and (is_jumble or (has_digit and len(value) >= _MIN_KEY_LENGTH - 1))


def _is_likely_secret(value: str) -> bool:
    """For a long value of which it is not known whether it stood in quotes."""
    is_name = "_" in value and _may_be_code(value)
    return _is_secret_literal(value, "password") and not is_name


def _may_be_code(value: str) -> bool:
    """For a bare value after `=` or `:`. `hunter2` is no likely name, but `token_v2` and `user.pw` are."""
    if not _CODE.fullmatch(value):
        return False
    is_one_word = value.replace("_", "").removesuffix("!").isalnum()
    return not is_one_word or not any(map(str.isdigit, value)) or bool(_NAME_WITH_DIGIT.fullmatch(value))
