"""Acceptance: an agent uses the finished work as its user would, and holds it to the plan's documents."""

import dataclasses
import re
import shlex
import sys
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ralph import prompts
from ralph.gates.services import pages
from ralph.journal.events import (
    ACCEPTANCE,
    Concern,
    ConcernRaised,
    Criterion,
    Landed,
    Notice,
    PagesSeen,
    Remark,
    Reviewed,
)
from ralph.plans import Plan
from ralph.run.review import scope, verdicts
from ralph.run.review.fixes import Rounds
from ralph.run.review.panel import Reviewer
from ralph.run.session import independent
from ralph.run.session.calls import RoleCall
from ralph.run.session.session import Session
from ralph.run.session.stop import Stop
from ralph.run.sources.source import Source
from ralph.text import listing, one_line, statements
from ralph.verify import markers
from ralph.verify.rules import paths
from ralph.workspace.dependencies import SetupFailed

_TESTER = Reviewer(ACCEPTANCE, skill="", level="blocking")
_MOST_UNVERIFIED = 40


def is_due(session: Session, source: Source) -> bool:
    """Tell whether a plan that has documents is finished, and has not been accepted since a task or a fix landed."""
    plan = source.plan()
    if not plan.documents or plan.queue or plan.left_out:
        return False
    landings = [each for each in session.journal.read(Landed) if each.event.plan in (source.name, "")]
    if not any(each.event.plan for each in landings):
        return False
    since = session.journal.read(Reviewed, after=landings[-1].seq)
    return not any(each.event.reviewer == ACCEPTANCE and not each.event.blocks for each in since)


def run(session: Session, source: Source, *, strict: bool, fix: bool) -> Stop:
    """Have the work tried, and what fails fixed. What cuts that short raises `Stop`."""
    plan = source.plan()
    documents = listing(plan.documents, 3)
    rounds = Rounds(session, "accept", strict, plan.documents)
    events = (each.event for each in session.journal.read(Landed))
    landings = list({landed.task: landed for landed in events if landed.plan == source.name}.values())
    session.emit(Notice(f"Trying the finished work against {documents}."))
    for _, tree in rounds.turns([_TESTER], scope.tree(session), fix=fix):
        reply = _try(session, plan, tree, landings[0].commit, _prompt(rounds, source, landings))
        result = verdicts.assess(_TESTER, reply, strict=strict, tree=tree)
        findings = tuple(_attributed(remark, landings) for remark in result.findings)
        rounds.note(replace(result, findings=findings, tried=tuple(_seen_to_hold(reply, landings))))
    for note in markers.notes(reply):
        session.emit(ConcernRaised(Concern("note", f"From trying the finished work: {note}")))
    if not rounds.blocking:
        return Stop("complete", f"The work meets {documents}.")
    if rounds.silent:
        return Stop("review", f"Every task is done, but the agent that tried them against {documents} gave no verdict.")
    failures = statements((remark.message for remark in rounds.blocking[0].findings), 3)
    then = f"deal with that, then {session.resume_command}; with --skip-review the work is not tried"
    return Stop("review", f"Every task is done, but the work does not meet {documents}: {failures}.", then)


def _attributed(remark: Remark, landings: Sequence[Landed]) -> Remark:
    """Give a finding the tasks that it names, or else those that changed the file that it names."""
    if remark.severity == "suggestion":
        return remark
    text = f"{remark.id} {remark.message} {remark.detail}"
    file = remark.place.partition(":")[0]

    def is_named(task: str) -> bool:
        lead = "" if task[0].isalpha() else "task "  # a bare number may be anything
        return bool(re.search(rf"(?i)(?<![\w-]){lead}{re.escape(task)}(?!\w|[.-]\w)", text))

    named = tuple(landed.task for landed in landings if is_named(landed.task))
    return replace(remark, tasks=named or tuple(landed.task for landed in landings if file in landed.files))


def _unverified(landings: Sequence[Landed]) -> list[tuple[str, str]]:
    """List the criteria that the agent is asked to try, each after the id of its task."""
    found = [(landed.task, each.text) for landed in landings for each in landed.criteria if each.state == "unverified"]
    return found[:_MOST_UNVERIFIED]


def _seen_to_hold(reply: str, landings: Sequence[Landed]) -> Iterator[tuple[str, Criterion]]:
    """Yield the criteria for which the reply says how it tried them. A pass alone vouches for none."""
    said = {line.number: line.text for line in markers.citations(reply) if line.by == "use"}
    for number, (task, text) in enumerate(_unverified(landings), 1):
        if how := said.get(number):
            yield task, Criterion(text, "judged", note=f"Tried in acceptance: {one_line(how, 500)}")


def _prompt(rounds: Rounds, source: Source, landings: Sequence[Landed]) -> str:
    plan = source.plan()
    return prompts.render(
        rounds.session.folder,
        "accept",
        documents=plan.documents,
        plan_file=source.name,
        context=plan.context,
        set_aside=[task for task in plan.tasks if not task.done],
        unverified=_unverified(landings),
        strict=rounds.strict,
        earlier=rounds.earlier(ACCEPTANCE),
        browse=shlex.join([sys.executable, "-P", "-m", "ralph", "browse"]),
        silent=bool(rounds.silent),
    )


def _try(session: Session, plan: Plan, tree: str, first: str, prompt: str) -> str:
    """Call the agent in a copy, whose instructions are from before the plan's `first` commit."""
    session.check()
    base = scope.base(session, tree) or session.checkout.git.resolve(f"{first}^") or session.main.tip.commit
    with independent.copy_of(session, tree, base, plan.documents) as copy:
        screenshots = copy.folder.resolve() / pages.SHOWN_IN
        env = {pages.SCREENSHOTS_VARIABLE: str(screenshots)}
        try:
            env |= session.trees().equip(copy.files.checkout, tree)
        except SetupFailed as error:  # the agent has a shell, and may get further
            session.emit(Notice(f"The copy for acceptance is not set up: {error.summary} See {error.log}.", "warning"))
        # Using a program may change its data files, and setting it up may change generated code.
        generated = set(copy.changed_code())
        copy = dataclasses.replace(copy, is_code=lambda path: paths.is_source(path) and path not in generated)
        served = session.trees().defined(tree).config
        call = RoleCall("accept", lambda: prompt, copy.folder, read_only=False, env=env, served=served)
        reply = independent.make(session, copy, call)
        if views := pages.collect(screenshots, session.logs):
            session.emit(PagesSeen(views, tree, "acceptance"))
    if reply.failure:
        session.emit(Notice(f"{ACCEPTANCE}: {reply.failure.cause}", "warning"))
    return reply.text
