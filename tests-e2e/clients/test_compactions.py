"""What reaches the model after a real compaction. The scripted summary holds none of the user's words."""

import re
from dataclasses import replace

import pytest

from product import cli
from repos import write
from samples import SNAPSHOT
from scripted_model import Say

TASK, RULE = "Add the reduced VAT rate", "Never change the public API of invoices"
SAVED_RULE = "No new dependencies."
SUMMARY = "A summary."
FULL = 999_000  # Tokens. Every client compacts by itself at this size.
# Gemini CLI escapes the angle brackets.
RECORD = re.compile(r"earlier_user_messages(?:>|&gt;)(.*?)/earlier_user_messages")


@pytest.fixture(autouse=True)
def installed(clients, home):
    cli("install")
    write(home / ".session-handoff" / "config.yaml", "remind_at_tokens: 0\n")


def recorded(request):
    """The user's messages in our record, of which the request must hold exactly one."""
    [record] = RECORD.findall(request)
    return [line.removeprefix("- ") for line in record.split("\\n") if line.startswith("- ")]


def check_that_only_the_record_has_the_rule(request, prompts):
    assert SUMMARY in request
    assert recorded(request) == prompts
    assert RULE not in RECORD.sub("", request)


def check_that_the_saved_rule_is_back_without_the_next_step(request):
    assert request.count(f"## Constraints\\n- {SAVED_RULE}") == 1
    assert "## Next step" not in request


def save(client):
    return client.tool("memory_checkpoint", **SNAPSHOT, thread="export", constraints=[SAVED_RULE])


def fill_the_context(client):
    # Gemini CLI keeps the last third of the text, so an earlier record must be followed by enough of it.
    return replace(client.shell("seq 2000"), tokens=FULL)


def test_in_claude_code_a_rule_typed_once_outlasts_three_compactions_and_one_in_mid_turn(claude):
    prompts = [TASK, RULE, "Add the books", "Name the files", "Count the files", "Save and go on"]
    first, second, third, fourth, fifth, last = prompts
    lines = [first, second, "/compact", third, "/compact", fourth, "/compact", fifth, last]
    script = [*[Say("Done.")] * 5, save(claude), fill_the_context(claude)]
    _, _, *after_each, _, _, in_mid_turn = claude.converse(lines, *script)

    for count, request in zip((2, 3, 4), after_each, strict=True):
        check_that_only_the_record_has_the_rule(request, prompts[:count])
    check_that_only_the_record_has_the_rule(in_mid_turn, prompts)
    check_that_the_saved_rule_is_back_without_the_next_step(in_mid_turn)


def test_codex_gets_the_record_only_when_the_user_wrote_more_than_it_keeps_itself(codex):
    log = "Read this log: " + "the rate is wrong, " * 5000
    full = fill_the_context(codex)
    script = [Say("Understood."), save(codex), full, full, full, Say("Added."), full]
    *_, after_three, _, after_the_log = codex.converse([RULE, TASK, log], *script)

    assert SUMMARY in after_three
    assert after_three.count(RULE) == 1
    assert not RECORD.search(after_three)
    check_that_the_saved_rule_is_back_without_the_next_step(after_three)
    assert recorded(after_the_log)[:2] == [RULE, TASK]
    assert after_the_log.count(RULE) == 1


# Gemini CLI keeps the latest turns. Of more than 20 messages, Copilot CLI keeps the first 3 and the last 16.
@pytest.mark.parametrize(("program", "later_turns"), [("gemini", 3), ("opencode", 3), ("copilot", 17)])
def test_a_rule_typed_once_outlasts_a_compaction_a_restart_and_a_compaction_in_mid_turn(
    clients, program, later_turns
):
    client, prompts = clients[program], []

    def ask(prompt, *steps):
        prompts.append(prompt)
        # Gemini CLI refuses a compaction that does not make the context smaller.
        return chat.ask(prompt, *steps, Say(f"Answer {len(prompts)}.", tokens=25_000))

    chat = client.open()
    for prompt in (TASK, "Explain the rates", "Explain the rounding", RULE):
        ask(prompt)
    ask("Count to 2000", client.shell("seq 2000"))
    for number in range(1, later_turns):
        ask(f"Add rate {number}")
    before = prompts.copy()
    chat.compact()
    check_that_only_the_record_has_the_rule(ask("Name the files")[0], before)
    check_that_only_the_record_has_the_rule(ask("Save it", save(client), client.shell("seq 2000"))[0], before)

    before = prompts.copy()
    chat.compact()
    chat.quit()
    chat = client.reopen()
    [request] = ask("Count the files")
    check_that_only_the_record_has_the_rule(request, before)
    check_that_the_saved_rule_is_back_without_the_next_step(request)

    *_, in_mid_turn = ask("Add the books", fill_the_context(client), client.shell("true"))
    before = prompts.copy()
    if program == "opencode":  # The others run no hook until the next prompt.
        check_that_only_the_record_has_the_rule(in_mid_turn, before)
    check_that_only_the_record_has_the_rule(ask("Sum it up")[0], before)
