"""The agent's half of an attempt: brief it, let it work, and keep whatever comes back."""

import contextlib
from collections.abc import Iterator

from msgspec.structs import replace

from ralph.agents.model import Failure
from ralph.errors import RalphError
from ralph.journal.events import Notice, Proposed
from ralph.run.session.calls import Call
from ralph.run.task import briefing, live_check
from ralph.run.task.job import Job
from ralph.system import files
from ralph.system.repo.directives import disarm
from ralph.verify import markers
from ralph.verify.rules import secrets
from ralph.workspace.model import Edits

_HINTS = 10


class Proposal:
    """The agent's part of one attempt."""

    def __init__(self, job: Job, attempt: int) -> None:
        self.job = job
        self.attempt = attempt
        self.session = job.session
        self.ref = ""
        self._kept = job.draft.base.tree
        self._commit = ""
        self._ticked = False
        self._prompt = ""

    def ask(self) -> Failure | None:
        """Call the agent. Afterwards the draft holds the agent's work and its claim."""
        job = self.job
        call = Call(
            "work",
            lambda: self._prompt,
            job.checkout.folder,
            self._working,
            task=job.task.id,
            attempt=self.attempt,
            read_only=False,
            env=live_check.environment(job),
            # The supervisor's stronger model is one of the usual agent's.
            model=job.history.model or job.task.model,
            agent="" if job.history.model else job.task.agent,
        )
        before = job.draft.tree
        reply = self.session.caller.call(call)
        said = markers.Said() if reply.failure else markers.read(secrets.masked(reply.text), ticked=self._ticked)
        if reply.denied:
            claimed = said.claim == "already_done" or (said.claim == "completed" and not job.draft.is_empty)
            if job.draft.tree == before and not claimed:  # every further attempt would go the same way
                raise RalphError(reply.denied.cause, reply.denied.cure)
            self.session.emit(Notice(reply.denied.cause, "warning", task=job.task.id))
        self.session.main.drafts.save(replace(job.draft, said=said))
        return reply.failure

    def announce(self) -> markers.Said:
        draft = self.job.draft
        said = draft.said or markers.Said()
        self.keep()
        proposed = Proposed(
            task=self.job.task.id,
            attempt=self.attempt,
            claim=said.claim,
            tree=draft.tree,
            commit=self._commit,
            ref=self.ref,
            summary=said.summary,
            test_change=said.test_change,
            lessons=said.lessons,
        )
        self.session.emit(proposed)
        return said

    def keep(self) -> None:
        """Put the draft under a ref, unless it is there already."""
        job, draft = self.job, self.job.draft
        if draft.tree not in (self._kept, draft.base.tree):
            name = f"attempts/{self.session.run}/{files.slug(job.task.id)}/{self.attempt}"
            message = disarm(f"Attempt {self.attempt} at {job.task.id} - {job.task.title}")
            self._commit = job.checkout.keep(draft.tree, self._commit or draft.base.commit, name, message)
            self._kept = draft.tree
            self.ref = f"refs/ralph/{name}"

    @contextlib.contextmanager
    def _working(self) -> Iterator[None]:
        """Surround one call. A wait for a limit may lie between two, and in it the user may have done anything."""
        job, drafts, verifier = self.job, self.session.main.drafts, self.job.verifier
        checkout = job.checkout
        draft = job.workspace.take(job.draft_key) if self._prompt else job.draft
        draft = drafts.save(replace(draft, hints=(*draft.hints, *self.session.steering.take_hints())[-_HINTS:]))
        red = verifier.trees.standing(checkout, draft.base.tree).red
        self._prompt = briefing.prompt(job, checkout, job.task, draft, job.phase, red)
        try:
            with job.workspace.call(job.draft_key, self.session.emit, self._absorb), live_check.offered(job):
                yield
        finally:
            self.keep()

    def _absorb(self, edits: Edits) -> None:
        self._ticked |= self.job.task.id in self.job.source.absorb(edits)
