"""Findings that block become tasks, and go through the engine like any other."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from ralph import prompts
from ralph.journal.events import Notice, Remark, Reviewed
from ralph.plans import Task
from ralph.run import engine
from ralph.run.review import reviewers
from ralph.run.review.remarks import SEVERITIES
from ralph.run.session.session import Session
from ralph.run.sources.source import TaskList
from ralph.text import one_line, statements

_ITERATIONS_PER_FIX = 2


@dataclass
class Fixer:
    """Has findings fixed, each once on a tree. `kind` names the tasks, their commits and their prompt."""

    session: Session
    kind: str
    strict: bool
    documents: tuple[str, ...] = ()  # of the plan
    is_repair: bool = True  # the fixes add no behaviour of their own that a test could prove
    _answers: dict[tuple[Remark, str], str] = field(default_factory=dict)  # the agent's, to a finding on a tree

    def answered(self, last: Reviewed | None) -> list[tuple[Remark, str]]:
        """List the findings of a verdict, each with what the agent that took it up said."""
        return [(remark, self._answers.get((remark, last.tree), "")) for remark in last.findings] if last else []

    def fix(self, results: Sequence[Reviewed], tree: str) -> bool:
        """Work on what blocks in these verdicts, and tell whether anything landed. It may raise `Stop`."""
        session, history = self.session, self.session.history
        tasks = {remark: self._task(remark, tree) for remark in self._untried(results, tree)}
        self._answers |= {(remark, tree): "" for remark in tasks}
        if not (tasks and self._gates_are_green(tree)):
            return False
        fixes = TaskList(
            list(tasks.values()),
            lambda task: f"fix({self.kind}): {task.title}",
            documents=self.documents,
            is_repair=self.is_repair,
        )
        workspace = "private" if session.main.user_may_edit else session.config.loop.workspace
        options = engine.Options(_ITERATIONS_PER_FIX * len(tasks), workspace=workspace)
        stop = engine.work(session, fixes, options)
        if stop.reason not in ("complete", "blocked", "limit"):
            raise stop
        said = {id: each.reason for id, each in history.blocked.items()}
        said |= {each.task: each.summary for each in history.landed}
        self._answers |= {(remark, tree): one_line(said.get(task.id, ""), 500) for remark, task in tasks.items()}
        return any(task.done for task in fixes.tasks)

    def _untried(self, results: Sequence[Reviewed], tree: str) -> list[Remark]:
        """The findings to fix in this round, the gravest first. One that several reviewers share counts once."""
        wanted = [remark for result in results for remark in reviewers.to_fix(result, strict=self.strict)]
        distinct: dict[tuple[str, str], Remark] = {}
        for remark in sorted(wanted, key=lambda remark: (SEVERITIES.index(remark.severity), remark.check)):
            distinct.setdefault((remark.place, remark.message), remark)
        untried = [remark for remark in distinct.values() if (remark, tree) not in self._answers]
        return untried[: self.session.config.review.max_fixes]

    def _gates_are_green(self, tree: str) -> bool:
        session = self.session
        if session.main.user_may_edit:  # a loop has just left them so, and the files here are the user's
            return True
        if red := session.trees().standing(tree).red:
            failures = statements((finding.message for finding in red), 3)
            cure = "Put that right, or set it aside with `ralph baseline accept`."
            session.emit(Notice(f"No fix could be verified while the gates are red: {failures}. {cure}", "warning"))
        return not red

    def _task(self, remark: Remark, tree: str) -> Task:
        """Its id is the same after a crash, so that unfinished work on it is taken up again."""
        return Task(
            f"{self.kind}-{digest(remark, tree)[:5]}",
            f"{remark.check} - {remark.id} - {remark.message}",
            prompts.render(self.session.folder, f"{self.kind}-fix", remark=remark),
            ("The finding no longer holds, and nothing unrelated has changed.",),
        )


def digest(*values: object) -> str:
    """Name some values, alike in every run."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]
