"""Tells a user's nudges and agreements from words that carry a task."""

import re

from session_handoff_clients.session import SKILL_NOTE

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
_FILLER_CHARACTERS = 80
_BYTES_OF_A_WORD = 12


def ask_to_continue(name: str) -> str:
    """The first prompt of a session that `continue` starts."""
    return f"Continue the task `{name}`."


def is_filler(text: str) -> bool:
    """As "go on", "yes", "hi" and "please continue where you left off", and our own first prompt."""
    text = text.partition(SKILL_NOTE)[0]
    if re.fullmatch(ask_to_continue(r"[^\s`]+"), text.strip()):
        return True
    return len(text) < _FILLER_CHARACTERS and _FILLER_WORDS.issuperset(re.findall(r"\w+", text.lower()))


def is_a_word_or_two(text: str) -> bool:
    """Too short to state a task."""
    return _has_at_most(2, text.partition(SKILL_NOTE)[0]) or is_filler(text)


def is_short_reply(text: str) -> bool:
    """As "yes" and "the second one", which make no sense alone. A slash command is no reply."""
    return _has_at_most(3, text) and not text.startswith("/")


def _has_at_most(words: int, text: str) -> bool:
    """The size counts too, since not every language puts spaces between words."""
    return len(text.encode(errors="replace")) <= words * _BYTES_OF_A_WORD and len(text.split()) <= words
