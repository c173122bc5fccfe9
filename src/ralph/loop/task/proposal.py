"""The agent's half of an attempt: brief it, lend it the bench, and keep whatever comes back."""

import contextlib
from collections.abc import Iterator

from msgspec.structs import replace

from ralph.agents.model import Failure
from ralph.journal.events import Proposed
from ralph.loop.session.calls import Call
from ralph.loop.task import briefing, uncommittable
from ralph.loop.task.job import Job
from ralph.loop.workspace import agent_changes
from ralph.system import files
from ralph.system.repo.custody import Returned
from ralph.verify import markers
from ralph.verify.rules import secrets

_HINTS = 10


class Proposal:
    def __init__(self, job: Job, attempt: int) -> None:
        self.job = job
        self.attempt = attempt
        self.session = job.work.session
        self.ref = ""
        self._kept = job.draft.base.tree
        self._commit = ""
        self._ticked = False
        self._prompt = ""

    def ask(self) -> Failure | None:
        """Afterwards the draft holds the agent's work and its claim."""
        job = self.job
        call = Call(
            "work",
            lambda: self._prompt,
            job.bench.checkout.folder,
            self._loan,
            job.task.id,
            self.attempt,
            read_only=False,
            model=job.trail.model,
        )
        reply = self.session.caller.call(call)
        said = markers.Said() if reply.failure else markers.read(secrets.masked(reply.text), ticked=self._ticked)
        self.session.home.drafts.save(replace(job.draft, said=said))
        return reply.failure

    def announce(self) -> markers.Said:
        draft = self.job.draft
        said = draft.said or markers.Said()
        self.keep()
        proposed = (said.claim, draft.tree, self._commit, self.ref, said.summary, said.test_change, said.lessons)
        self.session.emit(Proposed(self.attempt, *proposed, task=self.job.task.id))
        return said

    def keep(self) -> None:
        """Put the draft under a ref, unless it is there already."""
        job, draft = self.job, self.job.draft
        if draft.tree not in (self._kept, draft.base.tree):
            name = f"attempts/{self.session.run}/{files.slug(job.task.id)}/{self.attempt}"
            message = f"Attempt {self.attempt} at {job.task.id} - {job.task.title}"
            self._commit = job.bench.checkout.keep(draft.tree, self._commit or draft.base.commit, name, message)
            self._kept, self.ref = draft.tree, f"refs/ralph/{name}"

    @contextlib.contextmanager
    def _loan(self) -> Iterator[None]:
        """A wait for a limit may lie between two loans, and in it the user may have done anything."""
        job, drafts, verifier = self.job, self.session.home.drafts, self.job.work.verifier
        checkout = job.bench.checkout
        draft = job.bench.take(job.key) if self._prompt else job.draft
        draft = drafts.save(replace(draft, hints=(*draft.hints, *self.session.steering.take_hints())[-_HINTS:]))
        red = verifier.standing(checkout, draft.base.tree).red
        self._prompt = briefing.prompt(job.work, checkout, job.task, draft, job.phase, red)
        with agent_changes.for_work(checkout, drafts, job.key, self._take_back):
            yield

    def _take_back(self, returned: Returned) -> None:
        job, emit = self.job, self.session.emit
        draft, returned = uncommittable.sort_out(job.bench.checkout, job.draft, returned)
        self.session.home.drafts.save(draft)
        self.keep()
        agent_changes.report(returned, emit)
        if returned.edits:
            self._ticked |= job.task.id in job.work.source.absorb(returned.edits)
