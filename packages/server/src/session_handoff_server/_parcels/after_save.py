"""What becomes of the code when a checkpoint is saved: it is sent too, or the user hears that it stays."""

from contextlib import suppress

from session_handoff_gitsync.checkout import Checkout, GitError
from session_handoff_gitsync.outgoing import count_unpushed
from session_handoff_schema import CheckpointResult, Workspace
from session_handoff_store import state

from ..context import Context, open_context
from . import wording
from .inbox import may_receive
from .ledger import is_carried, note, note_failure, noted
from .sending import send


def send_or_warn(context: Context, saved: CheckpointResult, workspace: Workspace) -> None:
    """Whatever there is to say goes into the call's warnings."""
    checkout = context.checkout
    if checkout is None or not context.config.pushes or saved.git_status == "disabled":
        return
    if not is_carried(context.config, checkout.root):
        _warn_once_that_code_stays(context, checkout, saved, workspace)
    elif saved.git_status == "push_failed":  # A second wait for the same remote would only hold up the agent.
        context.warn(note_failure(checkout.root, "the push failed. `session-handoff doctor` shows why."))
    elif may_receive(context):
        _send(context, checkout)


def _send(context: Context, checkout: Checkout) -> None:
    # A new call, since the old one has not seen the checkpoint that it saved.
    sending = send(open_context(context.config, context.caller._replace(folder=checkout.root), context.key))
    if sending.code is None:
        context.warn(sending.failure)
        return
    stays = wording.left_behind(sending.code)
    if stays != noted(checkout.root).get("told_of", ""):
        note(checkout.root, {"told_of": stays})
        if stays:
            context.warn(f"The work was sent, but this stays on this machine: {stays}.")


def _warn_once_that_code_stays(
    context: Context, checkout: Checkout, saved: CheckpointResult, workspace: Workspace
) -> None:
    work = f"{saved.project_id} {saved.thread or f'on {workspace.branch}'}"
    if state.WARNED_THAT_CODE_STAYS.read(work):
        return
    files, commits = len(workspace.uncommitted or ()) + workspace.uncommitted_omitted, 0
    with suppress(GitError):
        commits = count_unpushed(checkout) if checkout.remote else 0
    if stays := wording.amount(commits, files):
        state.WARNED_THAT_CODE_STAYS.write(work, True)
        context.warn(
            f"Only the checkpoint syncs. This code stays on this machine: {stays}. "
            "To have it on another, push it, or add this folder to `carry_work` in the config."
        )
