"""The agent's half of an attempt: brief it, let it work, and freeze whatever comes back."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from ralph.agents.model import Failure
from ralph.config.agent import Choice
from ralph.errors import RalphError
from ralph.journal.events import Notice, Proposed
from ralph.run.session.calls import RoleCall
from ralph.run.task import briefing, live_check
from ralph.run.task.job import Job
from ralph.run.workspace.drafts import Tip
from ralph.run.workspace.workspaces import FrozenWork, Workspace
from ralph.system import files
from ralph.system.repo.directives import disarm
from ralph.verify import markers
from ralph.verify.change import Change
from ralph.verify.markers import Said
from ralph.verify.rules import secrets
from ralph.verify.verdict import Verdict

_HINTS = 10


@dataclass(frozen=True)
class Proposal:
    """What an agent has made of a task, and what it says of that."""

    change: Change
    work: FrozenWork
    said: Said
    failure: Failure | None  # how the call failed
    files: tuple[str, ...]  # that this attempt changed
    is_resumed: bool  # the claim was made earlier, so no agent was called
    ref: str  # where the attempt is kept
    previewed: Verdict | None  # what the agent's own `ralph verify` found of this very change, if that still holds


def propose(
    job: Job, workspace: Workspace, onto: Tip | None, attempt: int, choice: Choice, owed: Mapping[str, str]
) -> Proposal:
    """Have an agent work on a task. Work that is claimed already, as after a kill, is not paid for again."""
    found = workspace.take(job.key, onto)
    change = Change(found.base.tree, found.tree, job.task.id, job.task.verify, owed=owed)
    check = live_check.LiveCheck(job, workspace, replace(change, milestone=found.milestone, failed=found.findings))
    failure = None
    try:
        if not found.said:
            failure = _ask(job, workspace, onto, attempt, choice, check)
    finally:
        commit, ref = keep(job, attempt)
    said = job.draft.said or Said()
    work = workspace.freeze(job.key)
    job.emit(Proposed(attempt, said.claim, work.tree, commit, ref, said.summary, said.test_change, said.lessons))
    changed = tuple(workspace.checkout.entries(found.tree, work.tree))
    if changed:
        job.options.after_attempt(job.draft)
    change = replace(check.change_for(work), declared=bool(said.test_change))
    return Proposal(change, work, said, failure, changed, found.said is not None, ref, check.verdict_on(change))


def keep(job: Job, attempt: int) -> tuple[str, str]:
    """Put a task's draft under the ref of an attempt, and return the commit and the ref. An empty one has neither."""
    draft = job.draft
    if draft.is_empty:
        return "", ""
    ref = f"refs/ralph/attempts/{job.session.run}/{files.slug(job.task.id)}/{attempt}"
    message = disarm(f"Attempt {attempt} at {job.task.id} - {job.task.title}")
    return job.session.checkout.keep(draft.tree, draft.base.commit, ref, message), ref


def _ask(
    job: Job, workspace: Workspace, onto: Tip | None, attempt: int, choice: Choice, check: live_check.LiveCheck
) -> Failure | None:
    """Call the agent. Afterwards the draft holds its work and its claim, so that a kill loses neither."""
    session, drafts = job.session, job.drafts
    prompts: list[str] = []
    ticked: set[str] = set()

    @contextlib.contextmanager
    def working() -> Iterator[None]:
        """Surround one call. A wait for a limit may lie between two, and in it the user may have done anything."""
        draft = workspace.take(job.key, onto) if prompts else job.draft
        draft = drafts.save(replace(draft, hints=(*draft.hints, *session.steering.take_hints())[-_HINTS:]))
        claims = [each.claim for each in job.flight.waits_for if each.claim]
        red = job.trees.standing(draft.base.tree).red
        prompts.append(briefing.prompt(job, job.task, draft, job.phase, red, claims))
        with (
            workspace.call(job.key, session.emit, lambda edits: ticked.update(job.source.absorb(edits))),
            check.offered(),
        ):
            yield

    call = RoleCall(
        "work",
        lambda: prompts[-1],
        workspace.checkout.folder,
        working,
        task=job.task.id,
        attempt=attempt,
        read_only=False,
        env=check.environment(),
        choice=choice,
    )
    before = job.draft.tree
    reply = session.caller.call(call)
    draft = job.draft
    said = Said() if reply.failure else markers.read(secrets.masked(reply.text), ticked=job.task.id in ticked)
    if reply.denied:
        claimed = said.claim == "already_done" or (said.claim == "completed" and not draft.is_empty)
        if draft.tree == before and not claimed:  # every further attempt would go the same way
            raise RalphError(reply.denied.cause, reply.denied.cure)
        job.emit(Notice(reply.denied.cause, "warning"))
    drafts.save(replace(draft, said=said))
    return reply.failure
