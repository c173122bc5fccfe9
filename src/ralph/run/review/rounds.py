"""Reviewers read the branch side by side, and what blocks goes through the engine like any task."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ralph import prompts, skills
from ralph.agents.model import Reply
from ralph.journal.events import Notice, Reviewed, ReviewEnded, ReviewStarted
from ralph.run.review import kinds, log, reviewers, scope
from ralph.run.review.fixes import Fixer, digest
from ralph.run.review.reviewers import Reviewer
from ralph.run.session import independent
from ralph.run.session.session import Session
from ralph.run.session.stop import Stop
from ralph.system.repo.checkout import FileChange
from ralph.text import listing, one_line, plural
from ralph.verify import patch

_DIFF_LIMIT = 120_000
_SMALL_DIFF = 20_000  # characters, up to which all the reviewers are asked in one call
_MOST_FILES = 30
# A skill says what to read and how to report, for use outside Ralph. Here the prompt does.
_SAID_BY_PROMPT = re.compile(
    r"^## Report\n(?:(?!^## ).)*?<ralph-review>PASS</ralph-review>[^\n]*"
    r"|^## Scope\n\nReview the change that you were given\.(?:(?!\n\n).)*win over this list\.\n\n(?=## )",
    re.MULTILINE | re.DOTALL,
)

Assignments = dict[Reviewer, list[FileChange]]  # the reviewers of one call, each with its files


def owed(session: Session) -> bool:
    """Whether this branch's last review failed or was cut short."""
    return scope.unfinished(session) is not None


def review(
    session: Session,
    *,
    strict: bool,
    fix: bool,
    resume: bool,
    base: str | None = None,
    as_is: bool = False,
    documents: tuple[str, ...] = (),
) -> Stop:
    """Review the work since `base`, by default the branch's own, and have what blocks it fixed.

    `as_is` reads uncommitted edits too, and commits nothing.
    """
    session.start()
    tree = scope.tree(session, as_is=as_is)
    base = scope.base(session, tree) if base is None else base
    changes = [] if base is None else scope.changes(session, base, tree)
    if base is None or not changes:
        return Stop("complete", "There is nothing to review.")
    listed, folders = scope.panel(session), scope.folders(session, base)
    panel = [reviewer for reviewer in listed if kinds.files_for(reviewer, changes, folders)]
    if idle := [reviewer.name for reviewer in listed if reviewer not in panel]:
        session.emit(Notice(f"Not asked, since no file of their kind has changed: {listing(idle)}."))

    ongoing = _OngoingReview(session, panel, base, strict, Fixer(session, "review", strict, documents))
    ongoing.open(resume=resume)
    try:
        ongoing.rounds(tree, fix=fix)
    except Stop as stop:
        return stop
    log.write(session, ongoing.log, ongoing.latest.values(), commit=not as_is)
    return ongoing.close(fix=fix)


@dataclass
class _OngoingReview:
    session: Session
    panel: list[Reviewer]
    base: str
    strict: bool
    fixer: Fixer
    latest: dict[str, Reviewed] = field(default_factory=dict)  # by reviewer
    log: list[str] = field(default_factory=list)

    @property
    def blocking(self) -> list[Reviewed]:
        return [result for result in self.latest.values() if result.blocks]

    def open(self, *, resume: bool) -> None:
        session, last = self.session, scope.unfinished(self.session)
        settings = digest(self.panel, self.strict, self.base)
        resumable = last if resume and last and last.event.settings == settings else None
        kept = session.journal.read(Reviewed, run=resumable.run, after=resumable.seq) if resumable else []
        names = tuple(reviewer.name for reviewer in self.panel)
        session.emit(ReviewStarted(scope.branch(session), self.base, names, settings))
        if resume:
            told = "These verdicts are from the last review." if kept else "There is no review like this to resume."
            session.emit(Notice(told))
        for result in {each.event.reviewer: each.event for each in kept}.values():
            self._note(result)

    def rounds(self, tree: str, *, fix: bool) -> None:
        """The last round only reads, so that every fix is seen by the reviewer who asked for it."""
        landed = False
        for left in reversed(range(self.session.config.review.rounds)):
            self._ask([reviewer for reviewer in self.panel if self._is_due(reviewer, tree, landed)], tree)
            if left and fix:
                landed = self.fixer.fix(self.blocking, tree)
                tree = scope.tree(self.session)

    def close(self, *, fix: bool) -> Stop:
        self.session.emit(ReviewEnded(scope.branch(self.session), passed=not self.blocking))
        if not self.panel:
            return Stop("complete", "There is nothing for these reviewers to read.")
        if not self.blocking:
            advice = sum(len(result.findings) for result in self.latest.values())
            rest = f", with {plural(advice, 'finding')} that did not block" if advice else ""
            return Stop("complete", f"The review passed{rest}.")
        why = listing(f"{result.reviewer} {log.STATUS[result.verdict]}" for result in self.blocking)
        again = f"ralph review{' --strict' * self.strict} --resume-review"
        return Stop("review", f"The review failed: {why}.", f"{again}, once you have dealt with it" if fix else again)

    def _is_due(self, reviewer: Reviewer, tree: str, landed: bool) -> bool:
        """An objection is heard again only if something has happened since."""
        result = self.latest.get(reviewer.name)
        return result is None or (result.blocks and (landed or result.tree != tree or result.verdict == "none"))

    def _ask(self, due: Sequence[Reviewer], tree: str) -> None:
        def hear(index: int, reply: Reply) -> None:
            heard[index] = reply
            if reply.failure:
                names = listing(reviewer.name for reviewer in groups[index])
                self.session.emit(Notice(f"{names}: {reply.failure.cause}", "warning"))
            for reviewer, text in reviewers.shares(groups[index], reply.text).items():
                self._note(reviewers.assess(reviewer, text, strict=self.strict, tree=tree))

        if not due:
            return
        session, heard = self.session, dict[int, Reply]()
        changes, folders = scope.changes(session, self.base, tree), scope.folders(session, self.base)
        files = {reviewer: kinds.files_for(reviewer, changes, folders) for reviewer in due}
        # One that gave no verdict may have been lost among the others, so it gets a call of its own.
        together = {reviewer: own for reviewer, own in files.items() if not self._was_silent(reviewer)}
        if len(self._diff(together, tree)) > _SMALL_DIFF:
            together = {}
        groups = [together] if together else []
        groups += [{reviewer: files[reviewer]} for reviewer in due if reviewer not in together]
        questions = [self._prompt(group, changes, tree) for group in groups]
        with independent.copy_of(session.checkout, tree, self.base) as copy:
            copy.add_documents(session.folder, self.fixer.documents)
            replies = independent.ask_all(session, copy, "review", questions, hear)
        for index, reply in enumerate(replies):
            if reply != heard[index]:  # it was withdrawn, since a reviewer changed the files
                hear(index, reply)

    def _was_silent(self, reviewer: Reviewer) -> bool:
        return reviewer.name in self.latest and self.latest[reviewer.name].verdict == "none"

    def _diff(self, group: Assignments, tree: str) -> str:
        checkout = self.session.checkout
        before = {change.path: change.old for own in group.values() for change in own}
        return patch.between(checkout, checkout.overlay(tree, before), tree, _DIFF_LIMIT)

    def _prompt(self, group: Assignments, changes: Sequence[FileChange], tree: str) -> str:
        folder = self.session.folder
        paths = {reviewer: [one_line(change.path) for change in own] for reviewer, own in group.items()}
        shown = {change.path for own in group.values() for change in own}
        checklists = [(each.name, *_checklist(folder, each), listing(paths[each], _MOST_FILES)) for each in group]
        _, checklist, references, _ = checklists[0]
        if len(group) > 1:
            checklist, references = prompts.render(folder, "checklists", checklists=checklists), ""
        return prompts.render(
            folder,
            "review",
            reviewer=", ".join(reviewer.name for reviewer in group),
            is_shared=len(group) > 1,
            checklist=checklist,
            references=references,
            base=self.base,
            diff=self._diff(group, tree),
            others=listing([one_line(change.path) for change in changes if change.path not in shown], _MOST_FILES),
            stories=scope.stories(self.session, self.base),
            documents=self.fixer.documents,
            strict=self.strict,
            earlier=[pair for reviewer in group for pair in self.fixer.answered(self.latest.get(reviewer.name))],
            silent=any(map(self._was_silent, group)),
        )

    def _note(self, result: Reviewed) -> None:
        self.latest[result.reviewer] = result
        self.log.append(log.entry(result))
        self.session.emit(result)


def _checklist(project: Path, reviewer: Reviewer) -> tuple[str, str]:
    """Give a reviewer's checklist, and the folder of the files that it refers to, if it has any."""
    skill = skills.find(project, reviewer.skill)
    has_references = any(file.name != skills.FILE for file in skill.folder.iterdir())
    return _SAID_BY_PROMPT.sub("", skill.body).strip(), str(skill.folder) if has_references else ""
