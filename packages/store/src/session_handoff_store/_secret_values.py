"""Whether a name calls for a secret, and whether a value is one rather than code or a placeholder."""

import re
from typing import Literal

Kind = Literal["password", "key"]
"""A password may be any word. A key or a token is long, and made by a machine."""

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


def kind_called_for(name: str) -> Kind | None:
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


def is_stand_in(value: str) -> bool:
    """Whether the value only refers to a secret, or marks its place."""
    is_named = _KEYWORD.fullmatch(value) or _VARIABLE_NAME.fullmatch(value)
    return bool(not value.strip() or is_named or _REFERENCE.match(value) or _PLACEHOLDER.search(value))


def is_secret_literal(value: str, kind: Kind) -> bool:
    """For a value that is surely data: one in quotes, or in a shell's variable or flag."""
    if is_stand_in(value) or (" " in value and _MESSAGE.search(value)):
        return False
    if kind == "password":
        return len(value) >= 3
    has_digit = any(map(str.isdigit, value))
    is_jumble = not value.islower() and not value.istitle() and len(value) >= 2 * _MIN_KEY_LENGTH
    return " " not in value and (is_jumble or (has_digit and len(value) >= _MIN_KEY_LENGTH - 1))


def is_likely_secret(value: str) -> bool:
    """For a long value of which it is not known whether it stood in quotes."""
    is_name = "_" in value and may_be_code(value)
    return is_secret_literal(value, "password") and not is_name


def may_be_code(value: str) -> bool:
    """For a bare value after `=` or `:`. `hunter2` is no likely name, but `token_v2` and `user.pw` are."""
    if not _CODE.fullmatch(value):
        return False
    is_one_word = value.replace("_", "").removesuffix("!").isalnum()
    return not is_one_word or not any(map(str.isdigit, value)) or bool(_NAME_WITH_DIGIT.fullmatch(value))
