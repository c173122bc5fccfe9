"""Runs gates on any tree, gives a failure a second run, and remembers the results."""

import functools
import itertools
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ralph.ecosystems.results import EVERYTHING, Result, Selection
from ralph.gates import baseline, reruns, result_cache
from ralph.gates.gate import Gate
from ralph.gates.result_cache import Known
from ralph.gates.runners import running
from ralph.gates.services import in_place
from ralph.gates.turns import Turns
from ralph.journal.events import Emit, GateRan, GateStage, GateStarted, GateStatus
from ralph.system import interrupt
from ralph.system.files import slug
from ralph.system.repo.checkout import Change
from ralph.workspace.place import Place, Site, Subject

_EXCUSES = {"baseline": " (accepted)", "tip": " (accepted)", "attempt": " (as before)", "merge": " (as before)"}
_COMPARED_WITH = ("baseline", "tip")  # the stages whose failures are facts about a verified tree, and so are kept


class Round(Struct, frozen=True):
    """One reason to run gates on a tree."""

    subject: Subject
    stage: GateStage
    only: Selection = EVERYTHING
    surprising: Callable[[Gate, Result], bool] = lambda gate, result: False  # whether a failure gets a second run
    timeout: float | None = None  # in place of the gates' own


class GateRunner:
    """Runs gates and remembers their results. `state` is a folder that the repository's runs share."""

    def __init__(self, place: Place, emit: Emit, logs: Path, state: Path, jobs: int) -> None:
        self.place = place
        self.rewrites: dict[str, list[Change]] = {}  # for a tree, what gates did to its files, the latest first
        self.longest: dict[str, float] = {}  # for a gate's command, the seconds of its slowest run that ended
        self._emit = emit
        self._logs = logs / "gates"
        self._turns = Turns(state, jobs)
        self._memory = result_cache.InMemory(fewest_trees=2 * jobs)
        self._disk = result_cache.OnDisk(state / "passes")
        self._numbers = itertools.count(1)
        self._builders: set[str] = set()  # the commands of the gates that leave files for later ones

    def move_to(self, place: Place) -> None:
        """Run the gates somewhere else from now on, where no earlier result holds."""
        self.place = place
        self._memory.clear()

    def run(self, round: Round, gates: Sequence[Gate]) -> dict[Gate, Result]:
        """Give each gate's result, and run those whose result is not known. Raises `SetupFailed`."""
        results = {gate: result for gate in gates if (result := self.recall(round, gate))}
        if due := [gate for gate in gates if gate not in results]:
            results |= self.run_in(self.place, round, due)
            for gate in due:
                self.remember(round, gate, results[gate])
        return {gate: results[gate] for gate in gates}

    def run_in(self, place: Place, round: Round, gates: Sequence[Gate]) -> dict[Gate, Result]:
        """Run gates in a place, whatever is known of them, and remember nothing."""
        with self._turns.place(), in_place.visit(place, round.subject, self._logs.parent) as site:
            with self._turns.running(alone=False):
                results = self._first_runs(site, round, gates)
            for gate, result in results.items():
                if self._deserves_second_run(round, gate, result):
                    with self._turns.running(alone=True):  # another worker's tests may have held a port
                        results[gate] = self._second_run(site, round, gate, result)
        return results

    def recall(self, round: Round, gate: Gate) -> Result | None:
        """Give a result that is known and holds for this round. One of all the tests serves for any of them."""
        subject = round.subject
        memory = self._memory.of(subject.tree)
        whole = _key(replace(round, only=EVERYTHING), gate)
        known = memory.get(whole) or memory.get(_key(round, gate))
        if known is None:
            known = self._recall_from_disk(round, gate, whole)
        return known.result if known and _holds(known, round, gate) else None

    def remember(self, round: Round, gate: Gate, result: Result) -> None:
        """Keep a result. What refuses a claim is not kept: the agent may cure it without changing the tree."""
        if round.stage not in _COMPARED_WITH and round.surprising(gate, result):
            return
        accepted = round.subject.defined.accepted.get(gate.name, ())
        known = Known(result, frozenset(accepted), gate.command in self._builders)
        self._memory.of(round.subject.tree)[_key(round, gate)] = known
        is_pass = not (round.only or result.flaky or result.unexplained or baseline.unaccepted(result, accepted))
        if is_pass and (name := self._name_on_disk(round, gate)):
            self._disk.put(name, known)

    def assume(self, round: Round, gate: Gate, result: Result) -> None:
        """Take a result for a tree that has none, as when its changes cannot reach the gate."""
        known = Known(replace(result, flaky=()), frozenset(round.subject.defined.accepted.get(gate.name, ())))
        self._memory.of(round.subject.tree).setdefault(_key(round, gate), known)

    def inherit(self, tree: str, alias: str) -> None:
        """Let the results of a tree stand in for those of one that differs only in Ralph's own files."""
        if alias != tree:
            results = {key: replace(known, inherited_from=tree) for key, known in self._memory.of(tree).items()}
            self._memory.of(alias).update(results)

    def _recall_from_disk(self, round: Round, gate: Gate, key: Hashable) -> Known | None:
        """Bring a pass of an earlier process into memory, under `key`."""
        name = self._name_on_disk(round, gate)
        known = self._disk.get(name) if name else None
        if known is None:
            return None
        self._memory.of(round.subject.tree)[key] = known
        if known.left_files:
            self._builders.add(gate.command)
        if _holds(known, round, gate):
            self._announce(round, gate, known.result, seconds=0, note=" (passed before on this very tree)")
        return known

    def _first_runs(self, site: Site, round: Round, gates: Sequence[Gate]) -> dict[Gate, Result]:
        if round.subject.defined.config.quality.parallel:
            with interrupt.pool(len(gates)) as pool:
                runs = [interrupt.submit(pool, functools.partial(self._first_run, site, round, gate)) for gate in gates]
                results = {gate: run.result() for gate, run in zip(gates, runs, strict=True)}
            self._tidy(site, round)
            return results
        results = {}
        built: set[str] = set()
        for gate in gates:
            self._build_for(site, round, gate, built)
            results[gate] = self._first_run(site, round, gate)
            built.add(gate.command)
            if self._tidy(site, round) and gate.kind != "tests":
                self._builders.add(gate.command)
        return results

    def _first_run(self, site: Site, round: Round, gate: Gate) -> Result:
        result, seconds = self._once(site, round, gate, round.only)
        self._announce(round, gate, result, seconds=seconds)
        return result

    def _build_for(self, site: Site, round: Round, gate: Gate, built: set[str]) -> None:
        """A gate that runs without the others still needs what those before it build."""
        for earlier in itertools.takewhile(lambda each: each != gate, round.subject.defined.gates):
            if earlier.command in self._builders - built:
                self._once(site, round, earlier, EVERYTHING)
                self._tidy(site, round)
                built.add(earlier.command)

    def _deserves_second_run(self, round: Round, gate: Gate, result: Result) -> bool:
        # An old test that is run without the others may miss one that used to run before it.
        in_doubt = reruns.could_be_chance(result) or (round.stage == "cross-check" and bool(round.only))
        return gate.required and in_doubt and round.surprising(gate, result)

    def _second_run(self, site: Site, round: Round, gate: Gate, first: Result) -> Result:
        """Run the failed tests again. One that passes by itself counts only if it also does among the others."""
        whole = EVERYTHING if round.stage == "cross-check" else round.only
        failed = whole if round.stage == "cross-check" else reruns.failed_tests(first) or whole
        second, seconds = self._afresh(site, round, gate, failed)
        if failed == whole or len(second.cases) >= len(first.cases):
            result = reruns.best_of(gate, first, second)
        elif reruns.confirms(first, second):
            result = first
        else:
            second, more_seconds = self._afresh(site, round, gate, whole)
            result = reruns.best_of(gate, first, second)
            seconds += more_seconds
        # A rerun is taken for the work's own result, which that of the old tests is not.
        stage: GateStage = "cross-check" if round.stage == "cross-check" else "rerun"
        self._announce(round, gate, result, seconds=seconds, stage=stage)
        return result

    def _afresh(self, site: Site, round: Round, gate: Gate, only: Selection) -> tuple[Result, float]:
        site.reset()
        self._build_for(site, round, gate, set())
        outcome = self._once(site, round, gate, only)
        self._tidy(site, round)
        return outcome

    def _once(self, site: Site, round: Round, gate: Gate, only: Selection) -> tuple[Result, float]:
        subject = round.subject
        self._emit(GateStarted(gate.name, task=subject.task))
        log = self._logs / f"{next(self._numbers):04}-{slug(gate.name)}-{subject.tree[:8]}.log"
        accepted = subject.defined.accepted.get(gate.name, ())
        if round.timeout:
            gate = replace(gate, timeout=round.timeout)
        config = subject.defined.config
        confined = round.stage == "mutant"
        result, seconds = running.run(
            gate, site.folder, config, log, env=site.env, only=only, accepted=accepted, confined=confined
        )
        if not result.timed_out:
            self.longest[gate.command] = max(seconds, self.longest.get(gate.command, 0))
        return result, seconds

    def _tidy(self, site: Site, round: Round) -> bool:
        """No gate sees what another did to the tree's files. Returns whether other files were left."""
        traces = site.tidy()
        tree = round.subject.tree
        if traces.rewrites:
            self.rewrites[tree] = [*traces.rewrites, *self.rewrites.get(tree, ())]
        return traces.left_files

    def _name_on_disk(self, round: Round, gate: Gate) -> str:
        """Nothing is kept of a folder whose contents Ralph does not know, or of a gate that rewrites files."""
        subject = round.subject
        if subject.extra or subject.dependencies_of or subject.tree in self.rewrites:
            return ""
        surroundings = self.place.fingerprint(subject)
        return result_cache.key(gate, subject.tree, surroundings) if surroundings else ""

    def _announce(
        self,
        round: Round,
        gate: Gate,
        result: Result,
        *,
        seconds: float,
        stage: GateStage | None = None,
        note: str = "",
    ) -> None:
        status: GateStatus = "passed"
        if round.stage == "mutant" and result.red and (result.timed_out or not result.asserted):
            status = "not_applicable"
        elif result.red:
            status = "failed"
            if not round.surprising(gate, result):
                note = _EXCUSES.get(round.stage, "")
        elif result.empty:
            status = "not_applicable"
        event = GateRan(
            task=round.subject.task,
            name=gate.name,
            status=status,
            seconds=seconds,
            summary=(result.summary + note).strip(),
            stage=stage or round.stage,
            required=gate.required,
            log=result.log,
            flaky=result.flaky,
        )
        self._emit(event)


def _key(round: Round, gate: Gate) -> Hashable:
    return gate.command, round.only, tuple(round.subject.extra), round.subject.defined.config.quality.prepare


def _holds(known: Known, round: Round, gate: Gate) -> bool:
    if round.stage == "tip" and known.inherited_from:
        return False
    if round.stage not in _COMPARED_WITH and round.surprising(gate, known.result):
        return False
    # With more failures accepted, a command that had stopped at one goes further.
    newly_accepted = set(round.subject.defined.accepted.get(gate.name, ())) - known.accepted
    return known.result.ok or not newly_accepted
