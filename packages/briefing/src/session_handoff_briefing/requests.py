"""Tells a user's nudges and agreements from words that carry a task."""

import re

from .text import clip, clip_middle, printable

# Ways to say "go on", "yes" and "hello". English comes first, and then one line for each other language.
_FILLER_WORDS = frozenset(
    """
    again ahead and at carry continue from go going it keep left next now off ok okay on pick please
    proceed resume retry stopped thank thanks the there try up we were where with work working you
    afternoon evening good hello hey hi morning sure y yeah yep yes yo
    adelante buenas buenos continua continuar continúa continúe días favor gracias hola por si sigue sí vale
    bom continuar dia obrigada obrigado oi olá pode prossiga segue siga sim
    allez bonjour continuer continuez merci oui plaît reprends salut vas
    bitte danke fort fortfahren guten hallo ja mach machen morgen weiter weitermachen
    avanti buongiorno ciao grazie procedi prosegui sì vai
    doorgaan ga hoi verder
    cześć dalej kontynuuj tak
    devam et evet merhaba
    да давай дальше пожалуйста привет продолжай продолжи продолжить спасибо
    так далі привіт продовжуй
    继续 请继续 继续吧 繼續 請繼續 好 好的 是 是的 你好 您好
    続けて 続けてください 続き 続きをお願いします 続行 お願いします はい こんにちは
    계속 계속해 계속해줘 계속하세요 진행해 진행해줘 네 예 응 안녕 안녕하세요
    """.split()  # noqa: SIM905
)
_AGREEMENT = re.compile(
    r"(?:y|ye[sap]h?|no|nope|ok(?:ay)?|sure|agreed|approved?|lgtm|(?:sounds|looks) good|go (?:ahead|for|with)"
    r"|(?:please |let'?s )?(?:do|fix|apply|implement)(?: (?:it|that|this|them|these|those|all|both)\b|$)"
    r"|both|all|option|the (?:first|second|third|last)|[a-d]$|\d)\b",
    re.IGNORECASE,
)
_RULE = re.compile(
    r"\b(?:never|always|must|only|instead|avoid|without|keep|leave|stop"
    r"|no|not|don'?t|should|make sure|ensure)\b",
    re.I,
)
_OPTION = re.compile(r"[\s*#|(-]*(?:Option |Approach )?([A-Fa-f1-9])\**[.):]")
_OPTION_BYTES = 120
_SHORT_REPLY_BYTES = 80
_TWO_WORDS_BYTES = 24
_QUESTION_WITHIN = 300
_ROOM_FOR_RULES_BYTES = 200
_GAP = " … "


def is_filler(text: str) -> bool:
    """As "go on", "yes", "hi" and "please continue where you left off"."""
    return len(text) < _SHORT_REPLY_BYTES and _FILLER_WORDS.issuperset(re.findall(r"\w+", text.lower()))


def is_a_word_or_two(text: str) -> bool:
    """Too short to state a task. The size counts too, since not every language puts spaces between words."""
    is_tiny = len(text.split()) <= 2 and len(text.encode(errors="replace")) <= _TWO_WORDS_BYTES
    return is_tiny or is_filler(text)


def answered_by(reply: str, message: str) -> str:
    """The part of the agent's message without which the reply makes no sense. Empty if it needs none."""
    if len(reply.encode(errors="replace")) > _SHORT_REPLY_BYTES:
        return ""
    if chosen := _chosen_options(reply, message):
        return chosen
    return message if "?" in message[-_QUESTION_WITHIN:] or _AGREEMENT.match(reply) else ""


def _chosen_options(reply: str, message: str) -> str:
    """For a reply such as "b" or "1 and 3": the question, and the start of each option that it names."""
    labels = {word.lower() for word in re.findall(r"\b(?:[A-Fb-f1-9]|^a$)\b", reply)}
    lines = message.split("\n")
    options = [line for line in lines if (found := _OPTION.match(line)) and found[1].lower() in labels]
    questions = [line for line in lines if "?" in line and not _OPTION.match(line)]
    if not (options and questions):
        return ""
    return _GAP.join(
        clip(printable(line), _OPTION_BYTES) for line in (questions[-1], *options[-len(labels) :])
    )


def may_be_a_rule(text: str) -> bool:
    """Whether the words seem to rule something in or out. Such words are the last to be left out."""
    return bool(_RULE.search(text))


def gist(text: str, max_bytes: int) -> str:
    """A long request made short: its two ends, and between them the sentences that may be rules."""
    if len(text.encode()) <= max_bytes or max_bytes < _ROOM_FOR_RULES_BYTES:
        return clip_middle(text, max_bytes)
    encoded, end = text.encode(), max_bytes // 4
    start, unseen, finish = (
        part.decode(errors="ignore") for part in (encoded[:end], encoded[end:-end], encoded[-end:])
    )
    rules = [each for each in re.split(r"(?<=[.!?]) ", unseen) if may_be_a_rule(each)]
    if not rules:
        return clip_middle(text, max_bytes)
    return _GAP.join([start, clip(_GAP.join(rules), max_bytes // 2 - 2 * len(_GAP.encode())), finish])
