"""The pins can fail. Each case edits a small sample, and compares the result with the original."""

import sys
from importlib import invalidate_caches

import pytest

from compatibility import breaks
from describe_commands import describe_commands
from describe_json import describe_tools, describe_value
from describe_python import describe_packages
from repos import write

LIBRARY = """
from typing import Literal, NamedTuple
from pydantic import BaseModel, Field
__all__ = ["Order", "Point", "Problem", "Shop", "find"]
class Order(BaseModel):
    note: str
    size: int = Field(default=1, ge=1, le=9)
class Point(NamedTuple):
    x: int
    y: int
class Problem(ValueError): ...
class Receipt(NamedTuple):
    total: int
class Shop:
    def __init__(self) -> None:
        self.owner = ""
    def pay(self) -> Receipt: ...
def find(name: str | None, limit: int = 1, *, by: Literal["age", "size"] = "age") -> str: ...
"""

COMMANDS = """
from typing import Annotated, Literal
import typer
app = typer.Typer()
@app.command()
def sync(): ...
@app.command()
def show(
    name: Annotated[str, typer.Argument(help="Which one.")] = "",
    limit: Annotated[int, typer.Option(min=1, max=9)] = 1,
    by: Literal["age", "size"] = "age",
    everywhere: Annotated[bool, typer.Option("--all")] = False,
): ...
"""

TOOLS = """[{
    "name": "save",
    "description": "Saves.",
    "inputSchema": {
        "type": "object",
        "properties": {"step": {"type": "string"}, "sync": {"type": "string", "enum": ["none", "pull"]}},
        "required": ["step"],
    },
    "outputSchema": {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]},
}]"""

RESULT = """{"ok": True, "checks": [{"name": "git"}]}"""

# Each change is a sample, a text in it, and the replacement. A break also has what is said of it.
BREAKS = {
    "export removed": (LIBRARY, ', "find"]', "]", "sample.find is gone"),
    "parameter renamed": (LIBRARY, "limit:", "most:", "find(limit) is gone"),
    "parameter made required": (LIBRARY, "int = 1,", "int,", "now requires limit"),
    "parameter made keyword-only": (LIBRARY, "limit: int = 1, *", "*, limit: int = 1", "at position 1"),
    "parameter made positional-only": (LIBRARY, "None, limit", "None, /, limit", "no longer offers keyword"),
    "parameter type narrowed": (LIBRARY, "str | None", "str", "no longer offers None"),
    "literal narrowed": (LIBRARY, '"age", "size"', '"age"', "no longer allows size"),
    "return type widened": (LIBRARY, "-> str", "-> str | None", "may now return None"),
    "method removed": (LIBRARY, "def pay", "def _pay", "Shop.pay is gone"),
    "attribute removed": (LIBRARY, "self.owner", "self._owner", "Shop.owner is gone"),
    "fields reordered": (LIBRARY, "x: int\n    y: int", "y: int\n    x: int", "at position 0"),
    "field of a private result removed": (LIBRARY, "total:", "paid:", "pay().total is gone"),
    "base class changed": (LIBRARY, "(ValueError)", "(Exception)", "no longer offers ValueError"),
    "model range narrowed": (LIBRARY, "le=9", "le=8", "now ends at 8"),
    "command removed": (COMMANDS, "def sync", "def pull", "sample sync is gone"),
    "flag removed": (COMMANDS, '"--all"', '"--every"', "--all is gone"),
    "argument made required": (COMMANDS, ' = "",', ",", "now requires <argument 1>"),
    "argument made a number": (COMMANDS, "Annotated[str", "Annotated[int", "no longer offers text"),
    "flag range narrowed": (COMMANDS, "min=1", "min=2", "now starts at 2"),
    "flag choice removed": (COMMANDS, '"age", "size"', '"age"', "no longer allows size"),
    "tool removed": (TOOLS, '"save"', '"store"', "save is gone"),
    "tool argument removed": (TOOLS, '"sync":', '"pull":', "save.sync is gone"),
    "tool argument made required": (TOOLS, '["step"]', '["step", "sync"]', "now requires sync"),
    "tool argument retyped": (TOOLS, '"string"}', '"array"}', "no longer offers string"),
    "tool enum narrowed": (TOOLS, ', "pull"', "", "no longer allows pull"),
    "tool enum imposed": (TOOLS, '"string"}', '"string", "enum": ["a"]}', "no longer allows any value"),
    "tool result field made optional": (TOOLS, '["count"]', "[]", "no longer offers count"),
    "tool result field made nullable": (TOOLS, '"integer"', '["integer", "null"]', "may now return null"),
    "printed field removed": (RESULT, '"name"', '"title"', "checks[].name is gone"),
    "printed field retyped": (RESULT, "True", '"yes"', "may now return str"),
}
ADDITIONS = {
    "private class exported": (LIBRARY, '"Shop",', '"Shop", "Receipt",'),
    "private class renamed": (LIBRARY, "Receipt", "Bill"),
    "optional parameter": (LIBRARY, "*,", "*, exact: bool = False,"),
    "parameter type widened": (LIBRARY, "limit: int", "limit: int | None"),
    "last field with a default": (LIBRARY, "y: int", "y: int\n    z: int = 0"),
    "model field made optional": (LIBRARY, "note: str", "note: str | None = None"),
    "command": (COMMANDS, "def sync(): ...", "def sync(): ...\n@app.command()\ndef pull(): ..."),
    "flag": (COMMANDS, "def sync()", "def sync(force: bool = False)"),
    "flag range widened": (COMMANDS, "max=9", "max=99"),
    "help reworded": (COMMANDS, "Which one.", "A name."),
    "tool argument": (TOOLS, '"sync":', '"tag": {"type": "string"}, "sync":'),
    "tool argument made optional": (TOOLS, '["step"]', "[]"),
    "tool enum widened": (TOOLS, '"pull"', '"pull", "push"'),
    "tool description reworded": (TOOLS, "Saves.", "Stores."),
    "printed field": (RESULT, '"git"', '"git", "fix": ""'),
}


@pytest.fixture
def describe_library(tmp_path_factory, monkeypatch):
    """Describes a package named `sample`, given each module's source."""

    def describe(**modules):
        folder = tmp_path_factory.mktemp("library")
        for name, source in modules.items():
            write(folder / "sample" / f"{name}.py", source)
        with monkeypatch.context() as patch:
            patch.syspath_prepend(folder)
            invalidate_caches()
            try:
                return describe_packages("sample")
            finally:
                for name in [name for name in sys.modules if name.partition(".")[0] == "sample"]:
                    del sys.modules[name]

    return describe


@pytest.fixture
def breaks_of(describe_library):
    """What replacing a text in a sample breaks."""
    describers = {
        LIBRARY: lambda source: describe_library(__init__=source),
        COMMANDS: describe_app,
        TOOLS: lambda source: describe_tools(eval(source)),
        RESULT: lambda source: describe_value("doctor", eval(source)),
    }

    def compare(sample, old, new):
        assert old in sample
        describe = describers[sample]
        return breaks(describe(sample), describe(sample.replace(old, new)))

    return compare


def describe_app(source):
    names = {}
    exec(source, names)
    return describe_commands("sample", names["app"])


@pytest.mark.parametrize(("sample", "old", "new", "message"), BREAKS.values(), ids=BREAKS)
def test_a_removal_or_narrowing_is_caught(breaks_of, sample, old, new, message):
    assert message in "\n".join(breaks_of(sample, old, new))


@pytest.mark.parametrize(("sample", "old", "new"), ADDITIONS.values(), ids=ADDITIONS)
def test_a_compatible_change_passes(breaks_of, sample, old, new):
    assert breaks_of(sample, old, new) == []


def test_a_name_may_move_to_a_private_module_that_the_released_path_re_exports(describe_library):
    released = describe_library(__init__="", shop=LIBRARY)
    names = ["Order", "Point", "Problem", "Shop", "find"]
    re_export = f"from ._moved import {', '.join(names)}\n__all__ = {names}"
    assert "sample.shop.Shop.owner" in released
    assert breaks(released, describe_library(__init__="", shop=re_export, _moved=LIBRARY)) == []
