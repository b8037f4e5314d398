"""`continue` starts each client's terminal interface on the task that was named."""

import pytest

from chat import Chat
from drivers import DRIVERS
from product import SCRIPT, cli, cli_json
from repos import git
from scripted_model import Say
from use_cases import save


@pytest.mark.parametrize("program", DRIVERS)
def test_the_first_request_holds_the_named_task_and_no_other_window_is_affected(
    program, clients, model, project, terminal, tmp_path
):
    client = clients[program]
    cli("install", client.name)
    save(project, thread="csv", objective="Export orders", next_step="Quote the commas.")
    save(project, thread="tax", objective="Round the tax", next_step="Round half up.")
    git(project, "worktree", "add", "-b", "other", elsewhere := tmp_path / "elsewhere")

    model.load([client.write("export.py"), Say("The commas are quoted.")])
    _, *options = client.terminal_command()
    window = terminal.open([SCRIPT, "continue", "csv", "--in", client.name, "--", *options], elsewhere)
    window.wait_until(lambda screen: "The commas are quoted." in screen and client.busy_text not in screen)
    first = model.requests[0]
    assert "Continue the task `csv`." in first
    assert "Quote the commas." in first
    assert "Round half up." not in first
    assert (project / "export.py").exists()
    tasks = cli_json("status", cwd=project)["tasks"]
    assert [(each["thread"], each["is_saved"]) for each in tasks] == [("csv", False), ("tax", True)]

    # The tax is the latest again. The cleared window keeps its own task, and a new one gets the latest.
    save(project, thread="tax", objective="Round the tax", next_step="Round half up.", session_id="another")
    chat = Chat(client, window)
    chat.clear("The commas are quoted.")
    assert "Quote the commas." in chat.ask("Where were we?", Say("At the export."))[0]
    assert "Round half up." in client.open().ask("What is next?", Say("The tax."))[0]
