"""The loop. Sequential is parallel with one worker, and resuming is the normal way to start."""

import contextlib
import itertools
import shlex
import time
from collections.abc import Iterator
from concurrent.futures import Future, as_completed
from dataclasses import replace
from functools import partial

from ralph import plans
from ralph.errors import RalphError
from ralph.journal.events import Concern, ConcernRaised, Notice, Outcome, Supervised
from ralph.plans import Plan, Task
from ralph.run import dropping, final_check, initial_failures, placement, start
from ralph.run.session.session import Session
from ralph.run.session.stop import Stop
from ralph.run.sources.source import Source
from ralph.run.task import iteration, ladder
from ralph.run.task.job import Job, Options, RunContext
from ralph.run.task.landing import MergeQueue
from ralph.run.task.pipeline import InFlight, Pipeline
from ralph.system import interrupt
from ralph.text import listing, one_line, plural

__all__ = ["Options", "mend", "work"]

_LOOK_SECONDS = 0.5  # how soon a free worker learns that the user has answered or added a task


def work(session: Session, source: Source, options: Options) -> Stop:
    """Take a source's tasks to verified commits. Complete means that none is left and nothing is known to be red."""
    session.main.user_may_edit |= options.workspace == "private"
    start.prepare(session, source)
    options = _with_usable_jobs(session, source.plan(), options)
    session.start(source.name, options.phase, options.limit, options.jobs)
    for landed in session.resumed:
        source.done(landed)
    source.begin()
    if source.name:
        _raise_open_questions(session, source.plan())
        final_check.retire_checks(session, source.plan())
    with _opened(session, source, options) as engine:
        initial_failures.survey(engine.context)
        stop = engine.loop()
        is_partial = source.plan().left_out or (options.one_task and engine.landed)
        return engine.mend(stop) if stop.reason == "complete" and not is_partial else stop


def mend(session: Session, source: Source, options: Options) -> Stop:
    """Work on what the final check has found red, once a source's tasks are done."""
    with _opened(session, source, options) as engine:
        return engine.mend(Stop("complete", "Nothing is red."))


@contextlib.contextmanager
def _opened(session: Session, source: Source, options: Options) -> Iterator["Engine"]:
    """Hold the workspaces, after finding out all that can go wrong before anything is spent."""
    plan = source.plan()
    session.announce(source.key, plan)
    races = ladder.choices(session.config, plan.queue)
    if plan.queue:
        session.caller.introduce("work")
        if session.config.judge.when != "never":
            session.caller.introduce("judge")
        for choice in dict.fromkeys(itertools.chain(*races)):
            session.caller.introduce_agent(choice)
    context = RunContext(session, source, options, session.trees(plan.checks, local_gates=options.local_gates))
    with contextlib.ExitStack() as stack:
        workspaces = placement.choose(context, stack, racers=max(map(len, races), default=1))
        for checkout in session.main.checkout, *(each.checkout for each in workspaces):
            session.hooks(checkout)  # they are recorded before any agent can change them
        if workspaces[0].in_place:
            context = replace(context, options=replace(options, ahead=0))
        pipeline = Pipeline(session.main, context.trees, workspaces)
        session.caller.shares.workers = pipeline.size
        session.caller.shares.has_claims = lambda: pipeline.unlanded
        yield Engine(context, pipeline)
    with contextlib.suppress(RalphError):  # the user's edits are the next start's business
        session.main.settle(pinned=True)
    placement.say_where_work_lies(session)


class Engine:
    """Starts ready tasks while an agent is free, until there is a reason to stop."""

    def __init__(self, context: RunContext, pipeline: Pipeline) -> None:
        self.context = context
        self.session = context.session
        self.history = context.session.history
        self.left = context.options.limit
        self._pipeline = pipeline
        self._numbers = itertools.count(self.history.iterations + 1)
        self._landed_before = len(self.history.landed)

    @property
    def landed(self) -> int:
        return len(self.history.landed) - self._landed_before

    def loop(self) -> Stop:
        """Run iterations, each in a thread of its own, and return why no more can start."""
        options, queue = self.context.options, MergeQueue(self.context, self._pipeline)
        stop = None
        running: list[Future[Outcome]] = []
        with interrupt.pool(2 * options.jobs + options.ahead) as threads:
            while True:
                try:
                    if not running and dropping.serve(self.session, self.context.trees):
                        queue = MergeQueue(self.context, self._pipeline)
                    claimed = self._pipeline.claimed
                    while not stop and (job := self._next()):
                        turn = partial(iteration.run, job, queue, next(self._numbers))
                        running.append(interrupt.submit(threads, turn))
                        self.left -= 1
                    if not running and not dropping.asked(self.session):
                        return stop or self._why_idle()
                    if ended := self._await(running, claimed):
                        running.remove(ended)
                        self.left += ended.result() == "kept"
                        if not running and not stop and self._ready():
                            self.left = options.between(ended.result(), self.left)
                except Stop as raised:  # the other tasks end their attempts first
                    stop = stop or raised

    def mend(self, done: Stop) -> Stop:
        """Work on the failures that no task has fixed and the user has not accepted. With none, return `done`."""
        failures = self.context.trees.failures(self.session.main.settle().tree)
        if not failures:
            return done
        source = initial_failures.as_task(self.context.source, failures)
        options = replace(self.context.options, ahead=0)  # only the whole run can show that nothing is red
        self.context = replace(self.context, source=source, options=options)
        stop = self.loop()
        return initial_failures.stop(self.session, failures) if stop.reason in ("limit", "blocked") else stop

    def _await(self, running: list[Future[Outcome]], claimed: list[InFlight]) -> Future[Outcome] | None:
        """Wait for an iteration to end, and return it. Return None as soon as another task might start."""
        look_at = time.monotonic() + _LOOK_SECONDS

        def has_news() -> bool:
            if not running or len(self._pipeline.tasks) < len(running) or self._pipeline.claimed != claimed:
                return True
            return self._has_room and time.monotonic() > look_at

        self._pipeline.wait(has_news)
        if len(self._pipeline.tasks) < len(running):
            return next(as_completed(running))
        return None

    @property
    def _has_room(self) -> bool:
        """Whether an agent is free. A change that is refused needs one again, and so comes before any new task."""
        options = self.context.options
        tasks, claimed = self._pipeline.tasks, self._pipeline.claimed
        if not options.ahead:
            return len(tasks) < options.jobs
        unlanded = [each for each in claimed if not each.has_landed]
        return len(tasks) - len(claimed) < options.jobs and len(unlanded) <= options.ahead

    def _next(self) -> Job | None:
        if not (self._has_room and self._ready()):
            return None
        self.session.check()  # it may wait, so the plan is read again
        if dropping.asked(self.session):  # a drop waits for the tasks in flight to end
            return None
        with self._pipeline.changing():
            if not (self._has_room and (ready := self._ready())):
                return None
            task = ready[0]
            return self.context.job(task, self._pipeline, self._pipeline.enter(task.id, self._builds_on(task)))

    def _builds_on(self, task: Task) -> list[InFlight]:
        """Pick the unverified work that a task starts from: all of it, or among several agents what it needs."""
        claimed = self._pipeline.unlanded
        if self.context.options.jobs == 1:
            return claimed
        needed = [each for each in claimed if each.task in task.needs]
        wanted = {earlier for each in needed for earlier in (*each.waits_for, each)}
        return [each for each in self._pipeline.tasks if each in wanted]

    def _ready(self) -> list[Task]:
        """List the tasks that may start now, best first. Work that is begun is finished before other work."""
        source, options = self.context.source, self.context.options
        busy = [each.task for each in self._pipeline.tasks]
        claimed = [each.task for each in self._pipeline.claimed]
        plan = source.plan()
        self.session.announce(source.key, plan)
        for decision in self.session.steering.take_decisions():
            self.history.apply(decision)
        blocked = [task.id for task in plan.queue if task.id in self.history.blocked]
        if self.left <= 0 or (blocked and not (plan.states_dependencies or self.session.config.loop.keep_going)):
            return []
        queued = {task.id for task in plan.queue}
        busy += [split.task for split in self.history.events(Supervised) if queued.intersection(split.parts)]
        tasks = plans.ready(plan, busy=busy, claimed=claimed, blocked=blocked, longest_chain_first=options.jobs > 1)
        # Work that was written on top of an earlier task's keeps its place behind that task.
        begun = {draft.key for draft in self.context.drafts.all() if not (draft.is_empty or draft.base.is_ahead)}
        begun -= {source.draft_key(task) for task in plan.queue if task.id in claimed}
        return sorted(tasks, key=lambda task: source.draft_key(task) not in begun) if begun else tasks

    def _why_idle(self) -> Stop:
        plan = self.context.source.plan()
        blocked = [self.history.blocked[task.id] for task in plan.queue if task.id in self.history.blocked]
        if not plan.queue or (self.context.options.one_task and self.landed):
            return Stop("complete", _completed(plan), self._after_completion(plan))
        if blocked:
            lines = [f"{each.task} is blocked: {one_line(each.reason, 500)}" for each in blocked[:5]]
            if blocked[5:]:
                lines.append(f"So are {listing(each.task for each in blocked[5:])}.")
            return Stop("blocked", "\n".join(lines), f"deal with that, then {self.session.resume_command}")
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
