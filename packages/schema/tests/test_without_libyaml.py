import subprocess
import sys

import pytest

# Python refuses to import a module that is None here, which is how PyYAML finds that libyaml is missing.
READ_A_SNAPSHOT = """
import sys
sys.modules["yaml._yaml"] = None
import yaml
from session_handoff_schema import CheckpointArguments, InvalidArguments
assert not yaml.__with_libyaml__
try:
    text = f"next_step: Go\\nobjective: {sys.argv[1]}\\nstate_summary: Begun"
    print(CheckpointArguments.parse_text(text).objective)
except InvalidArguments as error:
    print(error)
"""


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        pytest.param("1.10", "1.10\n", id="plain"),
        pytest.param(r'"a\u0062c"', "abc\n", id="an escape"),
        pytest.param("fix #12", "would be lost as a comment", id="a comment"),
        pytest.param(r'"D:\U20261225"', "line 2: found invalid Unicode", id="past Unicode"),
        pytest.param(r'"\UFFFFFFFF"', "line 2: found invalid Unicode", id="past an integer"),
        pytest.param(r'"\ud800"', "line 2: found invalid Unicode", id="half a pair"),
    ],
)
def test_yaml_is_read_without_libyaml(written, printed):
    assert printed in subprocess.check_output([sys.executable, "-c", READ_A_SNAPSHOT, written], text=True)
