"""The tokens that are known by their shape."""

import re
from collections.abc import Iterator

import redact_secret

from ._secret_rules import Finding
from ._secret_values import is_likely_secret

# The library lacks these, with which the clients log in. A transcript is just where they turn up.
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
_PLACEHOLDER = re.compile(r"(?i)x{8}|your[-_]|example|placeholder")


def known_shapes(text: str) -> Iterator[Finding]:
    """Ours and the library's. Going by a name alone, it takes paths, code and prose for secrets too."""
    tokens = _LOGIN_TOKEN.finditer(text)
    yield from (Finding(*each.span()) for each in tokens if not _PLACEHOLDER.search(each[0]))
    # The library refuses half of a surrogate pair, which a transcript may hold. A `?` takes its place.
    for each in redact_secret.scan(text.encode(errors="replace").decode()):
        value = text[each.start : each.end]
        is_harmless = each.type == "contextual_secret" and not is_likely_secret(value)
        if each.action in ("redact", "block") and not is_harmless:
            yield Finding(each.start, each.end)
