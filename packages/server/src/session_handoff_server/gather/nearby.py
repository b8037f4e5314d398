"""For a folder that has no checkpoint: a project that it may belong to."""

from session_handoff_briefing.text import one_line
from session_handoff_gitsync.checkout import GitError
from session_handoff_schema import worktree_tag
from session_handoff_store.identity import worktree_digest

from ..context import Context
from ..folders import is_project_folder

_PROJECTS_TRIED = 30


def pointer_to_nearby_project(context: Context) -> str | None:
    """It only points. Two projects that began from one template share commits, and are still two."""
    if context.key or context.place is None or context.saved_tasks(context.project().id):
        return None
    if project_id := _project_of_enclosing_folder(context):
        name = one_line(project_id, 64)
        return f"The enclosing folder has the project `{name}`. To open that, pass it as `project_key`."
    if project_id := _project_with_our_history(context):
        return (
            f"The project `{one_line(project_id, 64)}` was saved on a commit that this repository holds. "
            "If it is this one under another name, pass it as `project_key`; one such save ties the two."
        )
    return None


def _project_of_enclosing_folder(context: Context) -> str | None:
    """As for a subfolder outside Git, or a submodule."""
    for folder in filter(is_project_folder, context.place.root.parents if context.place else ()):
        if entry := next(context.store.entries(tag=worktree_tag(worktree_digest(folder))), None):
            return entry.project_id
    return None


def _project_with_our_history(context: Context) -> str | None:
    """As after a rename of the folder, or with another name for the remote's host."""
    if context.checkout is None or context.checkout.commit is None:
        return None
    newest = filter(None, (next(context.store.entries(each), None) for each in context.store.project_ids()))
    saves = filter(None, map(context.store.load, sorted(newest, reverse=True)[:_PROJECTS_TRIED]))
    projects = {
        each.workspace.commit: each.project_id for each in reversed(list(saves)) if each.workspace.commit
    }
    if not projects:
        return None
    try:
        held = context.checkout.git(
            "rev-list", "--no-walk", "--ignore-missing", *projects, "--"
        ).stdout.split()
    except GitError:
        return None
    return projects.get(held[0]) if held else None
