"""The rounds that review and acceptance share: ask for verdicts, have what blocks fixed like any task, ask again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ralph import prompts
from ralph.journal.events import Notice, Remark, Reviewed
from ralph.plans import Task
from ralph.run import engine
from ralph.run.review import log, scope, verdicts
from ralph.run.review.panel import Reviewer
from ralph.run.review.remarks import SEVERITIES
from ralph.run.session.session import Session
from ralph.run.sources.source import TaskList
from ralph.text import one_line, statements
from ralph.workspace.installs import digest_of

_ITERATIONS_PER_FIX = 2
_CRITERIA = ("The finding no longer holds, and nothing unrelated has changed.",)


@dataclass
class Rounds:
    """Holds the verdicts so far. `kind` names the fixes, their commits and their prompt."""

    session: Session
    kind: str
    strict: bool
    documents: tuple[str, ...]  # of the plan
    latest: dict[str, Reviewed] = field(default_factory=dict)  # by reviewer
    _heard: list[Reviewed] = field(default_factory=list)
    _answers: dict[tuple[Remark, str], str] = field(default_factory=dict)  # the agent's, to a finding on a tree

    @property
    def blocking(self) -> list[Reviewed]:
        return [result for result in self.latest.values() if result.blocks]

    @property
    def silent(self) -> list[str]:
        """The reviewers whose last reply had no verdict."""
        return [name for name, result in self.latest.items() if result.verdict == "none"]

    def turns(
        self, panel: Sequence[Reviewer], tree: str, *, fix: bool, commit: bool = True
    ) -> Iterator[tuple[list[Reviewer], str]]:
        """Yield the reviewers that are due in each round and the tree to show them. The caller notes their verdicts.

        What blocks is fixed between rounds, so that every fix is seen. That may raise `Stop`.
        """
        landed = False
        for left in reversed(range(self.session.config.review.rounds)):
            if due := [reviewer for reviewer in panel if self._is_due(reviewer, tree, landed)]:
                yield due, tree
            if left and fix:
                landed = self._fix(tree)
                tree = scope.tree(self.session)
        log.write(self.session, self._heard, commit=commit)

    def note(self, result: Reviewed) -> None:
        self.latest[result.reviewer] = result
        self._heard.append(result)
        self.session.emit(result)

    def earlier(self, *names: str) -> list[tuple[Remark, str]]:
        """List the findings of some reviewers' last verdicts, each with what the agent that took it up said."""
        results = filter(None, map(self.latest.get, names))
        return [(remark, self._answers.get((remark, last.tree), "")) for last in results for remark in last.findings]

    def _is_due(self, reviewer: Reviewer, tree: str, landed: bool) -> bool:
        """Tell whether to ask a reviewer. An objection is heard again only if something has happened since."""
        result = self.latest.get(reviewer.name)
        return not result or result.verdict == "none" or (result.blocks and (landed or result.tree != tree))

    def _fix(self, tree: str) -> bool:
        """Work on what blocks, each finding once on a tree, and tell whether anything landed."""
        session = self.session
        # An id is the same after a crash, so that unfinished work on the finding is taken up again.
        wanted = {f"{self.kind}-{digest_of(remark, tree)[:5]}": remark for remark in self._untried(tree)}
        self._answers |= {(remark, tree): "" for remark in wanted.values()}
        if not (wanted and self._gates_are_green(tree)):
            return False
        tasks = [
            Task(id, remark.message, prompts.render(session.folder, f"{self.kind}-fix", remark=remark), _CRITERIA)
            for id, remark in wanted.items()
        ]

        def subject(task: Task) -> str:
            if self.kind == "review" and (remark := wanted.get(task.id)):
                return f"fix(review): {remark.check} - {remark.id} - {task.title}"
            return f"fix({self.kind}): {task.title}"

        # A reviewer's fix adds no behaviour of its own that a test could prove.
        fixes = TaskList(tasks, subject, documents=self.documents, is_repair=self.kind == "review")
        workspace = "private" if session.main.user_may_edit else session.config.loop.workspace
        stop = engine.work(session, fixes, engine.Options(_ITERATIONS_PER_FIX * len(tasks), workspace=workspace))
        if stop.reason not in ("complete", "blocked", "limit"):
            raise stop
        said = {id: each.reason for id, each in session.history.blocked.items()}
        said |= {each.task: each.summary for each in session.history.landed}
        for id, remark in wanted.items():
            self._answers[remark, tree] = one_line(said.get(id, ""), 500)
        return any(task.done for task in fixes.tasks)

    def _untried(self, tree: str) -> list[Remark]:
        """List the findings to fix in this round, the gravest first. One that several reviewers share counts once."""
        wanted = [remark for result in self.blocking for remark in verdicts.to_fix(result, strict=self.strict)]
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
