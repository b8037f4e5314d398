"""A damaged, huge or unknown record costs only itself."""

import json

import pytest

from transcripts import LINE_WRITERS, WRITERS, ClaudeTranscript, GeminiTranscript
from use_cases import resume, unsaved

ODD_VALUES = [None, 7, [7], {"a": 7}, "", "/\ud800/\0", "/\ud800/a", "/" + "a" * 5000]


def spoilt(value, odd):
    """Every copy of a JSON value in which one part is the odd value."""
    yield odd
    if isinstance(value, dict):
        for key, part in value.items():
            yield from (value | {key: each} for each in spoilt(part, odd))
    elif isinstance(value, list) and value:
        yield from ([each, *value[1:]] for each in spoilt(value[0], odd))


@pytest.mark.parametrize("writer", LINE_WRITERS)
@pytest.mark.parametrize("odd", ODD_VALUES, ids=lambda value: ascii(value)[:16])
def test_any_value_in_any_field_costs_only_its_record(writer, home, repo, tmp_path, odd):
    sample = writer(tmp_path / "sample", repo).ask("Go").edit("a.py").run("make", 1).plan("A", "pending")
    sample.compact().answer("Done.").hit_limit()
    work = writer(home, repo).ask("Add VAT")
    for line in sample.path.read_text().splitlines():
        # With their links, the copies would pass for repeats and rewinds.
        sound = {key: value for key, value in json.loads(line).items() if key not in ("uuid", "parentUuid")}
        for record in spoilt(sound, odd):
            work.raw(json.dumps(record).encode() + b"\n")
    work.ask("Round each line").edit("tax.py")
    briefing = resume(repo).briefing
    assert all(fact in briefing for fact in ("Add VAT", "Round each line", "tax.py"))


@pytest.mark.parametrize("writer", WRITERS)
def test_a_record_too_large_to_read_is_owned_up_to(writer, home, repo):
    writer(home, repo).ask("Add VAT").answer("x " * 6_500_000).edit("tax.py")
    assert all(fact in unsaved(repo) for fact in ("Add VAT", "tax.py", "a part of it was not read"))


@pytest.mark.parametrize(
    "piece", ["\n", " ", "`", '"', "1", "a.", "- ", "<ide_", "sed -i ", "\\", "A"], ids=repr
)
def test_a_long_run_of_one_thing_is_briefed(home, repo, piece):
    text = f"x{piece * (100_000 // len(piece))}x"
    work = ClaudeTranscript(home, repo).ask(f"Add VAT {text}").tool("ExitPlanMode", {"plan": text})
    work.run(f"pytest {text}", 1, text).run(f"git commit -m {text}").answer(text)
    assert "Add VAT" in unsaved(repo)


def test_a_session_that_stood_in_a_folder_with_an_impossible_name_costs_only_itself(home, repo):
    for writer in set(LINE_WRITERS) - {GeminiTranscript}:  # Its records name no folder.
        odd = writer(home, repo).ask("Go")
        odd.path.write_text(odd.path.read_text().replace(repo.name, "\\ud800"))
    ClaudeTranscript(home, repo).ask("Add VAT").edit("tax.py")
    assert "Add VAT" in unsaved(repo)
