"""Windows was not run. These are our rules for the URIs that its clients are documented to send."""

import sys

import pytest

from session_handoff_clients.disk import path_of


@pytest.mark.parametrize(
    ("platform", "location", "path"),
    [
        ("win32", "file:///C:/my%20work/app", r"C:\my work\app"),
        ("win32", "file:///c%3A/app", r"c:\app"),
        ("win32", "file://localhost/C:/app", r"C:\app"),
        ("win32", "file://server/share/app", r"\\server\share\app"),
        ("win32", r"C:\100%25", r"C:\100%25"),
        ("darwin", "file:///Users/me/caf%C3%A9", "/Users/me/café"),
        ("linux", "file://localhost/C:/app", "/C:/app"),
        ("linux", "file:/app", "/app"),
    ],
)
def test_a_file_uri_names_the_path_of_this_platform(monkeypatch, platform, location, path):
    with monkeypatch.context() as there:
        there.setattr(sys, "platform", platform)
        found = path_of(location)
    assert found == path
