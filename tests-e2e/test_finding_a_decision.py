from product import Wire, cli
from transcripts import ClaudeTranscript, CodexTranscript

DECISION = "We round VAT on each line, since the auditor asked for it."


def test_an_agent_finds_and_opens_a_decision_that_another_client_never_saved(home, repo):
    CodexTranscript(home, repo).ask("Fix the invoice total.").answer(DECISION)
    own = ClaudeTranscript(home, repo).ask("How do we round VAT?")
    own.tool("mcp__session-handoff__memory_history", {}, None, call_id="toolu_1")
    with Wire(repo, name="claude-code") as server:
        result = server.ok("memory_history", {"query": "round VAT"}, {"claudecode/toolUseId": "toolu_1"})
        [found] = result["sessions"]
        assert (found["source_client"], found["matches"]) == ("codex", [f"agent #2: {DECISION}"])
        assert DECISION in server.ok("memory_resume", {"thread": found["handle"]})["briefing"]

    piped = cli("history", "auditor", cwd=repo)
    assert piped.stdout == ""
    assert f"{found['handle']}  just now in codex: Fix the invoice total." in piped.stderr
