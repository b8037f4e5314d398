import os
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from repos import posix_only, write
from samples import TOKEN, make_checkpoint, put_checkpoint
from session_handoff_store.checkpoints import Entry, Store, is_valid_file
from session_handoff_store.errors import HandoffError
from session_handoff_store.files import create_file
from session_handoff_store.projects import Place, project_id_for_key
from session_handoff_store.redaction import redact
from session_handoff_store.search import search


@posix_only
def test_everything_that_a_save_creates_is_private(tmp_path):
    path = Store(tmp_path / "a" / "data").add(make_checkpoint())
    assert [each.stat().st_mode & 0o777 for each in (path, *path.parents[:5])] == [0o600] + [0o700] * 5


def test_a_save_leaves_no_temporary_file(tmp_path):
    path = Store(tmp_path).add(make_checkpoint())
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("has_links", [True, False])
def test_a_file_is_never_overwritten(tmp_path, monkeypatch, has_links):
    def refuse(*_):
        raise PermissionError

    if not has_links:
        monkeypatch.setattr(os, "link", refuse)
    create_file(tmp_path / "a", b"first")
    with pytest.raises(FileExistsError):
        create_file(tmp_path / "a", b"second")
    assert (tmp_path / "a").read_bytes() == b"first"


each_damage = pytest.mark.parametrize(
    ("damage", "cause"),
    [
        pytest.param(lambda path, _: write(path, "objective: 'open"), "invalid YAML", id="broken yaml"),
        pytest.param(lambda path, _: write(path, "format: 2"), "newer format", id="newer format"),
        pytest.param(lambda path, _: write(path, "#" * 4_000_001), "over 4 MB", id="huge"),
        pytest.param(lambda path, good: path.symlink_to(good), "symlink", id="symlink"),
        pytest.param(lambda path, _: os.mkfifo(path), "not a file", id="pipe"),
    ],
)


def put_good_then_bad(data, damage):
    good, bad = put_checkpoint(data), put_checkpoint(data)
    bad.unlink()
    damage(bad, good)
    write(bad.with_name(".left-by-a-kill.tmp"), "half")
    return good, bad


@posix_only
@each_damage
def test_the_checkpoint_before_a_bad_file_serves(tmp_path, damage, cause):
    good, _ = put_good_then_bad(tmp_path, damage)
    assert next(Store(tmp_path).checkpoints("shop")).id == good.stem


@posix_only
@each_damage
def test_a_bad_file_is_named_with_its_cause(tmp_path, damage, cause):
    _, bad = put_good_then_bad(tmp_path, damage)
    store = Store(tmp_path)
    next(store.checkpoints("shop"))
    [warning] = store.warnings
    assert bad.name in warning
    assert cause in warning


@pytest.fixture
def symlinked(tmp_path):
    put_checkpoint(tmp_path / "outside")
    (tmp_path / "projects").mkdir()
    (tmp_path / "projects" / "shop").symlink_to(tmp_path / "outside" / "projects" / "shop")
    return Store(tmp_path)


@posix_only
def test_a_symlinked_project_is_not_read(symlinked):
    assert not list(symlinked.checkpoints())


@posix_only
def test_a_symlinked_project_is_not_written(symlinked):
    with pytest.raises(HandoffError, match="symlink"):
        symlinked.add(make_checkpoint())


def test_past_five_bad_files_the_rest_are_counted(tmp_path):
    store = Store(tmp_path)
    assert not any(store.load(Entry(f"gone-{number}", "shop")) for number in range(7))
    assert store.warnings[5:] == ["Skipped 2 more; `session-handoff doctor` lists them."]


@posix_only
def test_a_folder_that_cannot_be_listed_is_named(tmp_path):
    os.symlink(tmp_path / "projects", tmp_path / "projects")
    store = Store(tmp_path)
    assert store.project_ids() == []
    assert str(tmp_path / "projects") in store.warnings[0]


def test_a_whole_checkpoint_under_another_name_is_no_valid_file(tmp_path):
    path = Store(tmp_path).add(make_checkpoint())
    assert is_valid_file(path)
    assert not is_valid_file(path.rename(path.with_stem("notes")))


def test_a_renamed_project_folder_goes_by_its_new_name(tmp_path):
    put_checkpoint(tmp_path).parents[1].rename(tmp_path / "projects" / "store")
    assert next(Store(tmp_path).checkpoints("store")).project_id == "store"


def test_a_unique_start_or_end_of_an_id_finds_it(tmp_path):
    first, second = put_checkpoint(tmp_path).stem, put_checkpoint(tmp_path).stem
    store = Store(tmp_path)
    assert store.find(first[:19].lower(), store.entries()).id == first
    assert store.find(second[-6:], store.entries()).id == second
    with pytest.raises(HandoffError, match="fits 2"):
        store.find(first[:3], store.entries())
    with pytest.raises(HandoffError, match="No checkpoint"):
        store.find("../../etc/passwd", store.entries())


@pytest.mark.parametrize(
    ("key", "project_id"),
    [
        pytest.param(" Meu-Projeto ", "meu-projeto", id="case, outer spaces"),
        pytest.param("AÇÃO", project_id_for_key("ac\u0327a\u0303o"), id="unicode form"),
    ],
)
def test_spellings_of_a_key_agree(key, project_id):
    assert project_id_for_key(key) == project_id


@pytest.mark.parametrize(
    ("one", "other"),
    [
        pytest.param("ac\u0327a\u0303o", "acao", id="accents"),
        pytest.param("shop/web", "shop-web", id="punctuation"),
    ],
)
def test_keys_that_only_look_alike_stay_apart(one, other):
    assert project_id_for_key(one) != project_id_for_key(other)


def test_the_id_of_a_key_never_changes():
    assert project_id_for_key("shop/web") == "shop-web-37c3ad1d918e"


def test_the_identity_of_a_remote_never_changes():
    place = Place(Path("/a"), Path("/a"), "git@git.example:team/shop.git")
    assert (place.new_project_id(), place.workspace().repository) == ("shop-60fb335781ca", "60fb335781ca0b90")


@given(
    st.lists(st.text(min_size=1) | st.sampled_from(["..", "../x", "con", "NUL.txt", "a.", "a" * 300, TOKEN]))
)
def test_any_key_gives_one_safe_folder_name(keys):
    for project_id in map(project_id_for_key, keys):
        assert re.fullmatch(r"(?!(con|nul)(\.|$))[a-z0-9][a-z0-9._-]{0,63}(?<!\.)", project_id)
        assert TOKEN[4:].lower() not in project_id


@pytest.mark.parametrize(
    "spellings",
    [
        [
            "git@git.example:team/shop.git",
            "https://u:pw@git.example/team/shop/",
            "ssh://git@GIT.example:2222/Team/shop.git",
            "https://u:p@w@git.example/team/shop.git?token=1",
        ],
        ["git@ssh.dev.azure.com:v3/org/team/shop", "https://org@dev.azure.com/org/team/_git/shop"],
    ],
)
def test_spellings_of_a_remote_agree(tmp_path, spellings):
    [project_id] = {Place(tmp_path, tmp_path, remote).new_project_id() for remote in spellings}
    assert re.fullmatch("shop-[0-9a-f]{12}", project_id)
    assert project_id != Place(tmp_path, tmp_path, "git@git.example:other/shop.git").new_project_id()


@pytest.mark.parametrize("doubtful_too", [False, True], ids=["default", "doubtful too"])
@pytest.mark.parametrize(
    ("text", "masked"),
    [
        pytest.param(f"{TOKEN} at {'89d53ce4' * 5}", f"[REDACTED] at {'89d53ce4' * 5}", id="token"),
        pytest.param("é https://u:RED@h/x", "é https://u:[REDACTED]@h/x", id="url"),
    ],
)
def test_a_sure_secret_is_always_masked(text, masked, doubtful_too):
    assert redact(text, doubtful_too=doubtful_too).text == masked


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        pytest.param("DB_PASSWORD=hunter2abc make", "DB_PASSWORD=[REDACTED] make", id="variable"),
        pytest.param(
            "psql --password abc -v DB_PASS='a b'",
            "psql --password [REDACTED] -v DB_PASS='[REDACTED]'",
            id="flags",
        ),
    ],
)
def test_a_secret_known_by_its_context_is_always_masked(text, masked):
    assert redact(text).text == masked
    assert redact(text, doubtful_too=True).text == masked


@pytest.mark.parametrize("doubtful_too", [False, True], ids=["default", "doubtful too"])
@pytest.mark.parametrize(
    "text",
    [
        pytest.param("if token==expected", id="comparison"),
        pytest.param(
            "pytest test_token.py::test_a --max-tokens 5; mkdir -p a; sort(key=len); passed: 3", id="commands"
        ),
    ],
)
def test_harmless_text_is_never_masked(text, doubtful_too):
    assert redact(text, doubtful_too=doubtful_too).text == text


def found(data, query):
    return [[match.text for match in matches] for _, matches in search(Store(data), "shop", query)]


def test_search_shows_each_item_once_with_its_newest_checkpoint(tmp_path):
    put_checkpoint(tmp_path, dead_ends=["Redis cache: stale", "Redis queue: lossy"])
    put_checkpoint(tmp_path, dead_ends=["Redis cache: stale"])
    put_checkpoint(tmp_path, dead_ends=["Redis cache: stale"])
    assert found(tmp_path, "REDIS") == [["Redis cache: stale"], ["Redis queue: lossy"]]
    assert found(tmp_path, "lossy redis") == [["Redis queue: lossy"]]
    assert found(tmp_path, "lossy export") == [["Ship the export.", "Redis queue: lossy"]]
    assert found(tmp_path, "redis kafka") == found(tmp_path, "workspace") == []


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Exportação", "EXPORTACAO"),
        ("acao", "ação"),
        ("'it's': a", "it's"),
        ("a\r\U0001d401old C:\\dir", "bold c:\\dir"),
    ],
    ids=["accents in the text", "accents in the query", "doubled quote", "yaml escapes"],
)
def test_search_finds_a_word_however_the_file_spells_it(tmp_path, text, query):
    put_checkpoint(tmp_path, pending=[text])
    assert found(tmp_path, query) == [[text]]


@pytest.mark.parametrize(
    "form",
    [
        "SECRET_KEY_BASE=%s",
        "STRIPE_KEY=%s",
        "MYSQL_PWD=%s",
        'DB_PASSWORD = "%s"',
        '{"password": "%s"}',
        "deploy --api-key %s",
        "mysql -u root -p%s",
        "docker login -u me -p %s",
        "aws configure set aws_secret_access_key %s",
    ],
)
def test_each_way_to_pass_a_secret_is_masked_on_request(form):
    assert "hunter2" not in redact(form % "hunter2", doubtful_too=True).text


def test_half_of_a_surrogate_pair_hides_no_secret():
    assert redact("\ud83d DB_PASSWORD=hunter2").text == "\ud83d DB_PASSWORD=[REDACTED]"
