"""Runs gates on any tree, gives a failure a second run, and remembers the results."""

import functools
import itertools
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ralph.ecosystems.results import EVERYTHING, Result, Selection
from ralph.gates import baseline, reruns, result_cache
from ralph.gates.gate import Gate, Results
from ralph.gates.place import Place, Site, Subject
from ralph.gates.result_cache import Known, ResultCache
from ralph.gates.runners import running
from ralph.gates.services import in_place
from ralph.gates.turns import Turns
from ralph.journal.events import Emit, GateRan, GateStage, GateStarted, GateStatus, racer
from ralph.system import interrupt
from ralph.system.files import slug

_EXCUSES = {"baseline": " (accepted)", "tip": " (accepted)", "attempt": " (as before)", "merge": " (as before)"}
_OF_VERIFIED_TREES = ("baseline", "tip")  # the stages whose failures are facts, and so are remembered
_CONFINED = ("control", "mutant")


class Round(Struct, frozen=True):
    """One reason to run gates on a tree."""

    subject: Subject
    stage: GateStage
    only: Selection = EVERYTHING
    surprising: Callable[[Gate, Result], object] = lambda gate, result: False  # if true, a failure gets a second run
    timeout: float | None = None  # in place of the gates' own

    def accepted(self, gate: Gate) -> Sequence[str]:
        return self.subject.defined.accepted_for(gate)

    def is_surprised(self, gate: Gate, result: Result) -> bool:
        return bool(result.red and self.surprising(gate, result))


class GateRunner:
    """Runs gates and remembers their results. `state` is a folder that the repository's runs share."""

    def __init__(self, place: Place, emit: Emit, logs: Path, state: Path, jobs: int) -> None:
        self.place = place
        self.short_seconds: dict[str, float] = {}  # by command: how long its last run of only some tests took
        self._emit = emit
        self._logs = logs / "gates"
        self._turns = Turns(state, jobs)
        self._cache = ResultCache(state / "passes", fewest_trees=3 * jobs)
        self._numbers = itertools.count(1)
        self._builders: set[str] = set()  # the commands of the gates that leave files for later ones

    def move_to(self, place: Place) -> None:
        """Run the gates somewhere else from now on, where no earlier result holds."""
        self.place = place
        self._cache.clear()

    def measure(self, subject: Subject, gates: Sequence[Gate]) -> Results:
        """Give the results of a verified tree, in which any failure that is not accepted is a surprise."""
        stage: GateStage = "tip" if subject.fresh else "baseline"
        return self.run(Round(subject, stage, surprising=subject.defined.unaccepted), gates)

    def run(self, round: Round, gates: Sequence[Gate]) -> Results:
        """Give each gate's result, and run those whose result is not known. Raises `SetupFailed`."""
        results = {gate: known.result for gate in gates if (known := self.recall(round, gate))}
        if due := [gate for gate in gates if gate not in results]:
            results |= self._run_in(self.place, round, due)
            for gate in due:
                self.remember(round, gate, results[gate])
        return {gate: results[gate] for gate in gates}

    def one(self, round: Round, gate: Gate) -> Result:
        return self.run(round, [gate])[gate]

    def probe(self, round: Round, gate: Gate, place: Place | None = None) -> Result:
        """Run a gate whatever is known of it, and remember nothing."""
        return self._run_in(place or self.place, round, [gate])[gate]

    def _run_in(self, place: Place, round: Round, gates: Sequence[Gate]) -> Results:
        visit = in_place.visit(place, round.subject, self._logs.parent, confined=round.stage in _CONFINED)
        with self._turns.place(), visit as site:
            with self._turns.running(alone=False):
                results = self._first_runs(site, round, gates)
            for gate, result in results.items():
                if gate.required and reruns.could_be_chance(result) and round.surprising(gate, result):
                    with self._turns.running(alone=True):  # another worker's tests may have held a port
                        results[gate] = self._second_run(site, round, gate, result)
        return results

    def recall(self, round: Round, gate: Gate) -> Known | None:
        """Give a result that is known and holds for this round.

        One of all the tests serves for any of them, unless the question is how they do without the others.
        """
        if round.stage in _CONFINED:
            return None
        memory = self._memory(round.subject)
        whole = _key(round.subject, gate)
        if whole not in memory and round.stage == "baseline" and (kept := self._load(round, gate)):
            memory[whole] = kept
        own = _key(round.subject, gate, round.only)
        for key in [own] if round.stage == "environment" else [whole, own]:
            if (known := memory.get(key)) and _holds(known, round, gate):
                return known
        return None

    def remember(self, round: Round, gate: Gate, result: Result) -> None:
        """Keep a result. A failure that refuses a claim is not kept, since an outage may have caused it."""
        subject = round.subject
        if round.stage not in _OF_VERIFIED_TREES and round.is_surprised(gate, result):
            return
        accepted = round.accepted(gate)
        known = Known(
            result=result,
            accepted=frozenset(accepted),
            left_files=gate.command in self._builders,
            fresh_on=subject.tree if subject.fresh else "",
        )
        self._memory(subject)[_key(subject, gate, round.only)] = known
        if round.only or not (deciding := self._deciding(subject, gate)):
            return
        if result.flaky or result.rewrites or result.unexplained or baseline.unaccepted(result, accepted):
            self._cache.discard(deciding)
        else:
            self._cache.save(deciding, known)

    def assume(self, subject: Subject, gate: Gate, result: Result) -> None:
        """Give a tree a result that nobody measured. It only ever serves as the base of a later change."""
        known = Known(replace(result, flaky=(), rewrites={}), "assumed", frozenset(subject.defined.accepted_for(gate)))
        self._memory(subject).setdefault(_key(subject, gate), known)

    def doubt(self, subject: Subject, gates: Sequence[Gate]) -> bool:
        """Forget those results of a tree that came from disk, and tell whether there were any."""
        memory = self._memory(subject)
        kept = [gate for gate in gates if (known := memory.get(_key(subject, gate))) and known.origin == "disk"]
        for gate in kept:
            memory.pop(_key(subject, gate), None)
            self._cache.discard(self._deciding(subject, gate))
        return bool(kept)

    def _memory(self, subject: Subject) -> dict[Hashable, Known]:
        return self._cache.of(result_cache.code_of(subject.checkout, subject.tree))

    def _load(self, round: Round, gate: Gate) -> Known | None:
        deciding = self._deciding(round.subject, gate)
        known = self._cache.load(deciding) if deciding else None
        if known and known.left_files:
            self._builders.add(gate.command)
        if known and _holds(known, round, gate):
            self._announce(round, gate, replace(known.result, seconds=0), note=" (passed before on this very tree)")
        return known

    def _deciding(self, subject: Subject, gate: Gate) -> object:
        """Give all that is known to decide a result, or None in a folder whose contents Ralph does not know."""
        if subject.extra or subject.dependencies_of:
            return None
        surroundings = self.place.fingerprint(subject)
        return surroundings and (
            result_cache.code_of(subject.checkout, subject.tree),
            gate.command,
            gate.report,
            surroundings,
        )

    def _first_runs(self, site: Site, round: Round, gates: Sequence[Gate]) -> Results:
        if round.subject.defined.config.quality.parallel:
            with interrupt.pool(len(gates)) as pool:
                runs = [interrupt.submit(pool, functools.partial(self._first_run, site, round, gate)) for gate in gates]
                results = {gate: run.result() for gate, run in zip(gates, runs, strict=True)}
            return results | {gates[0]: self._tidy(site, None, results[gates[0]])}
        results = {}
        built: set[str] = set()
        for gate in gates:
            self._build_for(site, round, gate, built)
            results[gate] = self._tidy(site, gate, self._first_run(site, round, gate))
            built.add(gate.command)
        return results

    def _first_run(self, site: Site, round: Round, gate: Gate) -> Result:
        result = self._once(site, round, gate)
        self._announce(round, gate, result)
        return result

    def _build_for(self, site: Site, round: Round, gate: Gate, built: set[str]) -> None:
        """Run the earlier gates whose files this one may need. A linter's are only its cache."""
        for earlier in itertools.takewhile(lambda each: each != gate, round.subject.defined.gates):
            if earlier.command in self._builders - built:
                whole = replace(round, only=EVERYTHING)
                self._announce(whole, earlier, self._once(site, whole, earlier), stage="build")
                site.tidy()
                built.add(earlier.command)

    def _second_run(self, site: Site, round: Round, gate: Gate, first: Result) -> Result:
        """Run the failed tests again. One that passes by itself counts only if it also does among the others."""
        failed = reruns.failed_tests(first) or round.only
        second = self._afresh(site, replace(round, only=failed), gate)
        seconds = second.seconds
        was_narrower = failed != round.only and len(second.cases) < len(first.cases)
        if was_narrower and set(first.failed).issubset(second.failed):
            result = first
        else:
            if was_narrower:
                second = self._afresh(site, round, gate)
                seconds += second.seconds
            result = reruns.best_of(gate, first, second)
        # A rerun is taken for the work's own result, which that of the old tests is not.
        stage: GateStage = "cross-check" if round.stage == "cross-check" else "rerun"
        self._announce(round, gate, replace(result, seconds=seconds), stage=stage)
        return replace(result, seconds=first.seconds, rewrites=first.rewrites)

    def _afresh(self, site: Site, round: Round, gate: Gate) -> Result:
        site.reset()
        self._build_for(site, round, gate, set())
        return self._tidy(site, gate, self._once(site, round, gate))

    def _once(self, site: Site, round: Round, gate: Gate) -> Result:
        subject = round.subject
        self._emit(GateStarted(gate.name, task=subject.task))
        result = running.run(
            replace(gate, timeout=round.timeout or gate.timeout),
            site.folder,
            subject.defined.config,
            self._logs / f"{next(self._numbers):04}-{slug(gate.name)}-{subject.tree[:8]}.log",
            env=site.env,
            only=round.only,
            accepted=round.accepted(gate),
            confined=round.stage in _CONFINED,
        )
        if round.only:
            self.short_seconds[gate.command] = result.seconds
        return result

    def _tidy(self, site: Site, gate: Gate | None, result: Result) -> Result:
        """Put back the tree's files, so that no gate sees what another did to them, and note that in the result."""
        traces = site.tidy()
        if gate and traces.left_files and gate.kind != "tests" and not gate.lists_findings:
            self._builders.add(gate.command)
        return replace(result, rewrites={each.path: each.new for each in traces.rewrites if each.new})

    def _announce(
        self, round: Round, gate: Gate, result: Result, *, stage: GateStage | None = None, note: str = ""
    ) -> None:
        status: GateStatus = "passed"
        if round.stage == "mutant" and result.red and (result.timed_out or not result.asserted):
            status = "not_applicable"
        elif result.red:
            status = "failed"
            if stage != "build" and not round.surprising(gate, result):
                note = _EXCUSES.get(round.stage, "")
        elif result.empty:
            status = "not_applicable"
        event = GateRan(
            task=round.subject.task,
            attempt=racer.get(),
            name=gate.name,
            status=status,
            seconds=result.seconds,
            summary=(result.summary + note).strip(),
            stage=stage or round.stage,
            required=gate.required,
            log=result.log,
            flaky=result.flaky,
        )
        self._emit(event)


def _key(subject: Subject, gate: Gate, only: Selection = EVERYTHING) -> Hashable:
    return gate.command, only, tuple(subject.extra), subject.defined.config.quality.prepare


def _holds(known: Known, round: Round, gate: Gate) -> bool:
    if round.subject.fresh and known.fresh_on != round.subject.tree:
        return False
    if round.stage != "baseline" and (known.origin != "run" or round.is_surprised(gate, known.result)):
        return False
    # With more failures accepted, a command that had stopped at one goes further.
    return known.result.ok or known.accepted.issuperset(round.accepted(gate))
