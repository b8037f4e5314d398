"""Masks credentials, as a best effort."""

import re
from typing import NamedTuple

import redact_secret

__all__ = ["Redacted", "redact"]

_MASK = "[REDACTED]"
# The redactor lets short values and command-line flags pass, and shell commands are full of both.
_NAME = r"(?:pass(?:word|wd|phrase)|[_-]pass|pwd|secret|token|[_-]key|apikey)(?:[_-][\w-]{0,40})?"
_ASSIGNMENT = re.compile(
    rf"""({_NAME}["']? ?[=:] ?|(?:--|aws_)[\w-]{{0,40}}?{_NAME} """
    r"""|\b(?:sshpass|mysql|login)\b[^|;&\n]{0,80}? -p ?)(?:"[^"\n]*"|'[^'\n]*'|[^\s=:-]\S*)""",
    re.IGNORECASE,
)


class Redacted(NamedTuple):
    """Text after redaction."""

    text: str
    masked: bool
    doubtful: bool
    """Something that may be a credential, or may be prose, was left in place."""


def redact(text: str, *, doubtful_too: bool = False) -> Redacted:
    """Mask what is surely a credential, and with `doubtful_too` whatever may be one."""
    findings = redact_secret.scan(text)
    # Spliced here, because the library's own `redact` raises when a secret is part of its placeholder.
    pieces, end = [], 0
    for finding in findings:
        if doubtful_too or finding.action in ("redact", "block"):
            pieces += [text[end : finding.start], _MASK]
            end = finding.end
    masked = "".join(pieces) + text[end:]
    if doubtful_too:
        masked = _ASSIGNMENT.sub(rf"\1{_MASK}", masked)
    doubtful = not doubtful_too and any(finding.action == "warn" for finding in findings)
    return Redacted(masked, masked != text, doubtful)
