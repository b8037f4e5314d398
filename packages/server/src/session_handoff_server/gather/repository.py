"""What Git says of a task: what became of its branch, and how the code has moved since its checkpoint."""

from itertools import chain

from session_handoff_briefing.facts import Drift, Fate
from session_handoff_briefing.task import Task
from session_handoff_briefing.text import count, names, one_line
from session_handoff_gitsync.branches import Branches
from session_handoff_gitsync.changes import Changes, compare
from session_handoff_gitsync.checkout import TRUNKS, GitError
from session_handoff_gitsync.roots import other_worktrees
from session_handoff_schema import Checkpoint, Workspace
from session_handoff_store.identity import worktree_digest
from session_handoff_store.redaction import redact

from ..context import Context, open_context

_ENDED = {
    "merged": "Its branch `{}` has since been merged, so its next step may be done.",
    "deleted": "Its branch `{}` has since been merged or deleted, so its next step may be done.",
}


class CodeRepository:
    """The briefing's `Repository`. Git is asked about a branch once, and only when the answer matters."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._branches = Branches(context.checkout) if context.checkout else None
        self._fates: dict[tuple[str, str | None, float], Fate] = {}
        siblings = other_worktrees(context.checkout.root) if context.checkout else ()
        self._siblings = {worktree_digest(each): str(each) for each in siblings}

    def fate(self, task: Task) -> Fate:
        key = task.id, task.branch, task.last_active
        if key not in self._fates:
            try:
                self._fates[key] = self._ask_fate(task)
            except GitError:
                self._fates[key] = "open"
        return self._fates[key]

    def is_in_another_worktree(self, task: Task) -> bool:
        checkout = self._context.checkout
        if not task.branch:
            return self.worktree_of(task) is not None
        try:
            return bool(checkout and checkout.is_checked_out_elsewhere(task.branch))
        except GitError:
            return False

    def worktree_of(self, task: Task) -> str | None:
        context, checkpoint = self._context, task.checkpoint
        if task.worktree or not checkpoint or checkpoint.workspace.machine != context.workspace.machine:
            return task.worktree
        saved_in = checkpoint.workspace.worktree or ""
        if context.place and not context.checkout and checkpoint.project_id != context.project().id:
            below = chain(context.place.root.glob("*/"), context.place.root.glob("*/*/"))
            return next((str(each) for each in below if worktree_digest(each) == saved_in), None)
        # It has left the worktree that it was saved in if it went on here, or if its branch is no longer out.
        path = None if task.sessions else self._siblings.get(saved_in)
        return path if path and (not task.branch or self.is_in_another_worktree(task)) else None

    def is_branch_newer_than(self, task: Task) -> bool:
        try:
            return bool(self._branches and self._branches.made_at() >= int(task.last_active))
        except GitError:
            return False

    def is_merged_here(self, task: Task) -> bool:
        checkout, fate = self._context.checkout, self.fate(task)
        if checkout is None or fate == "open":
            return False
        if fate == "merged" and checkout.branch in TRUNKS:
            return True
        # After a true merge, the branch's commits are here even if the branch is gone.
        commit = task.checkpoint.workspace.commit if task.checkpoint else None
        try:
            return commit is not None and checkout.git("merge-base", "--is-ancestor", commit, "HEAD").ok
        except GitError:
            return False

    def drift(self, task: Task, checkpoint: Checkpoint) -> Drift:
        # After a squash the saved commits are in no branch, and to say that they are lacking would mislead.
        if ended := _ENDED.get(self.fate(task)):
            return Drift((ended.format(one_line(task.branch or "", 60)),))
        context = self._context
        if path := self.worktree_of(task):
            context = open_context(context.config, context.caller, path=path)
        return _check(context, checkpoint)

    def _ask_fate(self, task: Task) -> Fate:
        if not (task.branch and self._branches):
            return "open"
        saved, here = task.checkpoint.workspace if task.checkpoint else None, self._context.workspace
        was_saved_here = saved is None or (saved.machine, saved.repository) == (here.machine, here.repository)
        was_here = was_saved_here and not task.was_last_elsewhere
        commit = saved.commit if saved and saved.branch == task.branch else None
        return self._branches.fate(
            task.branch, commit=commit, was_here=was_here, last_active=task.last_active
        )


def _check(context: Context, checkpoint: Checkpoint) -> Drift:
    """Compare the repository with what the checkpoint recorded of it."""
    saved, here = checkpoint.workspace, context.workspace
    if context.checkout is None:
        return _not_checked(context.git_problem or "this folder is not in a Git repository")
    if checkpoint.done and saved.uncommitted is None:
        return _not_checked("the task is closed")
    if not (saved.branch or saved.commit):
        return _not_checked("the checkpoint records no Git state")
    try:
        changes = compare(
            context.checkout,
            saved,
            same_worktree=saved.worktree == here.worktree,
            ignoring=context.config.data_repo_path,
        )
    except GitError as error:
        return _not_checked(one_line(str(error), 200))
    if _is_another_repository(changes, saved, here):
        return _not_checked("the checkpoint was saved in another repository")
    return _describe(changes, saved, here)


def _is_another_repository(changes: Changes, saved: Workspace, here: Workspace) -> bool:
    is_elsewhere = saved.repository != here.repository and saved.worktree != here.worktree
    shares_history = saved.commit is not None and not changes.commit_missing
    return is_elsewhere and not shares_history


def _describe(changes: Changes, saved: Workspace, here: Workspace) -> Drift:
    commits, files, gaps = _commits(changes, saved, here), _files(changes, saved, here), _gaps(changes, saved)
    if not (commits or files):
        return Drift(tuple(gaps) or ("The code is unchanged since the save.",))
    if changes.files_compared and not (files or gaps):
        return Drift((*commits, "No file's content differs from the save."))
    lacks_saved_work = changes.behind or changes.commit_missing or changes.left_behind
    caveat = "of other code than is here" if lacks_saved_work else "older than the changes above"
    return Drift((*commits, *files, *gaps), caveat)


def _not_checked(reason: str) -> Drift:
    return Drift((f"The code was not checked for changes: {reason}.",))


def _commits(changes: Changes, saved: Workspace, here: Workspace) -> list[str]:
    commit = (saved.commit or "")[:8]
    if changes.commit_missing:
        return [f"This clone lacks commit {commit}, on which the checkpoint was saved: fetch it, or push it."]
    sentences = []
    if changes.behind and changes.ahead and saved.branch == here.branch:
        sentences.append(f"History was rewritten or has diverged: commit {commit} is not in this branch.")
    elif changes.behind:
        sentences.append(
            f"This checkout lacks {count(changes.behind, 'commit')} of the saved work ({commit})."
        )
    if changes.ahead:
        subjects = "; ".join(one_line(redact(subject).text, 100) for subject in changes.subjects)
        more = "; …" if changes.ahead > len(changes.subjects) else ""
        sentences.append(f"{count(changes.ahead, 'commit')} since, newest first: {subjects}{more}")
    return sentences


def _files(changes: Changes, saved: Workspace, here: Workspace) -> list[str]:
    elsewhere = "in another worktree" if saved.machine == here.machine else "on another machine"
    groups = {
        f"Uncommitted work {elsewhere} never reached this one": changes.left_behind,
        f"Was uncommitted {elsewhere}, and differs here": changes.maybe_left_behind,
        "Files changed": changes.changed,
        # A checkout that lacks some of the saved commits may never have had the file.
        "Files missing here" if changes.behind else "Files deleted": changes.deleted,
    }
    return [f"{label}: {names(paths)}" for label, paths in groups.items() if paths]


def _gaps(changes: Changes, saved: Workspace) -> list[str]:
    gaps = []
    if saved.uncommitted is None:
        gaps.append("Files were not compared: the save could not record them.")
    elif not changes.files_compared and not changes.commit_missing:
        gaps.append("Files were not compared: Git was too slow, or failed.")
    if saved.uncommitted_omitted:
        kind = "untracked" if saved.untracked_omitted == saved.uncommitted_omitted else "uncommitted"
        omitted = count(saved.uncommitted_omitted, f"{kind} file")
        gaps.append(f"Files were only partly compared: the save left out {omitted}.")
    if changes.unchecked:
        gaps.append(f"Not compared (over 2 MB, or not a file): {names(changes.unchecked)}")
    if changes.filtered:
        gaps.append(f"Not compared (touched, and behind a Git filter): {names(changes.filtered)}")
    return gaps
