"""Edits and saves that an agent makes through its shell."""

import pytest

from transcripts import WRITERS, ClaudeTranscript
from use_cases import resume, told

UNNAMED = "It ran scripts that write files; `git status` shows which."


def edits(repo):
    lines = [line for line in told(repo) if line.startswith("Files edited: ") or line == UNNAMED]
    return "".join(lines).removeprefix("Files edited: ")


@pytest.mark.parametrize(
    ("command", "code", "edited"),
    [
        ("sed -i 's/a/b/' tax.py", 0, "tax.py"),
        ("sed -i '' -e 's/a/b/' -e 's/c/d/' tax.py", 0, "tax.py"),
        ("perl -pi -e 's/a/b/' tax.py", 0, "tax.py"),
        ("cd src && echo x >> tax.py", 0, "src/tax.py"),
        ("cat > tax.py <<'EOF'\nrm rates.py\nEOF", 0, "tax.py"),
        ("cat > tax.py <<'EOF'\nx = 1\nEOF\npytest", 1, "tax.py"),
        ("echo x | tee 'my notes.md'", 0, "my notes.md"),
        ("bash -c 'echo x > tax.py'", 0, "tax.py"),
        ("git mv old.py new.py", 0, "new.py, old.py"),
        ("cp a.py b.py", 0, "b.py"),
        ("cp ../tax.py .", 0, "tax.py"),
        ("cp tax.py src/", 0, "src/tax.py"),
        ("sed -i s/a/b/ *.py", 0, UNNAMED),
        ("rg -l a | xargs sed -i s/a/b/", 0, UNNAMED),
        ("git apply fix.patch", 0, UNNAMED),
        ("python -c \"open('tax.py', 'w')\"", 0, UNNAMED),
        ("sed -i s/a/b/ tax.py && pytest", 1, UNNAMED),
        ("sed -i s/a/b/ tax.py", 2, ""),
        ("make && echo x > tax.py", 2, ""),
        ("sed -n 1p tax.py 2>/dev/null", 0, ""),
        ("grep '>' tax.py 2>&1", 0, ""),
        ("make > ../build.log", 0, ""),
        ("cd && touch tax.py", 0, ""),
        ("rm -rf build", 0, ""),
        ("patch --dry-run -p1 < fix.patch", 0, ""),
    ],
)
def test_a_command_counts_as_an_edit_of_the_files_that_it_wrote(home, repo, command, code, edited):
    ClaudeTranscript(home, repo).ask("Add VAT").run(command, code).hit_limit()
    assert edits(repo) == edited


@pytest.mark.parametrize("writer", WRITERS)
def test_a_session_that_edits_only_through_its_shell_is_told_in_full(writer, home, repo):
    writer(home, repo).ask("Add VAT").run("sed -i s/a/b/ tax.py").answer("Done.")
    assert edits(repo) == "tax.py"


@pytest.mark.parametrize(
    ("command", "code", "is_saved"),
    [
        ("session-handoff checkpoint --objective VAT", 0, True),
        ("uv run session-handoff checkpoint --objective VAT", 0, True),
        ("session-handoff checkpoint", 2, False),
        ("session-handoff checkpoint --help", 0, False),
        ("session-handoff checkpoint 2>&1 | tail", 0, False),
        ("echo session-handoff checkpoint", 0, False),
    ],
)
def test_a_save_from_the_shell_counts_if_it_was_seen_to_succeed(home, repo, command, code, is_saved):
    ClaudeTranscript(home, repo).ask("Add VAT").edit("tax.py").run(command, code).answer("Done.")
    assert resume(repo).has_unsaved_work != is_saved
