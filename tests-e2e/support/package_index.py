"""What uv needs to reach the index, and its cache. It is read before the tests empty the environment."""

import os
import re
import shutil
import subprocess

UV = os.environ.get("UV") or shutil.which("uv")
FOR_UV = {k: v for k, v in os.environ.items() if re.search(r"(?i)^SSL_|^UV_.*(INDEX|TLS|CERT)|_PROXY$", k)}
if UV:
    FOR_UV["UV_CACHE_DIR"] = subprocess.check_output([UV, "cache", "dir"], text=True).strip()
