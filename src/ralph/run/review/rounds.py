"""A review: the reviewers read the branch, and what they block on is fixed."""

import posixpath
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ralph import prompts, skills
from ralph.agents.model import Reply
from ralph.journal.events import Notice, Reviewed, ReviewEnded, ReviewStarted
from ralph.journal.figures import REVIEW_VERDICTS
from ralph.run.review import panel, scope, verdicts
from ralph.run.review.fixes import Rounds
from ralph.run.review.panel import Reviewer
from ralph.run.session import independent
from ralph.run.session.session import Session
from ralph.run.session.stop import Stop
from ralph.system.repo import trees
from ralph.system.repo.checkout import FileChange
from ralph.text import listing, one_line, plural
from ralph.verify import patch
from ralph.workspace.installs import digest_of

_DIFF_LIMIT = 120_000
_SMALL_DIFF = 20_000  # characters, up to which all the reviewers are asked in one call
_MOST_FILES = 30
_PASS = "<ralph-review>PASS</ralph-review>"
_PANEL = "panel"  # in whose name stands a shared reply that does not tell the reviewers apart
# A skill says what to read and how to report, for use outside Ralph. Here the prompt does.
_SAID_BY_PROMPT = re.compile(
    r"^## Report\n(?:(?!^## ).)*?<ralph-review>PASS</ralph-review>[^\n]*"
    r"|^## Scope\n\nReview the change that you were given\.(?:(?!\n\n).)*win over this list\.\n\n(?=## )",
    re.MULTILINE | re.DOTALL,
)

Assignments = dict[Reviewer, list[FileChange]]  # the reviewers of one call, each with its files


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

    `as_is` reads uncommitted edits too, and commits nothing. What cuts the review short raises `Stop`.
    """
    session.start()
    tree = scope.tree(session, as_is=as_is)
    if base is None:
        base = scope.base(session, tree)
    if base is None or not (changes := scope.changes(session, base, tree)):
        return Stop("complete", "There is nothing to review.")
    assigned = _assign(session, panel.chosen(session), base, changes)
    asked = [reviewer for reviewer, own in assigned.items() if own]
    if idle := [reviewer.name for reviewer, own in assigned.items() if not own]:
        session.emit(Notice(f"Not asked, since no file of their kind has changed: {listing(idle)}."))

    rounds = Rounds(session, "review", strict, documents)
    _begin(rounds, asked, base, resume=resume)
    for due, current in rounds.turns(asked, tree, fix=fix, commit=not as_is):
        _ask(rounds, due, base, current)
    session.emit(ReviewEnded(scope.branch(session), passed=not rounds.blocking))
    if not asked:
        return Stop("complete", "There is nothing for these reviewers to read.")
    if not rounds.blocking:
        advice = sum(len(result.findings) for result in rounds.latest.values())
        rest = f", with {plural(advice, 'finding')} that did not block" if advice else ""
        return Stop("complete", f"The review passed{rest}.")
    why = listing(f"{result.reviewer} {REVIEW_VERDICTS[result.verdict]}" for result in rounds.blocking)
    again = f"ralph review{' --strict' * strict} --resume-review"
    return Stop("review", f"The review failed: {why}.", f"{again}, once you have dealt with it" if fix else again)


def _begin(rounds: Rounds, asked: Sequence[Reviewer], base: str, *, resume: bool) -> None:
    """Announce a review and, to resume one like it, take over its verdicts."""
    session, settings = rounds.session, digest_of(asked, rounds.strict, base)[:16]
    last = scope.unfinished(session)
    session.emit(ReviewStarted(scope.branch(session), base, tuple(reviewer.name for reviewer in asked), settings))
    if not resume:
        return
    kept = {}
    if last and last.event.settings == settings:
        for each in session.journal.read(Reviewed, run=last.run, after=last.seq):
            kept[each.event.reviewer] = each.event
    told = "These verdicts are from the last review." if kept else "There is no review like this to resume."
    session.emit(Notice(told))
    for result in kept.values():
        rounds.note(result)


def _assign(session: Session, reviewers: Sequence[Reviewer], base: str, changes: Sequence[FileChange]) -> Assignments:
    folders = set(map(posixpath.dirname, trees.files(session.checkout.git, base)))
    return {reviewer: [each for each in changes if panel.reads(reviewer, each, folders)] for reviewer in reviewers}


def _ask(rounds: Rounds, due: list[Reviewer], base: str, tree: str) -> None:
    """Have some reviewers read a tree: in one call if the diff is small, and else side by side."""
    session, unsigned = rounds.session, rounds.latest.get(_PANEL)
    changes = scope.changes(session, base, tree)
    assigned = _assign(session, due, base, changes)
    # One that gave no verdict may have been lost among the others, so it gets a call of its own.
    together = {reviewer: own for reviewer, own in assigned.items() if reviewer.name not in rounds.silent}
    if len(_diff(session, together, tree)) > _SMALL_DIFF:
        together = {}
    groups = [together] if together else []
    groups += [{reviewer: own} for reviewer, own in assigned.items() if reviewer not in together]
    questions = [_prompt(rounds, group, changes, base, tree) for group in groups]
    with independent.copy_of(session, tree, base, rounds.documents) as copy:
        independent.ask_all(session, copy, "review", questions, lambda n, reply: _hear(rounds, groups[n], reply, tree))
    if unsigned and unsigned is rounds.latest[_PANEL] and unsigned.verdict != "pass":  # each now speaks for itself
        objects = any(result is not unsigned for result in rounds.blocking)
        rounds.note(Reviewed(_PANEL, unsigned.level, "needs_work" if objects else "pass", False, tree))


def _hear(rounds: Rounds, group: Assignments, reply: Reply, tree: str) -> None:
    """Note the verdicts in the reply of one call."""
    assess = partial(verdicts.assess, strict=rounds.strict, tree=tree)
    if reply.failure:
        rounds.session.emit(Notice(f"{listing(each.name for each in group)}: {reply.failure.cause}", "warning"))
    parts, otherwise = ({}, reply.text) if len(group) == 1 else (verdicts.sections(reply.text), "")
    if len(group) > 1 and not parts:  # only a pass can be each reviewer's, and findings are nobody's in particular
        level = min((reviewer.level for reviewer in group), key=panel.LEVELS.index)
        whole = assess(Reviewer(_PANEL, "", level), reply.text)
        if whole.findings:
            rounds.note(whole)
        if whole.verdict == "pass":
            otherwise = _PASS
    for reviewer in group:
        rounds.note(assess(reviewer, parts.get(reviewer.name.lower(), otherwise)))


def _diff(session: Session, group: Assignments, tree: str) -> str:
    before = {change.path: change.old for own in group.values() for change in own}
    return patch.between(session.checkout, session.checkout.overlay(tree, before), tree, _DIFF_LIMIT)


def _prompt(rounds: Rounds, group: Assignments, changes: Sequence[FileChange], base: str, tree: str) -> str:
    session, folder = rounds.session, rounds.session.folder
    checklists = [(each.name, *_checklist(folder, each), _named(own)) for each, own in group.items()]
    _, checklist, references, _ = checklists[0]
    if is_shared := len(group) > 1:
        checklist, references = prompts.render(folder, "checklists", checklists=checklists), ""
    names = [reviewer.name for reviewer in group]
    shown = {change.path for own in group.values() for change in own}
    return prompts.render(
        folder,
        "review",
        reviewer=", ".join(names),
        is_shared=is_shared,
        checklist=checklist,
        references=references,
        base=base,
        diff=_diff(session, group, tree),
        others=_named([change for change in changes if change.path not in shown]),
        stories=scope.stories(session, base),
        documents=rounds.documents,
        strict=rounds.strict,
        earlier=rounds.earlier(*names),
        unsigned=rounds.earlier(_PANEL),
        silent=names[0] in rounds.silent,
    )


def _named(changes: Sequence[FileChange]) -> str:
    return listing([one_line(change.path) for change in changes], _MOST_FILES)


def _checklist(project: Path, reviewer: Reviewer) -> tuple[str, str]:
    """Give a reviewer's checklist, and the folder of the files that it refers to, if it has any."""
    skill = skills.find(project, reviewer.skill)
    has_references = any(file.name != skills.FILE for file in skill.folder.iterdir())
    return _SAID_BY_PROMPT.sub("", skill.body).strip(), str(skill.folder) if has_references else ""
