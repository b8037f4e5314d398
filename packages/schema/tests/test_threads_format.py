"""The keys that threads add to a file, and the quick look at them."""

import json
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import session_handoff_schema
from samples import SNAPSHOT, make_checkpoint
from session_handoff_schema import (
    CheckpointArguments,
    Heading,
    InvalidArguments,
    InvalidCheckpoint,
    dump_checkpoint,
    parse_checkpoint,
    read_heading,
    thread_name,
)

FROZEN = (Path(__file__).parent / "fixtures" / "format-1-thread.yaml").read_text(encoding="utf-8")

AWKWARD = [*" \t\n\r\x85\u2028\ufeff#:-'\"|éa", "\n\n", "\nthread: x", "\ndone: true", "---", "null"]
pieces = st.lists(st.sampled_from(AWKWARD), max_size=6).map("".join)
texts = pieces.filter(str.strip)


def heading_by_full_parse(content):
    checkpoint = parse_checkpoint(content)
    values = (getattr(checkpoint, key) for key in Heading._fields)
    return Heading(*(tuple(value) if isinstance(value, list) else value for value in values))


def heading_by_quick_look(content):
    heading = read_heading(content)
    return heading._replace(created_at=datetime.fromisoformat(heading.created_at))


def test_the_frozen_file_is_read_with_its_new_keys():
    checkpoint = parse_checkpoint(FROZEN)
    assert checkpoint.model_dump(include={"thread", "notes", "retired", "done", "folder"}) == {
        "thread": "csv-export",
        "notes": ["Test with: npm test"],
        "retired": ["Never touch the login code."],
        "done": True,
        "folder": "apps/web",
    }
    assert [parent[-6:] for parent in checkpoint.parents] == ["9f8e7d", "4d5e6f"]


def test_the_frozen_file_is_written_back_as_it_is():
    assert dump_checkpoint(parse_checkpoint(FROZEN)) == FROZEN


def test_a_checkpoint_without_a_thread_has_none_of_the_new_keys():
    keys = yaml.safe_load(dump_checkpoint(make_checkpoint())).keys()
    assert keys.isdisjoint({"thread", "notes", "retired", "done", "parents", "folder"})


@settings(max_examples=50)
@given(
    fields=st.fixed_dictionaries(
        {},
        optional=dict.fromkeys(("thread", "objective", "state_summary", "session_id", "folder"), texts)
        | dict.fromkeys(("parents", "files_touched", "notes"), st.lists(pieces, max_size=3))
        | {"done": st.booleans()},
    ),
    key=st.sampled_from(Heading._fields),
)
def test_a_heading_agrees_with_the_full_parse(fields, key):
    text = dump_checkpoint(make_checkpoint(**fields))
    assert heading_by_quick_look(text) == heading_by_full_parse(text)
    assert read_heading(text, (key,)) == Heading(**{key: getattr(read_heading(text), key)})


AS_PEOPLE_SAVE_IT = {
    "crlf": FROZEN.replace("\n", "\r\n"),
    "cr": FROZEN.replace("\n", "\r"),
    "bom": "\ufeff" + FROZEN,
    "bom and crlf": "\ufeff" + FROZEN.replace("\n", "\r\n"),
    "no last newline": FROZEN.rstrip(),
    "document markers": f"---\n{FROZEN}...\n",
    "comments": FROZEN.replace("\nparents:\n", " # merged\n\n# why\nparents:\n# both\n"),
    "quoted key": FROZEN.replace("\nthread:", '\n"thread":'),
    "space before the colon": FROZEN.replace("\ndone:", "\ndone :"),
    "another spelling": FROZEN.replace("csv-export", "CSV Export").replace("done: true", "done: Yes"),
    "unknown keys": FROZEN.replace("\nfolder:", "\n_later: &a 1\nthreads: [x]\nfolder:"),
    "reformatted": yaml.safe_dump(yaml.safe_load(FROZEN), sort_keys=False, width=20),
    "sorted": yaml.safe_dump(yaml.safe_load(FROZEN)),
    "json": json.dumps(yaml.safe_load(FROZEN)),
}


@pytest.mark.parametrize("text", AS_PEOPLE_SAVE_IT.values(), ids=AS_PEOPLE_SAVE_IT)
def test_a_file_that_was_saved_another_way_has_the_same_heading(text):
    assert heading_by_quick_look(text.encode()) == heading_by_full_parse(FROZEN)


def test_a_fault_in_a_heading_is_named_by_its_line_in_the_file():
    with pytest.raises(InvalidCheckpoint, match="line 8: `thread` is given twice"):
        read_heading(FROZEN.replace("\nobjective:", "\nthread: other\nobjective:"), ("thread",))


@given(st.text() | pieces)
def test_a_thread_name_is_its_own_spelling(text):
    assert thread_name(thread_name(text)) == thread_name(text)


@pytest.mark.parametrize("done", [True, "true", "Yes", 1])
def test_a_finished_task_needs_no_next_step(done):
    arguments = CheckpointArguments.parse(SNAPSHOT | {"next_step": "", "done": done})
    assert (arguments.done, arguments.next_step) == (True, "Nothing: this task is finished.")


@pytest.mark.parametrize("done", [False, "false", None])
def test_an_unfinished_task_needs_its_next_step(done):
    with pytest.raises(InvalidArguments, match="next_step"):
        CheckpointArguments.parse({"objective": "Ship it.", "state_summary": "Begun.", "done": done})


def test_every_exported_name_can_be_loaded():
    assert [
        name for name in session_handoff_schema.__all__ if not hasattr(session_handoff_schema, name)
    ] == []


def test_a_heading_is_read_without_pydantic():
    program = "import sys, session_handoff_schema as s; s.read_heading('thread: a'); print(*sys.modules)"
    assert "pydantic" not in subprocess.check_output([sys.executable, "-c", program], text=True).split()
