import re

import pytest

from repos import files_under, write
from samples import checkpoint_files, put_checkpoint
from session_handoff_store.config import Config, client_home, config_path, load_config
from session_handoff_store.errors import ConfigError, HandoffError
from session_handoff_store.setup import set_up, turn_on_sync


def test_without_a_file_the_defaults_serve(home, monkeypatch):
    monkeypatch.setenv("SESSION_HANDOFF_CONFIG", "")
    monkeypatch.setenv("SESSION_HANDOFF_DATA_REPO", "")
    monkeypatch.setenv("XDG_DATA_HOME", "/elsewhere")
    assert load_config() == Config(home / ".session-handoff" / "data")


def test_loading_writes_nothing(home):
    load_config()
    assert not list(home.iterdir())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_as_people_save_it_reads_like_a_clean_one(home, encoding, newline):
    (home / "Área de trabalho" / "projects").mkdir(parents=True)
    text = "# Mine\n\ndata_repo_path: ~/Área de trabalho  \nSync_Mode: Pull # ok\n"
    text += "auto_push: YES\nmax_tokens: '0500'\nauto_resume:\n"
    write(config_path(), text.replace("\n", newline).encode(encoding))
    assert load_config() == Config(
        home / "Área de trabalho", sync_mode="pull", auto_push=True, max_tokens=500
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\nsync_mod: pull", "line 2: unknown key 'sync_mod'. Did you mean `sync_mode`?"),
        ("sync_mode: push", "must be one of none, pull, pull-push, not 'push'"),
        ("max_tokens: 50", "from 200 to 8000"),
        ("git_timeout_seconds: nan", "must be a number"),
        ("auto_push: [1]", "true or false"),
        ("data_repo_path: notes", "absolute path"),
        ("data_repo_path: ~", "absolute path"),
        ("data_repo_path: ~/nowhere", "has no `projects` folder"),
        ("auto_push: true\nauto_push: false", "set twice"),
        ("auto_push: 'true", "not valid YAML"),
        (r'data_repo_path: "D:\U20261225"', "put a path in single quotes"),
        (r'data_repo_path: "D:\UFFFFFFFF"', "put a path in single quotes"),
        (r'data_repo_path: "D:\Users"', "put a path in single quotes"),
        ("ignore_folders: [~/a, acme]", "each item must be an absolute path"),
        ("ignore_folders: [[~/a]]", "each item must be an absolute path"),
        ("ignore_folders: {~/a: b}", "each item must be an absolute path"),
        ("ignore_folders: [~/clients/*]", "without wildcards"),
        (r'ignore_folders: ["~/clients\new"]', "in single quotes"),
        ("auto_push: true\nsync_mode:\xa0pull", "no-break space"),
        ("auto_push=true", "not a mapping"),
        ("auto_push: true".encode("utf-16"), "Save it as UTF-8"),
        pytest.param("#" * 200_000, "over 100 kB", id="huge"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(content, message):
    write(config_path(), content)
    with pytest.raises(ConfigError, match=re.escape(message)) as refused:
        load_config()
    assert str(config_path()) in str(refused.value)


@pytest.mark.parametrize(
    ("written", "names"), [("[~/a, '{home}/b/']", "ab"), ("\n- ~/a\n- ~/b", "ab"), ("~/a", "a"), ("[]", "")]
)
def test_a_list_of_folders_reads_in_every_spelling(home, written, names):
    write(config_path(), f"ignore_folders: {written.format(home=home)}")
    assert load_config().ignore_folders == tuple(home / name for name in names)


def test_a_file_that_the_variable_names_must_exist(tmp_path, monkeypatch):
    monkeypatch.setenv("SESSION_HANDOFF_CONFIG", str(tmp_path / "other.yaml"))
    with pytest.raises(ConfigError, match="does not exist"):
        load_config()


def test_a_config_that_is_a_folder_is_named():
    config_path().mkdir(parents=True)
    with pytest.raises(ConfigError, match="Make it a readable file"):
        load_config()


def test_a_config_that_cannot_be_written_is_named(home):
    write(home / ".session-handoff", "a file in the folder's place")
    with pytest.raises(HandoffError, match=r"Cannot write .*config\.yaml"):
        turn_on_sync(load_config())


def test_the_variables_folder_must_be_absolute(monkeypatch):
    monkeypatch.setenv("SESSION_HANDOFF_DATA_REPO", "notes")
    with pytest.raises(ConfigError, match="SESSION_HANDOFF_DATA_REPO must be an absolute path"):
        load_config()


def test_a_clients_folder_follows_its_variable(home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "work"))
    assert (client_home("codex"), client_home("claude-code")) == (home / "work", home / ".claude")


@pytest.fixture
def both_variables(tmp_path, monkeypatch):
    other = write(tmp_path / "other.yaml", "max_tokens: 300\ndata_repo_path: ~/nowhere")
    monkeypatch.setenv("SESSION_HANDOFF_CONFIG", str(other))
    monkeypatch.setenv("SESSION_HANDOFF_DATA_REPO", str(tmp_path))


@pytest.mark.usefixtures("both_variables")
def test_a_folder_that_the_variable_names_must_be_set_up():
    with pytest.raises(ConfigError, match="SESSION_HANDOFF_DATA_REPO"):
        load_config()


@pytest.mark.usefixtures("both_variables")
def test_the_variables_folder_overrides_the_named_files(tmp_path):
    (tmp_path / "projects").mkdir()
    assert load_config() == Config(tmp_path, max_tokens=300)


def test_a_second_set_up_changes_nothing(home):
    assert set_up(home / "my #1: data").changed
    before = files_under(home)
    assert not set_up().changed
    assert not set_up(home / "my #1: data").changed
    assert files_under(home) == before


def test_set_up_writes_the_true_defaults(home):
    set_up(home / "my #1: data")
    text = re.sub(r"(?m)^# (\w+: )", r"\1", config_path().read_text("utf-8"))
    assert set(re.findall(r"(?m)^(\w+):", text)) == set(Config._fields)
    write(config_path(), text)
    assert load_config() == Config(home / "my #1: data")


@pytest.fixture(
    params=[
        pytest.param("max_tokens: 300 # é\r\ndata_repo_path: ~/.session-handoff/data # é\r\n", id="crlf"),
        pytest.param("max_tokens: 300 # é", id="no folder set"),
        pytest.param("{max_tokens: 300} # é", id="braces"),
    ]
)
def old_config(request):
    write(config_path(), request.param)
    return request.param


@pytest.mark.usefixtures("old_config")
def test_moving_takes_force(home):
    with pytest.raises(HandoffError, match="--force"):
        set_up(home / "new")


def test_moving_keeps_the_rest_of_the_file(home, old_config):
    set_up(home / "new", force=True)
    assert load_config() == Config(home / "new", max_tokens=300)
    assert config_path().read_text("utf-8").count("# é") == old_config.count("# é")


@pytest.mark.usefixtures("old_config")
def test_moving_copies_checkpoints(home):
    old = put_checkpoint(home / ".session-handoff" / "data")
    assert set_up(home / "new", force=True).copied == 1
    assert [path.read_bytes() for path in checkpoint_files(home / "new")] == [old.read_bytes()]


def test_copying_never_overwrites(home):
    old = put_checkpoint(home / ".session-handoff" / "data")
    theirs = write(home / "new" / "projects" / "shop" / "checkpoints" / old.name, "theirs")
    assert "differs" in set_up(home / "new").warnings[0]
    assert theirs.read_text() == "theirs"
    write(theirs, old.read_bytes())
    write(config_path(), "")
    again = set_up(home / "new", force=True)
    assert (again.copied, again.warnings) == (0, [])


def test_a_checkpoint_that_cannot_be_read_is_not_copied(home):
    old = put_checkpoint(home / ".session-handoff" / "data")
    write(old, bytes(5_000_000))
    done = set_up(home / "new")
    assert (done.copied, old.name in done.warnings[0]) == (0, True)


def test_force_repairs_a_bad_folder_setting(home):
    write(config_path(), "data_repo_path: relative\n")
    with pytest.raises(ConfigError, match="absolute path"):
        set_up(home / "new")
    set_up(home / "new", force=True)
    assert load_config().data_repo_path == home / "new"


def test_a_folder_that_cannot_be_made_leaves_no_config(home):
    with pytest.raises(HandoffError, match="Cannot write"):
        set_up(write(home / "file", "") / "data")
    assert not config_path().exists()


def test_a_folder_chosen_by_the_variable_is_set_up_but_not_written_to_the_file(home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("SESSION_HANDOFF_DATA_REPO", str(home / "scratch"))
        set_up()
        assert load_config().data_repo_path == home / "scratch"
    assert load_config().data_repo_path == home / ".session-handoff" / "data"
