"""What uv needs to reach the index, and its cache. It is read before the tests empty the environment."""

import os
import re
import shutil
import subprocess

import pytest

from product import ROOT
from repos import git

UV = os.environ.get("UV") or shutil.which("uv")
FOR_UV = {k: v for k, v in os.environ.items() if re.search(r"(?i)^SSL_|^UV_.*(INDEX|TLS|CERT)|_PROXY$", k)}
if UV:
    FOR_UV["UV_CACHE_DIR"] = subprocess.check_output([UV, "cache", "dir"], text=True).strip()
_RELEASE_0_2 = "017c050fda3d4ea7caca685d4dc8f57957697b34"


def unpack_release_0_2(folder):
    """Its source, from this repository's history."""
    history = ("-c", "safe.directory=*")
    if git(ROOT, *history, "cat-file", "-t", _RELEASE_0_2, check=False) != "commit":
        pytest.skip(f"this clone lacks commit {_RELEASE_0_2[:7]}, which is release 0.2.0")
    folder.mkdir(exist_ok=True)
    git(ROOT, *history, "archive", "--output", folder / "source.tar", _RELEASE_0_2)
    subprocess.run(["tar", "-xf", "source.tar"], cwd=folder, check=True)
    return folder
