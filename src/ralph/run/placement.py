"""Deciding, before anything is spent, where a run's agents work."""

import contextlib
import shutil
from pathlib import Path

from ralph.errors import RalphError
from ralph.journal.events import Notice
from ralph.run import start
from ralph.run.session.session import Session
from ralph.run.task.job import RunContext
from ralph.run.workspace import private
from ralph.run.workspace.in_place import InPlace
from ralph.run.workspace.workspaces import Workspace
from ralph.system import files


def choose(context: RunContext, stack: contextlib.ExitStack, *, racers: int) -> list[Workspace]:
    """Run the gates on the base, and hold the workspaces that suit the project for as long as `stack` lasts."""
    session, options, trees = context.session, context.options, context.trees
    main, plan = session.main, context.source.plan()
    several = "`--jobs`" if options.jobs > 1 else "the race"
    if options.workspace == "in-place" and not session.config.loop.race:
        racers = 1  # a rung's race is left out where there is only one folder
    is_several = options.jobs * racers > 1
    if is_several and options.workspace == "in-place":
        raise RalphError("Several agents cannot work in your one checkout.", f"Leave out {several} or `--in-place`.")
    draft = main.drafts.in_place()
    if draft and draft.key not in map(context.source.draft_key, plan.queue):
        start.set_aside(session)
    if options.workspace == "private" or is_several:
        needs_private = several if is_several else "`--worktree`"
        may_run_here = not (session.history.iterations or main.edited)
        pool = _private(context, stack, racers)
        trees.use_rooms()
        trees.preflight(main.tip.tree, may_use_checkout=False)
        if may_run_here and (reason := trees.needs_checkout(main.tip.tree)):
            raise RalphError(
                f"{reason} So it would fail in a workspace too.", f"Change that, or run without {needs_private}."
            )
    else:
        if options.workspace == "in-place" or not trees.uses_room:
            trees.supplies.furnish(main.checkout, main.tip.tree)
        trees.preflight(main.tip.tree)
        if options.workspace == "in-place" or not trees.uses_room:
            if options.workspace == "auto":
                session.emit(Notice("The agent works in your checkout, since the gates run there."))
            if plan.queue:
                stack.enter_context(trees.supplies.agent_at_work(main.checkout))
            return [InPlace(main, trees.supplies)]
        pool = _private(context, stack, racers)
    main.user_may_edit = True
    return pool


def say_where_work_lies(session: Session) -> None:
    """Tell the user, at the end of a run, where to look at unfinished work."""
    for draft in session.main.drafts.all():
        if draft.is_empty or not session.checkout.is_user_repo:
            continue
        if draft.in_place:
            session.emit(Notice("Unfinished work stays in the checkout, uncommitted. The next run goes on with it."))
        elif draft.folder:
            session.emit(Notice(f"Unfinished work lies in {draft.folder}. The next run goes on with it."))


def _private(context: RunContext, stack: contextlib.ExitStack, racers: int) -> list[Workspace]:
    main, plan = context.session.main, context.source.plan()
    start.set_aside(context.session)
    count = max(min(context.options.jobs, len(plan.queue)), 1)
    pool = stack.enter_context(private.pool(main, context.trees, count, plan.documents))
    if racers > 1:
        pool[0].set_up(pool[0].checkout.indexed())
        _require_room(pool[0].checkout.root, count * (racers - 1))
        pool.grow(count * racers)
    return pool


def _require_room(workspace: Path, more: int) -> None:
    """Refuse a race whose further workspaces, each as large as this one, would fill the disk."""
    needed = more * files.size(workspace)
    if needed > (free := shutil.disk_usage(workspace).free):
        raise RalphError(
            f"A race needs {needed / 1e6:,.0f} MB for its workspaces, and {workspace.parent} has {free / 1e6:,.0f} MB.",
            "Make room, as with `ralph clean`, or race fewer attempts.",
        )
