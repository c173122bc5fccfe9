"""Runs gates on any tree of a checkout, remembers the results, and leaves the files as they were."""

import contextlib
import functools
import itertools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from ralph.config import Config
from ralph.journal.events import Emit, GateRan, GateStarted, GateStatus, Notice
from ralph.system import interrupt
from ralph.system.files import slug
from ralph.system.repo.checkout import Change, Checkout
from ralph.text import listing
from ralph.verify.gates.gate import Gate
from ralph.verify.runners import running
from ralph.verify.runners.model import RED, Result, Selection

_TREES_REMEMBERED = 128

Stage = Literal["baseline", "attempt", "rerun", "cross-check", "proof", "merge"]


class Round(Struct, frozen=True):
    """Why gates are run on a tree."""

    checkout: Checkout
    tree: str
    config: Config
    stage: Stage
    task: str = ""
    only: tuple[str, ...] = ()  # the test files that matter, if not all do
    surprising: Callable[[Gate, Result], bool] = lambda gate, result: False  # whether a failure gets a second run


class GateRunner:
    def __init__(self, emit: Emit, logs: Path, jobs: int) -> None:
        self._emit = emit
        self._logs = logs / "gates"
        self._places = threading.Semaphore(jobs)
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()
        self._results: dict[str, dict[tuple[str, ...], Result]] = {}
        self.rewrites: dict[str, list[Change]] = {}  # for a tree, what gates did to its files, the latest first

    def run(self, round: Round, gates: Sequence[Gate]) -> dict[Gate, Result]:
        known = self._of(round.tree)

        def recall(gate: Gate) -> Result | None:
            return known.get((gate.command,)) or known.get((gate.command, *round.only))

        def measure(gate: Gate, tidy: Callable[[], None] = lambda: None) -> None:
            known[gate.command, *round.only] = self._measure(round, gate, tidy)

        if due := [gate for gate in gates if not _still_holds(recall(gate), round.stage)]:
            with self._turn(), round.checkout.swapped(round.tree), self._tidying(round) as tidy:
                if round.config.quality.parallel:
                    _side_by_side([functools.partial(measure, gate) for gate in due])
                else:
                    for gate in due:
                        measure(gate, tidy)
        return {gate: result for gate in gates if (result := recall(gate))}

    def assume(self, tree: str, gate: Gate, result: Result) -> None:
        self._of(tree).setdefault((gate.command,), msgspec.structs.replace(result, flaky=()))

    def alias(self, tree: str, other: str) -> None:
        self._of(other).update(self._of(tree))

    def _of(self, tree: str) -> dict[tuple[str, ...], Result]:
        with self._lock:
            results = self._results[tree] = self._results.pop(tree, {})
            if len(self._results) > _TREES_REMEMBERED:
                del self._results[next(iter(self._results))]
        return results

    def _measure(self, round: Round, gate: Gate, tidy: Callable[[], None]) -> Result:
        result, seconds = self._once(round, gate, tidy)
        surprising = (result.red or bool(round.only)) and round.surprising(gate, result)
        self._announce(round, gate, round.stage, result, seconds, surprising)
        could_be_chance = "failed" in result.cases.values() or (
            result.unexplained and not (result.timed_out or result.missing)
        )
        if surprising and gate.required and (could_be_chance or round.only):
            # The second run is whole, since a test may need the ones that run before it.
            second, seconds = self._once(msgspec.structs.replace(round, only=()), gate, tidy)
            result = _best_of(gate, result, second)
            self._announce(round, gate, "rerun", result, seconds, round.surprising(gate, result))
        return result

    def _once(self, round: Round, gate: Gate, tidy: Callable[[], None]) -> tuple[Result, float]:
        tidy()
        self._emit(GateStarted(gate.name, task=round.task))
        log = self._logs / f"{next(self._numbers):04}-{slug(gate.name)}-{round.tree[:8]}.log"
        env = _own_code_first(round.checkout)
        return running.run(gate, round.checkout.folder, round.config, log, env=env, only=Selection(round.only))

    def _announce(self, round: Round, gate: Gate, stage: Stage, result: Result, seconds: float, news: bool) -> None:
        status: GateStatus = "failed" if result.red else "not_applicable" if result.empty else "passed"
        excuses = {"baseline": " (accepted)", "cross-check": "", "proof": ""}
        summary = result.summary + (excuses.get(round.stage, " (as before)") if result.red and not news else "")
        event = GateRan(gate.name, status, seconds, summary, stage, gate.required, result.log, result.flaky)
        self._emit(msgspec.structs.replace(event, task=round.task))

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        while not self._places.acquire(timeout=interrupt.POLL_SECONDS):
            interrupt.check()
        try:
            yield
        finally:
            self._places.release()

    @contextlib.contextmanager
    def _tidying(self, round: Round) -> Iterator[Callable[[], None]]:
        """Gives a function to call before each run, so that no gate sees what another did to tracked files."""
        checkout, runs = round.checkout, itertools.count()
        git = checkout.host or checkout.git
        head = git.resolve("HEAD")

        def put_back() -> None:
            known = set(checkout.foreign)
            found = checkout.snapshot(adopt=False)
            checkout.produced |= checkout.foreign - known
            if found != round.tree and git.resolve("HEAD") == head:
                changes = checkout.changes(round.tree, found)
                self.rewrites[round.tree] = [*changes, *self.rewrites.get(round.tree, ())]
                paths = listing(change.path for change in changes)
                ref = checkout.rescue(found, "What changed while the gates ran")
                checkout.shift(found, round.tree)
                text = f"{paths} changed while the gates ran. Ralph put that back, and kept it in {ref}."
                self._emit(Notice(text, "warning", task=round.task))

        try:
            yield lambda: put_back() if next(runs) else None
        finally:
            put_back()


def _still_holds(result: Result | None, stage: Stage) -> bool:
    """An agent can cure some failures without changing the tree, by installing what is missing."""
    if result is None:
        return False
    return stage != "attempt" or not (result.unexplained or "unloaded" in result.cases.values())


def _best_of(gate: Gate, first: Result, second: Result) -> Result:
    """A test that passed in either of two runs is flaky, and counts as passed."""
    if second.unexplained:
        return first
    if first.unexplained:
        return second if second.red else msgspec.structs.replace(second, flaky=(gate.name,))
    flaky = [
        case
        for one, other in ((first, second), (second, first))
        for case in one.passing
        if other.cases.get(case) in RED
    ]
    cases = first.cases | second.cases | dict.fromkeys(flaky, "passed")
    ok = second.ok or not (second.lints or any(status in RED for status in cases.values()))
    details = second.details | first.details
    return msgspec.structs.replace(second, ok=ok, cases=cases, details=details, flaky=tuple(map(str, flaky)))


def _side_by_side(jobs: Sequence[Callable[[], None]]) -> None:
    with interrupt.pool(len(jobs)) as pool:
        for future in [interrupt.submit(pool, job) for job in jobs]:
            future.result()


def _own_code_first(checkout: Checkout) -> dict[str, str]:
    """In a linked worktree that borrows Python's environment, an editable install would import another tree's code."""
    folder, source = checkout.folder, checkout.folder / "src"
    installable = any((folder / name).exists() for name in ("pyproject.toml", "setup.py"))
    if checkout.git.dir == checkout.git.common or not installable or (folder / ".venv").exists():
        return {}
    own = source if source.is_dir() and not (source / "__init__.py").exists() else folder
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(own), os.environ.get("PYTHONPATH")]))}
