"""Deciding, before anything is spent, where a run's agents work."""

import contextlib

from ralph.errors import RalphError
from ralph.journal.events import Notice
from ralph.run import start
from ralph.run.session.session import Session
from ralph.run.task.job import RunContext
from ralph.run.workspace import private
from ralph.run.workspace.in_place import InPlace
from ralph.run.workspace.workspaces import Workspace


def choose(context: RunContext, stack: contextlib.ExitStack) -> list[Workspace]:
    """Run the gates on the base, and hold the workspaces that suit the project for as long as `stack` lasts."""
    session, options, trees = context.session, context.options, context.verifier.trees
    main, plan = session.main, context.source.plan()
    if options.jobs > 1 and options.workspace == "in-place":
        raise RalphError("Several agents cannot work in your one checkout.", "Leave out `--jobs` or `--in-place`.")
    draft = main.drafts.in_place()
    if draft and draft.key not in map(context.key, plan.queue):
        start.set_aside(session, draft.key)
    if options.workspace == "private" or options.jobs > 1:
        pool = _private(context, stack)
        if not trees.uses_room:
            pool[0].show(main.tip, main.tip.tree)
            pool[0].set_up(main.tip.tree)
        trees.preflight(pool[0].checkout, main.tip.tree, may_use_checkout=not main.user_may_edit)
    else:
        here = InPlace(main, context.verifier.supplies)
        here.set_up(main.tip.tree)
        trees.preflight(main.checkout, main.tip.tree, may_use_checkout=True)
        if options.workspace == "in-place" or not trees.uses_room:
            if options.workspace == "auto":
                session.emit(Notice("The agent works in your checkout, since the gates run there."))
            if plan.queue:
                stack.enter_context(here.supplies.agent_at_work(main.checkout))
            return [here]
        pool = _private(context, stack)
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


def _private(context: RunContext, stack: contextlib.ExitStack) -> list[Workspace]:
    main, plan = context.session.main, context.source.plan()
    if draft := main.drafts.in_place():
        start.set_aside(context.session, draft.key)
    count = max(min(context.options.jobs, len(plan.queue)), 1)
    return stack.enter_context(private.pool(main, context.verifier.supplies, count, plan.documents))
