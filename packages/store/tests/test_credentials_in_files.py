"""Whether a file holds a credential, whatever its encoding."""

import pytest

from session_handoff_store.redaction import credentials_in, holds_credential

NOISE = b"\xff\x1a\x81q\xfe\x03"
SETTING = "# Schlüssel\r\nDB_PASSWORD=gehäim42\r\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_a_password_is_found_in_any_encoding(encoding):
    assert holds_credential(SETTING.encode(encoding))


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_a_password_is_found_between_two_accents(encoding):
    assert holds_credential("DB_PASSWORD=äbcd12ö\n".encode(encoding))


def test_a_file_of_a_few_characters_is_read_whole():
    assert holds_credential(b"DB_PW=x7q1")


def test_a_password_is_found_among_binary_data():
    assert holds_credential(NOISE + b"DB_PASSWORD=hunter2" + NOISE)


@pytest.mark.parametrize("chance", [b"dPw:", b"X_PW=", b"aPwd=k9", b"q_pw:7z!"])
def test_a_few_characters_among_binary_data_are_no_credential(chance):
    assert not holds_credential(NOISE + chance + NOISE)


@pytest.mark.parametrize("gap", ["\n", " "])
def test_every_credential_of_a_long_file_is_found_whole(gap):
    values = {f"hunter{number}x" for number in range(12_000)}
    text = "".join(f"DB_PASSWORD='{value}'{gap}" for value in sorted(values))
    assert values <= credentials_in(text.encode())
