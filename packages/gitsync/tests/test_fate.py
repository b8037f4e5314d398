import pytest

from session_handoff_gitsync.changes import fate_of_uncommitted


@pytest.mark.parametrize(
    ("then", "now", "work_arrived", "touched_here", "fate"),
    [
        pytest.param("a", "a", False, False, "same", id="same content"),
        pytest.param("deleted", "deleted", True, True, "same", id="still deleted"),
        pytest.param("unread:9", "unread:9", True, True, "unchecked", id="large, same size"),
        pytest.param("unread:9", "unread:8", True, True, "changed", id="large, other size"),
        pytest.param("a", "b", True, True, "changed", id="arrived, then edited"),
        pytest.param("a", "deleted", True, False, "deleted", id="arrived, then deleted"),
        pytest.param("a", "deleted", False, False, "left_behind", id="never arrived"),
        pytest.param("a", "b", False, True, "maybe_left_behind", id="edited on both sides"),
    ],
)
def test_the_fate_of_a_file_that_was_uncommitted(then, now, work_arrived, touched_here, fate):
    assert fate_of_uncommitted(then, now, work_arrived=work_arrived, touched_here=touched_here) == fate
