"""Editing JSON with comments loses nothing that the user wrote."""

import json
import random
import re

import pytest

from repos import write
from session_handoff_cli._install import jsonc
from session_handoff_cli._install.documents import Unparsable
from session_handoff_cli._install.installer import install, uninstall
from session_handoff_clients.settings import HookGroup, Hooks, Server, SettingsFile, Setup

SCRIPT = "/tools/session-handoff"
ENTRIES = (Server("servers", {"env": {"A": "$A"}}), Hooks((HookGroup("Start", timeout=1),), client="x"))
SCALARS = [1, -2.5e-9, None, "é", "https://a.test/*b*/", 'a",}', "\\", ",]"]


def round_trip(path, file_format="jsonc", meanwhile=lambda text: text):
    """The text after an install. The file is then edited by `meanwhile`, and uninstalled."""
    setup = Setup((SettingsFile(path, file_format, ENTRIES),))
    [result] = install(setup, SCRIPT, hooks=True, dry_run=False)
    assert result.obstacle is None
    installed = path.read_bytes().decode()
    path.write_bytes(meanwhile(installed).encode())
    [result] = uninstall(setup, dry_run=False)
    assert result.obstacle is None
    return installed


def random_value(rng, depth=3):
    kind = rng.choice(["scalar", "list", "table"]) if depth else "scalar"
    if kind == "list":
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return random_table(rng, depth) if kind == "table" else rng.choice(SCALARS)


def random_table(rng, depth=3):
    return {key: random_value(rng, depth - 1) for key in rng.sample(["a", "b", "//", "}"], rng.randrange(4))}


def littered(rng, document, *, trailing_commas):
    """The document's text, with white space or a numbered comment between any two tokens."""
    tokens = re.findall(r'"(?:[^"\\]|\\.)*"|[\w.+-]+|\S', json.dumps(document))
    text = ""
    for number, (previous, token) in enumerate(zip(["", *tokens], [*tokens, ""], strict=True)):
        if trailing_commas and token in ("]", "}") and previous not in ("[", "{") and rng.random() < 0.5:
            text += ","
        text += (
            rng.choice(["", "", " ", "\n\t", f' // note{number} ",}}\n', f"/* note{number}\n// */"]) + token
        )
    return text


def notes_in(text):
    return re.findall(r"note\d+", text)


@pytest.mark.parametrize("trailing_commas", [False, True])
def test_any_edit_gives_the_wanted_document_and_keeps_every_comment(trailing_commas):
    rng = random.Random(1)
    parse = jsonc.parse_with_trailing_commas if trailing_commas else jsonc.parse
    for _ in range(500):
        old, new = random_table(rng), random_table(rng)
        text = littered(rng, old, trailing_commas=trailing_commas)
        assert parse(text) == old
        assert jsonc.dump(old, text) == text
        edited = jsonc.dump(new, text)
        assert parse(edited) == new
        assert notes_in(edited) == notes_in(text)


@pytest.mark.parametrize("seed", range(12))
def test_uninstall_gives_back_the_bytes_of_any_file(home, seed):
    rng = random.Random(seed)
    theirs = {"servers": random_table(rng), "hooks": {"Start": [{"hooks": []}] * rng.randrange(2)}}
    document = random_table(rng) | {key: value for key, value in theirs.items() if rng.random() < 0.7}
    text = littered(rng, document, trailing_commas=True).replace("\n", rng.choice(["\n", "\r\n"]))
    original = (rng.choice(["", "\ufeff"]) + text).encode()
    path = write(home / "settings", original)
    assert notes_in(round_trip(path, "jsonc-trailing-commas")) == notes_in(text)
    assert path.read_bytes() == original


@pytest.mark.parametrize(
    "original", [b"", b"\n", b"{}", b"{ }\n", b"// Mine", b"/* Mine */\n", b"{} // Mine"]
)
def test_a_file_without_settings_comes_back_as_it_was(home, original):
    path = write(home / "settings", original)
    assert "servers" in jsonc.parse(round_trip(path))
    assert path.read_bytes() == original


def test_our_entries_follow_the_style_of_the_file(home):
    path = write(home / "settings", '\ufeff{\r\n\t"a": 1 // Why\r\n}\r\n'.encode())
    installed = round_trip(path)
    assert installed.startswith(
        '\ufeff{\r\n\t"a": 1, // Why\r\n\t"servers": {\r\n\t\t"session-handoff": {\r\n'
    )
    assert installed.endswith("\r\n\t}\r\n}\r\n")


def test_uninstall_keeps_what_the_user_added_meanwhile(home):
    path = write(home / "settings", b'{\n  "a": 1 // Why\n}\n')
    round_trip(path, meanwhile=lambda text: text.replace("  }\n}", '  },\n  // New\n  "b": 2\n}'))
    assert path.read_bytes() == b'{\n  "a": 1, // Why\n  // New\n  "b": 2\n}\n'


def test_a_comment_inside_our_entry_outlives_it(home):
    path = home / "settings"
    round_trip(path, meanwhile=lambda text: text.replace('"env"', '// For Git\n"env"'))
    assert path.read_bytes() == b"{\n  // For Git\n}\n"


@pytest.mark.parametrize(
    "text", ["{,}", '{"a": [,]}', '{"a": 1,,}', "{} /* open", '{"a": 1/**/2}', "[] // a"]
)
def test_broken_text_is_refused(text):
    with pytest.raises(Unparsable):
        jsonc.parse_with_trailing_commas(text)


def test_a_trailing_comma_is_refused_with_its_line_where_the_client_would_refuse_it():
    with pytest.raises(Unparsable, match="line 3"):
        jsonc.parse('/* One\ntwo */\n{"a": 1,}')
