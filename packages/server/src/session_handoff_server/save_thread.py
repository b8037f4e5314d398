"""Which thread a save joins, and what that adds to its checkpoint."""

import time
from typing import Any, NamedTuple

from session_handoff_briefing.activity import plain_objective
from session_handoff_briefing.text import names, one_line
from session_handoff_schema import CheckpointArguments, branch_tag, thread_name
from session_handoff_store.catalogue import SavedTask
from session_handoff_store.checkpoints import Entry
from session_handoff_store.rules import NewRules, carry, newest_state, rules_of

from .context import Context
from .gather.checkpoints import last_save_of_session
from .gather.sessions import Sessions
from .gather.worktree import Worktree

_ACTIVE_SECONDS = 600
_TOO_MANY_RULES = 30


class Joined(NamedTuple):
    """The checkpoint's fields that depend on its thread, and the rules that it did not send."""

    fields: dict[str, Any]
    carried: list[str]


def join_thread(context: Context, arguments: CheckpointArguments) -> Joined:
    """Without a thread the checkpoint is a complete snapshot, and nothing is carried."""
    threads = {task.thread: task for task in context.saved_tasks(context.project().id) if task.thread}
    still_open = {name: task for name, task in threads.items() if not task.is_done}
    name = thread_name(arguments.thread or "") or _implied_thread(context, arguments, still_open)
    task = threads.get(name or "")
    if task is None:
        _warn_of_neighbours(context, name, still_open)
    if name is None:
        if arguments.retired:
            context.warn("Nothing was retired: this save joined no thread, so it has only the rules it gave.")
        return Joined({"thread": None, "retired": []}, [])
    if task and task.is_done and not arguments.done:
        context.warn(f"The thread `{name}` was closed, and this save reopened it.")
    state = newest_state(context.store, task) if task else None
    result = carry(rules_of(state) if state else {}, rules_of(arguments), arguments.retired)
    _warn_of_rules(context, result)
    parents = task.tips if task else []
    return Joined(
        {"thread": name, "retired": result.retired, "parents": parents, **result.rules}, result.carried
    )


def _warn_of_rules(context: Context, new: NewRules) -> None:
    for start, matches in new.unmatched:
        found = f"{matches} rules, so give more of it" if matches else "no rule of this thread"
        context.warn(f'Nothing was retired for "{one_line(start, 80)}": it matches {found}.')
    if (total := sum(map(len, new.rules.values()))) > _TOO_MANY_RULES:
        context.warn(f"The thread has {total} rules. Name those that no longer hold in `retired`.")


def _implied_thread(
    context: Context, arguments: CheckpointArguments, still_open: dict[str, SavedTask]
) -> str | None:
    if not still_open:
        return None
    if (last := _last_thread_of_session(context)) in still_open:
        return last
    objective = plain_objective(arguments.objective)
    for name, task in still_open.items():
        heading = context.store.heading(task.entry, ("objective",))
        if heading and plain_objective(heading.objective or "") == objective:
            return name
    return None


def _last_thread_of_session(context: Context) -> str | None:
    session_id = context.caller.session_id
    entry = last_save_of_session(context, session_id) if session_id else _last_save_in_transcript(context)
    heading = (
        context.store.heading(entry, ("thread",))
        if entry and entry.project_id == context.project().id
        else None
    )
    return heading.thread if heading else None


def _last_save_in_transcript(context: Context) -> Entry | None:
    """A client that names no session is known by its call, which stands in its transcript."""
    if not (context.caller.call_id and context.place and context.config.recover_unsaved):
        return None

    sessions, now = Sessions(Worktree(context.place.root), context.caller), time.time()
    sessions.scan(now - _ACTIVE_SECONDS, now)
    own = sessions.own
    return context.store.entry(own.saves[-1].checkpoint_id) if own and own.saves else None


def _warn_of_neighbours(context: Context, name: str | None, still_open: dict[str, SavedTask]) -> None:
    """The agent may have meant one of them, and misremembered its name."""
    tag = branch_tag(context.workspace.branch)
    if neighbours := [f"`{each}`" for each, task in still_open.items() if tag in task.entry.id]:
        what = f"started the thread `{name}`" if name else "joined no thread"
        advice = "If it continues one, save again with that `thread`."
        context.warn(f"This save {what}. Open on this branch: {names(neighbours)}. {advice}")
