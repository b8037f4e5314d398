"""A call opens each repository once, so it starts few Git processes."""

import shutil

import pytest

from machines import Remotes
from repos import commit, posix_only, stand_in

MOST = 35


@posix_only
@pytest.mark.parametrize("branch", ["main", "vat"])
def test_a_save_with_a_send_and_an_apply_each_start_few(tmp_path, monkeypatch, branch):
    remotes = Remotes(tmp_path)
    a, b = remotes.machine("a"), remotes.machine("b")
    a.git("switch", "--force-create", branch)
    commit(a.code, "Add the rates", **{"rates.py": "rate = 1\n"})
    a.write("cart.py")
    a.write("new/books.py")
    log = tmp_path / "log"
    # Git starts children of its own, which are not ours to count.
    script = f'[ -n "$INNER" ] || echo >> "{log}"; INNER=1 exec "{shutil.which("git")}" "$@"'
    monkeypatch.setenv("PATH", stand_in(tmp_path / "bin", "git", script))
    counts = []
    for step in (a.save, b.apply):
        log.write_text("")
        step()
        counts.append(len(log.read_text()))
    assert a.work() == b.work()
    assert all(0 < each <= MOST for each in counts), counts
