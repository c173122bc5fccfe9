"""`ralph verify` inside a run: Ralph verifies the files as they stand, while the agent can still act on it."""

import contextlib
import functools
import os
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ralph.errors import explain
from ralph.run.task.job import Job
from ralph.run.workspace.workspaces import FrozenWork, Workspace
from ralph.system import files, interrupt, line
from ralph.system.state import user_folder
from ralph.verify import feedback, findings
from ralph.verify.change import Change
from ralph.verify.evidence import criteria
from ralph.verify.verdict import Verdict
from ralph.verify.verifier import Verifier


@dataclass
class _Request:
    tree: str
    result: Future[Verdict]
    cancel: threading.Event
    is_told: bool = False


class LiveCheck:
    """Answers one agent's `ralph verify`. `start` is the change as the agent finds it."""

    def __init__(self, job: Job, workspace: Workspace, start: Change) -> None:
        self._job = job
        self._workspace = workspace
        self._start = start
        self._last: tuple[Change, Verdict] | None = None  # of the last check that ended
        self._request: _Request | None = None
        self._lock = threading.Lock()
        self._folder = user_folder() / "lines" / files.slug(str(workspace.checkout.root))

    def environment(self) -> dict[str, str]:
        """Give the variables with which the agent reaches `ralph`, and the code and packages of its own folder."""
        checkout, base, trees = self._workspace.checkout, self._start.base, self._job.trees
        env = trees.supplies.environment(base, checkout.root, trees.defined(base).gates) | self._workspace.variables
        return env | line.variables(self._folder, env.get("PATH") or os.environ.get("PATH", os.defpath))

    def change_for(self, work: FrozenWork) -> Change:
        """Make the change for some work, with what refused its last state."""
        tree, failed = self._start.tree, self._start.failed
        if self._last:
            tree, failed = self._last[0].tree, self._last[1].findings
        is_repeat = tree == work.tree and any(not each.waivable for each in failed)
        return replace(
            self._start, base=work.base.tree, tree=work.tree, extra=work.extra, failed=failed, is_repeat=is_repeat
        )

    def verdict_on(self, change: Change) -> Verdict | None:
        """Give the last verdict if it is of this change and does not refuse it, so that nothing is run again."""
        if self._last is None:
            return None
        checked, verdict = self._last
        is_same = (checked.base, checked.tree) == (change.base, change.tree) and not verdict.needed
        return verdict if is_same and verdict.holds(declared=True) else None

    @contextlib.contextmanager
    def offered(self) -> Iterator[None]:
        """Answer during an agent's call. A check of the files as the agent leaves them runs to its end."""
        with (
            tempfile.TemporaryDirectory(dir=self._workspace.checkout.state) as scratch,
            interrupt.pool(1) as worker,
            line.serving(self._folder, functools.partial(self._answer, Path(scratch), worker)),
        ):
            yield
            with self._lock:
                if self._request and not self._request.result.done():
                    if self._look(Path(scratch)).tree != self._request.tree:
                        self._request.cancel.set()
                    _wait_for(self._request)

    def _answer(self, scratch: Path, worker: Executor, request: line.Message, send: line.Send) -> None:
        if not Path(request["folder"]).resolve().is_relative_to(self._workspace.checkout.root.resolve()):
            return  # the agent is verifying some other repository
        try:
            joined = self._join(scratch, worker)
            verdict = joined.result.result()
            found = findings.shown(verdict.findings)
            text = feedback.text(verdict, found)
            joined.is_told |= send({"text": text, "findings": msgspec.to_builtins(found), "proof": verdict.proof})
        except Exception as error:
            explained = explain(error)
            send({"cause": explained.cause, "cure": explained.cure})

    def _join(self, scratch: Path, worker: Executor) -> _Request:
        """Wait for a check of the files. An agent's shell gives up after some minutes, so asking again joins it."""
        while True:
            with self._lock:
                work, request = self._look(scratch), self._request
                if request is None or request.tree != work.tree or request.is_told or request.cancel.is_set():
                    if request:
                        request.cancel.set()
                    cancel = threading.Event()
                    result = interrupt.submit(worker, functools.partial(self._verify, work, cancel))
                    request = self._request = _Request(work.tree, result, cancel)
            _wait_for(request)
            if not request.cancel.is_set():  # else a later request has found other files
                return request

    def _look(self, scratch: Path) -> FrozenWork:
        return self._workspace.look(self._job.key, Path(tempfile.mkdtemp(dir=scratch)))

    def _verify(self, work: FrozenWork, cancel: threading.Event) -> Verdict:
        job, verifier = self._job, Verifier(self._job.trees)
        change = replace(self.change_for(work), declared=True)
        if work.objections:
            return Verdict(work.tree, work.objections)
        if not (job.options.local_gates and job.trees.uses_room):  # the gates would run among the agent's edits
            return verifier.read(change)
        with interrupt.scope(cancel):
            verdict = verifier.screen(change, "short") if job.depth == "short" else verifier.verify(change)
            self._last = change, verdict
            if job.depth == "short" and any(each.check == "pages" for each in self._start.failed):
                verdict = verifier.open_pages(change, verdict)  # the agent has no other way to see its repair
        if job.depth == "whole" and verdict.holds(declared=True):
            verdict = verdict.plus(criteria.certain_shortfalls(job.task, job.required, verdict))
        if job.source.needs_green and not (verdict.findings or verdict.deferred):
            return verdict.plus(verdict.red)
        return verdict


def _wait_for(request: _Request) -> None:
    while not wait([request.result], interrupt.POLL_SECONDS).done:
        interrupt.check()
