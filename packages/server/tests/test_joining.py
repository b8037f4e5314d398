"""Which thread a save joins, and the rules that it gets from there."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from repos import git
from samples import SNAPSHOT, TOKEN, put_checkpoint
from session_handoff_schema import CheckpointArguments, parse_checkpoint
from session_handoff_server import save as saving
from session_handoff_server.caller import Caller
from session_handoff_store.config import load_config
from transcripts import ClaudeTranscript
from use_cases import resume, save, section

pytestmark = pytest.mark.snapshot


@pytest.fixture(autouse=True)
def data_folder(home):
    """With it, the first save has nothing to warn of."""
    (home / ".session-handoff" / "data" / "projects").mkdir(parents=True)


def stored(saved):
    return parse_checkpoint(Path(saved.path).read_bytes())


def save_in_claude_code(repo, session, **fields):
    """This client names no session. Its call stands in its transcript, still without a result."""
    session.tool("mcp__session-handoff__memory_checkpoint", {}, None, call_id="toolu_saving")
    caller = Caller("claude-code", repo, None, "toolu_saving")
    return saving.save(load_config(), CheckpointArguments.parse(SNAPSHOT | fields), caller)


@pytest.mark.parametrize(
    "spelling", ["CSV Export", " csv_export ", "`csv-export`", "csv\u00a0 export", "\uff23SV-export"]
)
def test_a_save_joins_the_thread_that_it_names_in_any_spelling(repo, spelling):
    first = save(repo, thread="csv-export")
    second = save(repo, thread=spelling, objective="Reworded.")
    assert (second.thread, stored(second).parents, second.warnings) == (
        "csv-export",
        [first.checkpoint_id],
        [],
    )


def test_a_name_holds_across_branches(repo):
    save(repo, thread="export", notes=["Run make."])
    git(repo, "switch", "-c", "other")
    assert save(repo, thread="export").carried == ["Run make."]


def test_a_name_does_not_hold_across_projects(repo):
    save(repo, project_key="one", thread="export", notes=["Run make."])
    assert save(repo, project_key="two", thread="export").carried == []


def test_a_name_wins_over_the_session_and_the_objective(repo):
    save(repo, thread="export", session_id="left")
    assert save(repo, thread="tax", session_id="left").thread == "tax"


def test_a_codex_session_stays_on_the_thread_that_it_last_saved_to(repo):
    save(repo, thread="older", session_id="left", objective="Older.")
    save(repo, thread="export", session_id="left")
    save(repo, thread="tax", session_id="right", objective="Fix the tax.")
    assert save(repo, session_id="left", objective="Fix the tax.").thread == "export"


def test_a_claude_code_session_stays_on_the_thread_that_it_last_saved_to(home, repo):
    left, right = ClaudeTranscript(home, repo), ClaudeTranscript(home, repo)
    left.ask("Add the export").save(save(repo, thread="export").checkpoint_id)
    right.ask("Fix the tax").save(save(repo, thread="tax", objective="Fix the tax.").checkpoint_id)
    assert save_in_claude_code(repo, left, objective="Reworded.").thread == "export"


def test_a_claude_code_session_does_not_join_the_thread_of_another_window(home, repo):
    ClaudeTranscript(home, repo).ask("Add the export").save(save(repo, thread="export").checkpoint_id)
    right = ClaudeTranscript(home, repo).ask("Fix the tax")
    assert save_in_claude_code(repo, right, objective="Fix the tax.").thread is None


def test_a_save_without_a_name_joins_the_open_thread_with_its_objective(repo):
    save(repo, thread="export", objective="Ship the export.")
    save(repo, thread="tax", objective="Fix the tax.")
    assert save(repo, objective=" ship the  EXPORT.").thread == "export"


def test_only_its_name_reopens_a_closed_thread(repo):
    save(repo, thread="tax", objective="Fix the tax.")
    save(repo, thread="export", session_id="left", done=True)
    assert save(repo, session_id="left").thread is None


def test_without_a_thread_nothing_is_carried(repo):
    save(repo, constraints=["No new dependencies."])
    second = save(repo)
    assert (second.thread, second.carried, stored(second).constraints, second.warnings) == (None, [], [], [])


@pytest.mark.parametrize(
    ("fields", "what"),
    [
        pytest.param({"thread": "exprot"}, "started the thread `exprot`", id="new name"),
        pytest.param({"thread": "exprot", "done": True}, "started the thread `exprot`", id="closing a typo"),
        pytest.param({}, "joined no thread", id="no name"),
    ],
)
def test_a_save_beside_open_threads_lists_those_of_its_branch(repo, fields, what):
    save(repo, thread="export")
    save(repo, thread="closed", done=True)
    git(repo, "switch", "-c", "other")
    save(repo, thread="elsewhere")
    git(repo, "switch", "main")
    [warning] = save(repo, objective="Another.", **fields).warnings
    assert warning.startswith(f"This save {what}. Open on this branch: `export`. ")


def test_the_fifth_save_has_the_rules_that_the_second_omitted(repo):
    save(
        repo, thread="export", constraints=["Never touch login."], dead_ends=["Streaming."], pending=["Docs"]
    )
    for number in range(2, 6):
        fifth = save(repo, thread="export", notes=[f"Note {number}"])
    assert fifth.carried == ["Never touch login.", "Streaming.", "Note 2", "Note 3", "Note 4"]
    briefing = resume(repo).briefing
    assert "Never touch login." in section(briefing, "Constraints")
    assert "Streaming." in section(briefing, "Dead ends")
    assert stored(fifth).pending == []


def test_a_thread_whose_objective_is_reworded_is_listed_once(repo):
    for objective in ("Add an export.", "Add a CSV export.", "Ship the CSV export."):
        save(repo, thread="export", objective=objective)
    assert resume(repo).threads == []
    save(repo, thread="tax")
    assert [(each.thread, each.objective) for each in resume(repo).threads] == [("export", objective)]


def test_only_identical_rules_are_merged(repo):
    save(repo, thread="export", constraints=["Never edit a.py"])
    second = save(repo, thread="export", constraints=["Never edit b.py", "Never edit a.py "])
    assert (stored(second).constraints, second.carried) == (["Never edit a.py", "Never edit b.py"], [])


RULES = ["Never edit a.py", "Never edit a.pyi", "Use tabs, as the old code does."]


@pytest.mark.parametrize(
    ("start", "retired"),
    [
        pytest.param("use  TABS", RULES[2], id="its start"),
        pytest.param("Use tabs, as the…", RULES[2], id="as a briefing cut it"),
        pytest.param("Never edit a.py", RULES[0], id="whole, though it starts another"),
    ],
)
def test_a_retired_rule_is_recorded_in_full_and_stays_gone(repo, start, retired):
    save(repo, thread="export", constraints=RULES)
    assert stored(save(repo, thread="export", retired=[start])).retired == [retired]
    assert save(repo, thread="export").carried == [rule for rule in RULES if rule != retired]


@pytest.mark.parametrize(
    ("start", "why"), [("Never", "matches 2 rules"), ("Always", "matches no rule"), (" ", "matches no rule")]
)
def test_an_unclear_retirement_drops_nothing(repo, start, why):
    save(repo, thread="export", constraints=RULES)
    second = save(repo, thread="export", retired=[start])
    assert second.carried == RULES
    assert why in second.warnings[0]


def test_a_rule_that_is_both_sent_and_retired_is_retired(repo):
    save(repo, thread="export", constraints=RULES)
    assert stored(save(repo, thread="export", constraints=RULES, retired=["Use"])).constraints == RULES[:2]


def test_a_retirement_outside_a_thread_is_a_warning(repo):
    assert "Nothing was retired" in save(repo, retired=["Use tabs"]).warnings[0]


def test_a_rule_that_was_masked_is_retired_by_its_first_wording(repo):
    save(repo, thread="export", notes=[f"Log in with {TOKEN}"])
    last = save(repo, thread="export", retired=[f"Log in with {TOKEN}"])
    assert (stored(last).notes, stored(last).retired) == ([], ["Log in with [REDACTED]"])


def test_past_thirty_rules_a_save_asks_for_pruning(repo):
    assert save(repo, thread="export", notes=[f"Note {number}" for number in range(30)]).warnings == []
    last = save(repo, thread="export", dead_ends=["One more"])
    assert last.warnings == ["The thread has 31 rules. Name those that no longer hold in `retired`."]
    assert len(last.carried) == 30


def test_a_closed_thread_is_not_listed(repo):
    save(repo, thread="export")
    save(repo, thread="export", done=True, next_step=None)
    save(repo, thread="tax")
    assert resume(repo).threads == []


def test_a_new_save_reopens_a_closed_thread_with_its_rules(repo):
    save(repo, thread="export", constraints=RULES, done=True)
    again = save(repo, thread="export")
    assert again.warnings == ["The thread `export` was closed, and this save reopened it."]
    assert (again.carried, stored(again).done) == (RULES, False)


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda text: "", id="emptied"),
        pytest.param(lambda text: text[:30], id="cut before its name"),
        pytest.param(lambda text: text.partition("next_step")[0], id="cut after its name"),
        pytest.param(lambda text: text.replace("next_step", "next"), id="a key is misspelt"),
    ],
)
def test_a_damaged_checkpoint_does_not_cost_the_rules_before_it(repo, damage):
    save(repo, thread="export", constraints=RULES)
    path = Path(save(repo, thread="export").path)
    path.write_text(damage(path.read_text("utf-8")), "utf-8")
    assert save(repo, thread="export").carried == RULES


def test_a_thread_goes_on_from_a_file_with_crlf_and_a_bom(repo):
    path = Path(save(repo, thread="export", constraints=RULES).path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert save(repo).carried == RULES


def test_two_windows_that_start_a_thread_at_once_both_keep_their_rules(repo):
    moment = datetime.now(UTC).replace(second=0)
    for rule in ("No new dependencies.", "Admins only."):
        put_checkpoint(load_config().data_repo_path, created_at=moment, thread="csv", constraints=[rule])
    assert save(repo, project_key="shop", thread="csv").carried == ["No new dependencies.", "Admins only."]
