"""The hooks and the server remember what the config file's YAML comes to."""

import subprocess
import sys

import pytest

from repos import write
from session_handoff_server.quick_config import load_config_quickly
from session_handoff_store.config import config_path, load_config
from session_handoff_store.errors import ConfigError


def test_it_gives_the_same_settings_and_sees_each_edit():
    for text in ("max_tokens: 300\ncarry_work: [~/shop]\n", "max_tokens: 400\ncarry_work: [~/blog]\n", ""):
        write(config_path(), text)
        assert load_config_quickly() == load_config_quickly() == load_config()


def test_a_remembered_mistake_is_still_named_with_its_line():
    write(config_path(), "# Mine.\nmax_tokens: many\n")
    for _ in range(2):
        with pytest.raises(ConfigError, match="line 2: `max_tokens` must be"):
            load_config_quickly()


def test_an_unchanged_file_needs_no_yaml():
    write(config_path(), "max_tokens: 300\n")
    script = f"import sys, {load_config_quickly.__module__} as module\n"
    script += "module.load_config_quickly(); print('yaml' in sys.modules)"
    runs = [subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2)]
    assert runs == ["True\n", "False\n"]
