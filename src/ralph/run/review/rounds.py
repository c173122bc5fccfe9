"""Reviewers read the branch side by side, and what blocks goes through the engine like any task."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ralph import prompts, skills
from ralph.agents.model import Reply
from ralph.journal.events import Notice, Reviewed, ReviewEnded, ReviewStarted
from ralph.run.review import kinds, log, reviewers, scope
from ralph.run.review.fixes import Fixer, digest
from ralph.run.review.reviewers import Reviewer
from ralph.run.session import independent
from ralph.run.session.session import Session
from ralph.run.session.stop import Stop
from ralph.text import listing, one_line, plural
from ralph.verify import patch

_DIFF_LIMIT = 120_000
_MOST_OTHERS = 30
# A skill says what to read and how to report, for use outside Ralph. Here the prompt does.
_SAID_BY_PROMPT = re.compile(
    r"^## Report\n(?:(?!^## ).)*?<ralph-review>PASS</ralph-review>[^\n]*"
    r"|^## Scope\n\nReview the change that you were given\.(?:(?!\n\n).)*win over this list\.\n\n(?=## )",
    re.MULTILINE | re.DOTALL,
)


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

    ongoing = _Review(session, panel, base, strict, Fixer(session, "review", strict, documents))
    ongoing.open(resume=resume)
    try:
        ongoing.rounds(tree, fix=fix)
    except Stop as stop:
        return stop
    log.write(session, ongoing.log, ongoing.latest.values(), commit=not as_is)
    return ongoing.close(fix=fix)


@dataclass
class _Review:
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
            if reply.failure:
                self.session.emit(Notice(f"{due[index].name}: {reply.failure.cause}", "warning"))
            heard[index] = reply
            self._note(reviewers.assess(due[index], reply.text, strict=self.strict, tree=tree))

        if not due:
            return
        checkout, heard = self.session.checkout, dict[int, Reply]()
        questions = [self._prompt(reviewer, tree) for reviewer in due]
        with independent.copy_of(checkout, tree, self.base) as copy:
            copy.add_documents(self.session.folder, self.fixer.documents)
            replies = independent.ask_all(self.session, copy, "review", questions, hear)
        for index, reply in enumerate(replies):
            if reply != heard[index]:  # it was withdrawn, since a reviewer changed the files
                hear(index, reply)

    def _prompt(self, reviewer: Reviewer, tree: str) -> str:
        checkout, changes = self.session.checkout, scope.changes(self.session, self.base, tree)
        own = kinds.files_for(reviewer, changes, scope.folders(self.session, self.base))
        before = {change.path: change.old for change in own}
        others = [one_line(change.path) for change in changes if change.path not in before]
        skill, last = skills.find(self.session.folder, reviewer.skill), self.latest.get(reviewer.name)
        return prompts.render(
            self.session.folder,
            "review",
            reviewer=reviewer.name,
            checklist=_SAID_BY_PROMPT.sub("", skill.body).strip(),
            references=skill.folder if any(file.name != skills.FILE for file in skill.folder.iterdir()) else "",
            base=self.base,
            diff=patch.between(checkout, checkout.overlay(tree, before), tree, _DIFF_LIMIT),
            others=listing(others, _MOST_OTHERS),
            stories=scope.stories(self.session, self.base),
            documents=self.fixer.documents,
            strict=self.strict,
            earlier=self.fixer.answered(last),
            silent=bool(last and last.verdict == "none"),
        )

    def _note(self, result: Reviewed) -> None:
        self.latest[result.reviewer] = result
        self.log.append(log.entry(result))
        self.session.emit(result)
