"""A review: the reviewers read the branch, and what they block on is fixed."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ralph import prompts, skills
from ralph.agents.model import Reply
from ralph.journal.events import Notice, Reviewed, ReviewEnded, ReviewStarted
from ralph.run.review import kinds, log, reviewers, scope
from ralph.run.review.fixes import Rounds, digest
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

    rounds = Rounds(session, "review", strict, documents)
    _begin(rounds, panel, base, resume=resume)
    try:
        rounds.run(panel, partial(_ask, rounds, base), tree, fix=fix, commit=not as_is)
    except Stop as stop:
        return stop
    session.emit(ReviewEnded(scope.branch(session), passed=not rounds.blocking))
    if not panel:
        return Stop("complete", "There is nothing for these reviewers to read.")
    if not rounds.blocking:
        advice = sum(len(result.findings) for result in rounds.latest.values())
        rest = f", with {plural(advice, 'finding')} that did not block" if advice else ""
        return Stop("complete", f"The review passed{rest}.")
    why = listing(f"{result.reviewer} {log.STATUS[result.verdict]}" for result in rounds.blocking)
    again = f"ralph review{' --strict' * strict} --resume-review"
    return Stop("review", f"The review failed: {why}.", f"{again}, once you have dealt with it" if fix else again)


def _begin(rounds: Rounds, panel: Sequence[Reviewer], base: str, *, resume: bool) -> None:
    """Announce a review and, to resume one like it, take over its verdicts."""
    session, settings = rounds.session, digest(panel, rounds.strict, base)
    last, kept = scope.unfinished(session), []
    if resume and last and last.event.settings == settings:
        kept = session.journal.read(Reviewed, run=last.run, after=last.seq)
    session.emit(ReviewStarted(scope.branch(session), base, tuple(reviewer.name for reviewer in panel), settings))
    if resume:
        told = "These verdicts are from the last review." if kept else "There is no review like this to resume."
        session.emit(Notice(told))
    for result in {each.event.reviewer: each.event for each in kept}.values():
        rounds.note(result)


def _ask(rounds: Rounds, base: str, due: list[Reviewer], tree: str) -> None:
    """Have some reviewers read a tree: in one call if the diff is small, and else side by side."""

    def hear(index: int, reply: Reply) -> None:
        group = groups[index]
        if reply.failure:
            session.emit(Notice(f"{listing(each.name for each in group)}: {reply.failure.cause}", "warning"))
        for reviewer, text in reviewers.shares(group, reply.text).items():
            rounds.note(reviewers.assess(reviewer, text, strict=rounds.strict, tree=tree))

    session = rounds.session
    changes, folders = scope.changes(session, base, tree), scope.folders(session, base)
    files = {reviewer: kinds.files_for(reviewer, changes, folders) for reviewer in due}
    # One that gave no verdict may have been lost among the others, so it gets a call of its own.
    together = {reviewer: own for reviewer, own in files.items() if not rounds.was_silent(reviewer)}
    groups = [together]
    if not together or len(_diff(session, together, tree)) > _SMALL_DIFF:
        together, groups = {}, []
    groups += [{reviewer: files[reviewer]} for reviewer in due if reviewer not in together]
    questions = [_prompt(rounds, group, changes, base, tree) for group in groups]
    with independent.copy_of(session.checkout, tree, base) as copy:
        copy.add_documents(session.folder, rounds.documents)
        independent.ask_all(session, copy, "review", questions, hear)


def _diff(session: Session, group: Assignments, tree: str) -> str:
    before = {change.path: change.old for own in group.values() for change in own}
    return patch.between(session.checkout, session.checkout.overlay(tree, before), tree, _DIFF_LIMIT)


def _prompt(rounds: Rounds, group: Assignments, changes: Sequence[FileChange], base: str, tree: str) -> str:
    session, folder = rounds.session, rounds.session.folder
    checklists = [(each.name, *_checklist(folder, each), _named(own)) for each, own in group.items()]
    _, checklist, references, _ = checklists[0]
    if len(group) > 1:
        checklist, references = prompts.render(folder, "checklists", checklists=checklists), ""
    shown = {change.path for own in group.values() for change in own}
    return prompts.render(
        folder,
        "review",
        reviewer=", ".join(reviewer.name for reviewer in group),
        is_shared=len(group) > 1,
        checklist=checklist,
        references=references,
        base=base,
        diff=_diff(session, group, tree),
        others=_named([change for change in changes if change.path not in shown]),
        stories=scope.stories(session, base),
        documents=rounds.documents,
        strict=rounds.strict,
        earlier=[pair for reviewer in group for pair in rounds.earlier(reviewer)],
        silent=any(map(rounds.was_silent, group)),
    )


def _named(changes: Sequence[FileChange]) -> str:
    return listing([one_line(change.path) for change in changes], _MOST_FILES)


def _checklist(project: Path, reviewer: Reviewer) -> tuple[str, str]:
    """Give a reviewer's checklist, and the folder of the files that it refers to, if it has any."""
    skill = skills.find(project, reviewer.skill)
    has_references = any(file.name != skills.FILE for file in skill.folder.iterdir())
    return _SAID_BY_PROMPT.sub("", skill.body).strip(), str(skill.folder) if has_references else ""
