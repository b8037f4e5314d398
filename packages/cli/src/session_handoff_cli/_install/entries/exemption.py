"""The rule that exempts our tools, where the user has the client ask before every tool."""

from session_handoff_clients.settings import SERVER_NAME, Exemption

from ..documents import Document


def add(exemption: Exemption, document: Document) -> None:
    rules = _rules(exemption, document)
    # The last rule that matches wins, so ours would overrule what the user has said of our tools.
    has_own_rule = any(pattern.startswith(SERVER_NAME) for pattern in rules)
    if rules.get("*") == "ask" and not has_own_rule:
        rules[exemption.pattern] = "allow"


def remove(exemption: Exemption, document: Document, before: Document) -> None:
    rules = _rules(exemption, document)
    if rules.get(exemption.pattern) == "allow" and exemption.pattern not in _rules(exemption, before):
        del rules[exemption.pattern]


def _rules(exemption: Exemption, document: Document) -> Document:
    """The setting may also be one word for all tools, which leaves no room for a rule."""
    rules = document.get(exemption.table)
    return rules if isinstance(rules, dict) else {}
