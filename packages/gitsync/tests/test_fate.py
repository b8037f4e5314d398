import pytest

from session_handoff_gitsync.changes import Fate, fate_of_uncommitted


@pytest.mark.parametrize(
    ("then", "now", "work_arrived", "touched_here", "fate"),
    [
        pytest.param("a", "a", False, False, Fate.SAME, id="same content"),
        pytest.param("deleted", "deleted", True, True, Fate.SAME, id="still deleted"),
        pytest.param("unread:9", "unread:9", True, True, Fate.UNCHECKED, id="large, same size"),
        pytest.param("unread:9", "unread:8", True, True, Fate.CHANGED, id="large, other size"),
        pytest.param("a", "b", True, True, Fate.CHANGED, id="arrived, then edited"),
        pytest.param("a", "deleted", True, False, Fate.DELETED, id="arrived, then deleted"),
        pytest.param("a", "deleted", False, False, Fate.LEFT_BEHIND, id="never arrived"),
        pytest.param("a", "b", False, True, Fate.MAYBE_LEFT_BEHIND, id="edited on both sides"),
    ],
)
def test_the_fate_of_a_file_that_was_uncommitted(then, now, work_arrived, touched_here, fate):
    assert fate_of_uncommitted(then, now, work_arrived=work_arrived, touched_here=touched_here) is fate
