"""The tokens that a library knows by their shape."""

from collections.abc import Iterator

import redact_secret

from ._secret_rules import Finding
from ._secret_values import is_likely_secret


def known_shapes(text: str) -> Iterator[Finding]:
    """The library's findings. Going by a name alone, it takes paths, code and prose for secrets too."""
    # The library refuses half of a surrogate pair, which a transcript may hold. A `?` takes its place.
    for each in redact_secret.scan(text.encode(errors="replace").decode()):
        value = text[each.start : each.end]
        is_harmless = each.type == "contextual_secret" and not is_likely_secret(value)
        if each.action in ("redact", "block") and not is_harmless:
            yield Finding(each.start, each.end)
