"""The loop. Sequential is parallel with one worker, and resuming is the normal way to start."""

import contextlib
import itertools
import shlex
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from functools import partial

from ralph import plans
from ralph.config.agent import Choice
from ralph.errors import RalphError
from ralph.journal.events import Concern, ConcernRaised, Notice, Outcome
from ralph.plans import Plan, Task
from ralph.run import dropping, initial_failures, placement, start, tip
from ralph.run.session.session import Session
from ralph.run.session.stop import Stop
from ralph.run.sources.source import Source
from ralph.run.task import iteration
from ralph.run.task.job import Job, Options, RunContext
from ralph.run.task.landing import MergeQueue
from ralph.run.workspace.workspaces import Workspace
from ralph.system import interrupt
from ralph.text import listing, one_line, plural

__all__ = ["Options", "work"]


def work(session: Session, source: Source, options: Options) -> Stop:
    """Take a source's tasks to verified commits. Complete means that none is left and nothing is red."""
    session.main.user_may_edit |= options.workspace == "private"
    start.prepare(session, source)
    options = _with_usable_jobs(session, source.plan(), options)
    session.start(source.name, options.phase, options.limit, options.jobs)
    for landed in session.resumed:
        source.done(landed)
    source.begin()
    if source.name:
        _raise_open_questions(session, source.plan())
    verifier = session.verifier(source.plan().checks, local_gates=options.local_gates)
    engine = Engine(RunContext(session, source, options, verifier))
    with engine.open() as pool:
        stop = engine.loop(pool)
        is_partial = source.plan().left_out or (options.one_task and engine.landed)
        if stop.reason == "complete" and not is_partial:
            stop = engine.mend(pool) or stop
    with contextlib.suppress(RalphError):  # the user's edits are the next start's business
        session.main.settle(pinned=True)
    if options.confirm_tip:
        stop = tip.confirm(session, stop, local_gates=options.local_gates, allow_old_failures=bool(is_partial))
    placement.say_where_work_lies(session)
    return stop


class Engine:
    """Gives ready tasks to free workspaces until there is a reason to stop."""

    def __init__(self, context: RunContext) -> None:
        self.context = context
        self.session = context.session
        self.history = context.session.history
        self.left = context.options.limit
        self._numbers = itertools.count(self.history.iterations + 1)
        self._landed_before = len(self.history.landed)

    @property
    def landed(self) -> int:
        return len(self.history.landed) - self._landed_before

    @contextlib.contextmanager
    def open(self) -> Iterator[list[Workspace]]:
        """Provide the workspaces, after finding out all that can go wrong before anything is spent."""
        session, context = self.session, self.context
        main = session.main
        plan = context.source.plan()
        session.announce(context.source.key, plan)
        if plan.queue:
            if session.config.judge.when == "never":
                session.caller.introduce("work")
            else:
                session.caller.introduce("work", "judge")
            for agent, model in dict.fromkeys((task.agent, task.model) for task in plan.queue if task.agent):
                session.caller.introduce_agent(Choice(agent=agent, model=model))
        with contextlib.ExitStack() as stack:
            pool = placement.choose(context, stack)
            for checkout in main.checkout, *(workspace.checkout for workspace in pool):
                context.verifier.hooks(checkout)
            initial_failures.survey(context, pool[0].checkout)
            yield pool

    def loop(self, pool: list[Workspace]) -> Stop:
        """Run iterations in the free workspaces, and return why no more can start."""
        queue = MergeQueue(self.context)
        stop = None
        running: dict[Future[Outcome], Job] = {}
        with interrupt.pool(len(pool)) as threads:
            while True:
                try:
                    if not running:
                        dropping.serve(self.session, self.context.verifier, pool[0])
                    while not stop and (job := self._next(pool, list(running.values()))):
                        turn = partial(iteration.run, job, queue, next(self._numbers))
                        running[interrupt.submit(threads, turn)] = job
                        self.left -= 1
                    if not running:
                        if dropping.asked(self.session):
                            continue
                        return stop or self._why_idle()
                    ended = next(iter(wait(running, return_when=FIRST_COMPLETED).done))
                    del running[ended]
                    outcome = ended.result()
                    if not running and not stop and self._ready([]):
                        self.left = self.context.options.between(outcome, self.left)
                except Stop as raised:  # the other workers end their attempts first
                    stop = stop or raised

    def mend(self, pool: list[Workspace]) -> Stop | None:
        """Work on the failures that are left at the end.

        Failures that no task has fixed, and that the user has not accepted, are work to do.
        """
        failures = initial_failures.now(self.context, pool[0])
        if not failures:
            return None
        self.context = replace(self.context, source=initial_failures.as_task(self.context.source, failures))
        stop = self.loop(pool)
        return initial_failures.stop(self.session, failures) if stop.reason in ("limit", "blocked") else stop

    def _next(self, pool: list[Workspace], running: list[Job]) -> Job | None:
        free = [workspace for workspace in pool if all(job.workspace is not workspace for job in running)]
        if not (free and self._ready(running)):
            return None
        self.session.check()  # it may wait, so the plan is read again
        task = next(iter(self._ready(running)), None)
        if task is None or dropping.asked(self.session):  # a drop waits for the workers to end their tasks
            return None
        return self.context.job(task, max(free, key=lambda workspace: workspace.last == self.context.key(task)))

    def _ready(self, running: list[Job]) -> list[Task]:
        """The tasks that may start now, best first. Work that is begun is finished before other work."""
        context = self.context
        plan = context.source.plan()
        self.session.announce(context.source.key, plan)
        for decision in self.session.steering.take_decisions():
            self.history.apply(decision)
        blocked = [task.id for task in plan.queue if task.id in self.history.blocked]
        if self.left <= 0 or (blocked and not (plan.states_dependencies or self.session.config.loop.keep_going)):
            return []
        queued = {task.id for task in plan.queue}
        split = [id for id, parts in self.history.splits.items() if queued.intersection(parts)]
        busy = [job.task.id for job in running]
        tasks = plans.ready(plan, busy=busy + split, blocked=blocked, longest_chain_first=context.options.jobs > 1)
        begun = {draft.key for draft in self.session.main.drafts.all() if not draft.is_empty}
        return sorted(tasks, key=lambda task: context.key(task) not in begun) if begun else tasks

    def _why_idle(self) -> Stop:
        plan = self.context.source.plan()
        blocked = [self.history.blocked[task.id] for task in plan.queue if task.id in self.history.blocked]
        if not plan.queue or (self.context.options.one_task and self.landed):
            return Stop("complete", _completed(plan), self._after_completion(plan))
        if blocked:
            reasons = (f"{each.task} is blocked: {one_line(each.reason, 500)}" for each in blocked[:5])
            more = [f"So are {listing(each.task for each in blocked[5:])}."] if blocked[5:] else []
            return Stop("blocked", "\n".join([*reasons, *more]), f"deal with that, then {self.session.resume_command}")
        return Stop("limit", f"The iterations are used up, with {plural(len(plan.queue), 'task')} left.")

    def _after_completion(self, plan: Plan) -> str:
        if plan.queue:
            return self.session.resume_command
        if plan.left_out:
            return f"ralph loop --source {shlex.quote(self.context.source.name)}"
        return "ralph report"


def _completed(plan: Plan) -> str:
    if plan.queue:
        return f"The task is verified; {len(plan.queue):,} to go."
    if plan.left_out:
        return f"The chosen tasks are done, with {plural(len(plan.left_out), 'task')} left: {listing(plan.left_out)}."
    unread = f" `ralph status` has {plural(len(plan.warnings), 'warning')} about the plan." if plan.warnings else ""
    if others := sum(not task.done for task in plan.tasks):
        scope = f"of {plan.focus} " if plan.focus else ""
        return f"Every task {scope}is done; the plan sets {others:,} aside.{unread}"
    return "The goal is reached." if plan.kind == "goal" else f"Every task is done.{unread}"


def _raise_open_questions(session: Session, plan: Plan) -> None:
    for path in plan.documents:
        for question in plans.open_questions(session.folder / path):
            session.emit(ConcernRaised(Concern("note", f"Open question in {path}: {question}")))


def _with_usable_jobs(session: Session, plan: Plan, options: Options) -> Options:
    if options.jobs == 1 or plan.states_dependencies:
        return options
    how = 'give each story a "dependsOn" list (`ralph tasks` does)' if plan.kind == "stories" else "see docs/plans.md"
    session.emit(
        Notice(f"The plan states no dependencies, so its tasks run in order. To run them side by side, {how}.")
    )
    return replace(options, jobs=1)
