"""Which thread a save joins, what that adds to its checkpoint, and which sessions it covers."""

import time
from typing import Any, NamedTuple

from session_handoff_briefing.activity import Activity, Saved, handle_of, plain_objective
from session_handoff_briefing.relation import relate
from session_handoff_briefing.tasks import Tasks
from session_handoff_briefing.text import names, one_line
from session_handoff_briefing.worktrees import named_anywhere
from session_handoff_clients.settings import PROJECT_INSTRUCTIONS
from session_handoff_schema import CheckpointArguments, branch_tag, thread_name
from session_handoff_store.threads import NewRules, SavedTask, carry, newest_state, rules_of

from .context import Context
from .gather.checkpoints import last_save_of_session
from .gather.saves import relative

_TOO_MANY_RULES = 30
_RULES_END = (
    "This thread's rules end with it. One that holds for the whole project belongs in the project's "
    f"{PROJECT_INSTRUCTIONS}."
)


class Joined(NamedTuple):
    """The checkpoint's fields that depend on its thread, and the rules that it did not send."""

    fields: dict[str, Any]
    carried: list[str]


def join_thread(context: Context, arguments: CheckpointArguments, own: Activity | None) -> Joined:
    """Without a thread the checkpoint is a complete snapshot, and nothing is carried.

    `own` is the session that saves, if its transcript was found.
    """
    threads = {task.thread: task for task in context.saved_tasks(context.project().id) if task.thread}
    still_open = {name: task for name, task in threads.items() if not task.is_done}
    name = thread_name(arguments.thread or "") or _implied_thread(context, arguments, own, still_open)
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
    if arguments.done and any(result.rules.values()):
        context.warn(_RULES_END)
    parents = task.tips if task else []
    return Joined(
        {"thread": name, "retired": result.retired, "parents": parents, **result.rules}, result.carried
    )


def covered_sessions(
    context: Context, arguments: CheckpointArguments, thread: str | None, tasks: Tasks
) -> list[str]:
    """The sessions that the save accounts for: those of `covers`, and those that `relate` adds."""
    facts, ids = tasks.facts, list(filter(None, [tasks.facts.own_id]))
    for name in arguments.covers:
        if found := named_anywhere(tasks, name):
            ids += [each.session_id for each in found[0].sessions]
        # An agent repeats its handles at its next save, when those tasks are saved already.
        elif all(handle_of(each.session_id) != thread_name(name) for each in tasks.sessions):
            context.warn(f"`covers` names `{one_line(name, 80)}`, but no task here has that handle.")
    # Without the saving session, the rest is worked out once its transcript shows the save.
    if context.place and any(each.session_id == facts.own_id for each in facts.activities):
        this_save = Saved(
            id="this save",
            project_id=facts.project_id,
            at=time.time(),
            objective=plain_objective(arguments.objective),
            thread=thread,
            session_id=facts.own_id,
            covers=tuple(ids),
            files_touched=tuple(relative(path, context.place.root) for path in arguments.files_touched),
            is_from_here=True,
        )
        afterwards = relate(facts.activities, [*facts.saves, this_save], facts.was_committed)
        unsaved = {each.session_id for task in tasks.with_sessions for each in task.sessions}
        ids += [
            each.session_id
            for each in afterwards
            if each.since == this_save.at and each.session_id in unsaved
        ]
    entries = {each.session_id: each.in_covers for each in tasks.sessions}
    return [entries.get(each, each) for each in dict.fromkeys(ids)]


def _warn_of_rules(context: Context, new: NewRules) -> None:
    for start, matches in new.unmatched:
        found = f"{matches} rules, so give more of it" if matches else "no rule of this thread"
        context.warn(f'Nothing was retired for "{one_line(start, 80)}": it matches {found}.')
    if (total := sum(map(len, new.rules.values()))) > _TOO_MANY_RULES:
        context.warn(f"The thread has {total} rules. Name those that no longer hold in `retired`.")


def _implied_thread(
    context: Context, arguments: CheckpointArguments, own: Activity | None, still_open: dict[str, SavedTask]
) -> str | None:
    if not still_open:
        return None
    if (last := _last_thread_of_session(context, own)) in still_open:
        return last
    objective = plain_objective(arguments.objective)
    for name, task in still_open.items():
        heading = context.store.heading(task.entry, ("objective",))
        if heading and plain_objective(heading.objective or "") == objective:
            return name
    return None


def _last_thread_of_session(context: Context, own: Activity | None) -> str | None:
    """A client that names no session is known by its call, which stands in its transcript."""
    if context.caller.session_id:
        entry = last_save_of_session(context, context.caller.session_id)
    else:
        entry = context.store.entry(own.saves[-1].checkpoint_id) if own and own.saves else None
    is_ours = entry and entry.project_id == context.project().id
    heading = context.store.heading(entry, ("thread",)) if entry and is_ours else None
    return heading.thread if heading else None


def _warn_of_neighbours(context: Context, name: str | None, still_open: dict[str, SavedTask]) -> None:
    """The agent may have meant one of them, and misremembered its name."""
    tag = branch_tag(context.workspace.branch)
    if neighbours := [f"`{each}`" for each, task in still_open.items() if tag in task.entry.id]:
        what = f"started the thread `{name}`" if name else "joined no thread"
        advice = "If it continues one, save again with that `thread`."
        context.warn(f"This save {what}. Open on this branch: {names(neighbours)}. {advice}")
