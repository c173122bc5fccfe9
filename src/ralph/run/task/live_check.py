"""`ralph verify` inside a run: Ralph verifies the files as they stand, while the agent can still act on it.

The passes are Ralph's own, so they hold for the claim, and the suite runs once a task.
"""

import contextlib
import functools
import os
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from ralph.errors import explain
from ralph.run.task.job import Job
from ralph.run.workspace.workspaces import Work
from ralph.system import files, interrupt, line
from ralph.system.repo.checkout import Checkout
from ralph.system.state import user_folder
from ralph.verify import feedback
from ralph.verify.evidence import criteria
from ralph.verify.feedback import Feedback


def environment(job: Job) -> dict[str, str]:
    """Give the variables with which the agent reaches `ralph`, and the code and packages of its own folder."""
    checkout, base = job.checkout, job.draft.base.tree
    env = job.verifier.supplies.environment(checkout, base, checkout.root, job.verifier.trees.gates(base))
    return env | line.variables(_folder(job), env.get("PATH") or os.environ.get("PATH", os.defpath))


@contextlib.contextmanager
def offered(job: Job) -> Iterator[None]:
    """Answer `ralph verify` during an agent's call. A check of the files as the agent leaves them runs to its end."""
    with tempfile.TemporaryDirectory(dir=job.checkout.state) as scratch, interrupt.pool(1) as worker:
        checks = _Checks(job, Path(scratch), worker)
        with line.serving(_folder(job), checks.answer):
            yield
            checks.finish()


@dataclass
class _Check:
    tree: str
    result: Future[Feedback]
    cancel: threading.Event
    is_told: bool = False


@dataclass
class _Checks:
    job: Job
    scratch: Path
    worker: Executor
    last: _Check | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)

    def answer(self, request: line.Message, send: line.Send) -> None:
        if not Path(request["folder"]).resolve().is_relative_to(self.job.checkout.root.resolve()):
            return  # the agent is verifying some other repository
        try:
            check, told = self._join()
            if send({"feedback": msgspec.to_builtins(told)}):
                check.is_told = True
        except Exception as error:
            explained = explain(error)
            send({"cause": explained.cause, "cure": explained.cure})

    def finish(self) -> None:
        with self.lock:
            if self.last and not self.last.result.done():
                if self._look()[1].tree != self.last.tree:
                    self.last.cancel.set()
                _wait_for(self.last)

    def _join(self) -> tuple[_Check, Feedback]:
        """An agent's shell gives up after some minutes. Asking again goes on waiting for the same check."""
        with self.lock:
            view, work = self._look()
            if self.last is None or self.last.tree != view.indexed() or self.last.is_told or self.last.cancel.is_set():
                self._start(view, work)
            check = self.last
        assert check
        _wait_for(check)
        if check.cancel.is_set():  # a later request found other files
            return self._join()
        return check, check.result.result()

    def _start(self, view: Checkout, work: Work) -> None:
        if self.last:
            self.last.cancel.set()
        cancel = threading.Event()
        result = interrupt.submit(self.worker, functools.partial(self._verify, view, work, cancel))
        self.last = _Check(view.indexed(), result, cancel)

    def _look(self) -> tuple[Checkout, Work]:
        return self.job.workspace.look(self.job.draft_key, Path(tempfile.mkdtemp(dir=self.scratch)))

    def _verify(self, view: Checkout, work: Work, cancel: threading.Event) -> Feedback:
        job, verifier = self.job, self.job.verifier
        if work.objections:
            return Feedback(findings=work.objections)
        if not (job.options.local_gates and verifier.trees.uses_room):  # the gates would run among the agent's edits
            return feedback.of(verifier.apply_rules(view, work.base.tree, work.tree))
        with interrupt.scope(cancel):
            verdict = verifier.preview(view, work.base.tree, work.tree, task=job.task.id, command=job.task.verify)
        if verdict.holds(declared=True):
            shortfalls = criteria.certain_shortfalls(job.task, job.required, verdict)
            verdict = msgspec.structs.replace(verdict, findings=(*verdict.findings, *shortfalls))
        return feedback.of(verdict, needs_green=job.source.needs_green)


def _wait_for(check: _Check) -> None:
    while not wait([check.result], interrupt.POLL_SECONDS).done:
        interrupt.check()


def _folder(job: Job) -> Path:
    return user_folder() / "lines" / files.slug(str(job.checkout.root))
