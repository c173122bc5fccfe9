"""The rounds that review and acceptance share: ask for verdicts, have what blocks fixed like any task, ask again."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ralph import prompts
from ralph.journal.events import Notice, Remark, Reviewed
from ralph.plans import Task
from ralph.run import engine
from ralph.run.review import log, reviewers, scope
from ralph.run.review.remarks import SEVERITIES
from ralph.run.review.reviewers import Reviewer
from ralph.run.session.session import Session
from ralph.run.sources.source import TaskList
from ralph.text import one_line, statements

_ITERATIONS_PER_FIX = 2


@dataclass
class Rounds:
    """Holds the verdicts so far. `kind` names the fixes, their commits and their prompt."""

    session: Session
    kind: str
    strict: bool
    documents: tuple[str, ...]  # of the plan
    latest: dict[str, Reviewed] = field(default_factory=dict)  # by reviewer
    _entries: list[str] = field(default_factory=list)  # for the progress log
    _answers: dict[tuple[Remark, str], str] = field(default_factory=dict)  # the agent's, to a finding on a tree

    @property
    def blocking(self) -> list[Reviewed]:
        return [result for result in self.latest.values() if result.blocks]

    def run(
        self,
        panel: Sequence[Reviewer],
        ask: Callable[[list[Reviewer], str], None],
        tree: str,
        *,
        fix: bool,
        commit: bool = True,
    ) -> None:
        """Go through the rounds, of which the last only asks, so that every fix is seen. It may raise `Stop`.

        `ask` is given the reviewers that are due and a tree, and calls `note` with each verdict.
        """
        landed = False
        for left in reversed(range(self.session.config.review.rounds)):
            if due := [reviewer for reviewer in panel if self._is_due(reviewer, tree, landed)]:
                ask(due, tree)
            if left and fix:
                landed = self._fix(tree)
                tree = scope.tree(self.session)
        log.write(self.session, self._entries, self.latest.values(), commit=commit)

    def note(self, result: Reviewed) -> None:
        self.latest[result.reviewer] = result
        self._entries.append(log.entry(result))
        self.session.emit(result)

    def was_silent(self, reviewer: Reviewer) -> bool:
        return reviewer.name in self.latest and self.latest[reviewer.name].verdict == "none"

    def earlier(self, reviewer: Reviewer) -> list[tuple[Remark, str]]:
        """List the findings of a reviewer's last verdict, each with what the agent that took it up said."""
        last = self.latest.get(reviewer.name)
        return [(remark, self._answers.get((remark, last.tree), "")) for remark in last.findings] if last else []

    def _is_due(self, reviewer: Reviewer, tree: str, landed: bool) -> bool:
        """An objection is heard again only if something has happened since."""
        result = self.latest.get(reviewer.name)
        return result is None or (result.blocks and (landed or result.tree != tree or result.verdict == "none"))

    def _fix(self, tree: str) -> bool:
        """Work on what blocks, each finding once on a tree, and tell whether anything landed."""
        session, history = self.session, self.session.history
        tasks = {remark: self._task(remark, tree) for remark in self._untried(tree)}
        self._answers |= {(remark, tree): "" for remark in tasks}
        if not (tasks and self._gates_are_green(tree)):
            return False
        fixes = TaskList(
            list(tasks.values()),
            lambda task: f"fix({self.kind}): {task.title}",
            documents=self.documents,
            is_repair=self.kind == "review",  # it adds no behaviour of its own that a test could prove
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

    def _untried(self, tree: str) -> list[Remark]:
        """List the findings to fix in this round, the gravest first. One that several reviewers share counts once."""
        wanted = [remark for result in self.blocking for remark in reviewers.to_fix(result, strict=self.strict)]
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
