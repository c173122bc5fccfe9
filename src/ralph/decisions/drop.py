"""The user's side of dropping a task: do it now, or ask the run that holds the checkout."""

from collections.abc import Iterable

from ralph.decisions.project import Project
from ralph.decisions.tasks import Effect, dependents
from ralph.errors import RalphError
from ralph.journal import runs, steering
from ralph.journal.events import DropAsked, Emit, TaskDecided
from ralph.journal.task_record import TaskRecord
from ralph.run import dropping, start
from ralph.run.session.opening import open_session
from ralph.run.sources.plan_file import PlanFile
from ralph.run.sources.source import TaskList
from ralph.system.repo.git import Git
from ralph.text import listing, one_line


def drop(project: Project, id: str, reason: str = "", listeners: Iterable[Emit] = ()) -> list[Effect]:
    """Take a task's change out of the branch, and name the tasks that depend on it. `listeners` hear what happens."""
    project.require_user()
    reason = steering.checked(reason)
    task = project.find([id])[0].history
    if task.state == "dropped":
        return [Effect(task.id, f"is dropped already. Its work is kept at {task.kept_at}.", changed=False)]
    dropping.check_on_branch(Git.require(project.folder), task)
    last = project.journal.last_run()
    if last and runs.is_alive(project.journal, last):
        if task.end is None and task.run == last.run:
            cure = "Drop it once it has landed, or after `ralph stop`."
            raise RalphError(f"The living run is working on {task.id} again.", cure)
        project.journal.record(DropAsked(task.title, task.plan, reason, task=task.id))
        text = "will be dropped by the living run before it starts another task, if the gates pass without it."
    else:
        decision = _drop_now(project, task, reason, listeners)
        text = f"is dropped: {one_line(task.title)}. Its work is kept at {decision.ref}."
    if others := dependents(project.plan().tasks, task.id):
        named = (f"{each.id} ({'done' if each.done else 'open'})" for each in others)
        text += f" These depend on it: {listing(named)}."
    return [Effect(task.id, text)]


def _drop_now(project: Project, task: TaskRecord, reason: str, listeners: Iterable[Emit]) -> TaskDecided:
    with open_session(project.folder, "task drop", listeners=listeners, needs_git=True) as session:
        source = PlanFile(session, project.path) if project.path else TaskList([])
        try:
            start.check(session, source)
        except RalphError as error:
            raise RalphError(error.cause, "Dropping a task needs a clean checkout. Put that in order first.") from error
        start.prepare(session, source)
        trees = session.trees(source.plan().checks)
        trees.preflight(session.main.tip.tree)
        return dropping.drop(session, trees, task, reason)
