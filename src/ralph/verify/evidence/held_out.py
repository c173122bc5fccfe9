"""Held-out tests: the user's own, which are laid over the work and of which an agent learns only the names.

They run in rooms of their own, with their logs beside them, so that neither their text nor anything built from it lies
where other gates run or where a finding points.
"""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ralph.config import Config
from ralph.ecosystems.results import RED, Case, Result, Selection
from ralph.ecosystems.runners.table import belongs_to
from ralph.errors import RalphError
from ralph.gates.clean_room import CleanRooms
from ralph.gates.gate import Gate, Results
from ralph.gates.gate_runner import GateRunner, Round
from ralph.gates.place import Subject
from ralph.journal.events import Emit, Event, Finding, GateRan, GateStage, Notice
from ralph.system import files, state
from ralph.system.repo.git import Git
from ralph.text import listing, plural
from ralph.verify.compare.trial import Trial
from ralph.verify.rules import paths
from ralph.verify.verdict import Verdict
from ralph.workspace import local_files
from ralph.workspace.dependencies import SetupFailed
from ralph.workspace.local_files import Files
from ralph.workspace.supplies import Supplies

CHECK = "holdout"
_CURE = (
    "The user keeps this test from you, so do not look for it. Go by its name, the task and the plan's documents, and "
    "make the code right for every input."
)
_SETTING = "`[quality] holdout`"


class _Outcome(Struct, frozen=True):
    """How a tree does at the held-out tests, by the names that an agent may learn."""

    not_run: set[str]  # files of which no gate reported a test
    is_red: bool  # some gate failed, which may be why
    passing: set[str] = set()
    failing: set[str] = set()

    @property
    def owed(self) -> list[str]:
        return sorted(self.failing | self.not_run)


def remove_logs(git: Git) -> None:
    """Delete the output of a repository's held-out tests, once their rooms are gone."""
    if not any(_pool(git).glob("*/")):
        files.remove_folder(_pool(git).with_name("logs"))


def _pool(git: Git) -> Path:
    return state.held_out_folder() / files.slug(str(git.common)) / "rooms"


class HeldOut:
    """Runs the tests in `[quality] holdout`. Without that setting, it runs nothing and finds nothing."""

    def __init__(self, supplies: Supplies, config: Config, emit: Emit) -> None:
        git = supplies.origin.git
        self._origin = supplies.origin
        self._setting = config.quality.holdout
        self._emit = emit
        self._files: Files = {}
        self._logs = _pool(git).with_name("logs")
        rooms = CleanRooms(supplies, _pool)
        self._gate_runner = GateRunner(
            rooms, self._emit_without_log, self._logs, git.common / "ralph", config.quality.jobs
        )

    def preflight(self, base: Subject, *, has_tests: bool) -> None:
        """Run them on the base. Raises if there are none, or the gates name the project's own tests and not these."""
        if not self._setting:
            return
        outcome = self._measure(base)
        if outcome.not_run and has_tests and not outcome.is_red:
            raise RalphError(
                f"No gate runs these held-out tests: {listing(sorted(outcome.not_run))}.",
                f"The folder in {_SETTING} is laid over the project, so put each where the gate looks, as in tests/.",
            )
        if outcome.owed:
            owed = f"{plural(len(outcome.owed), 'held-out test')} must pass before a plan is complete"
            self._emit(Notice(f"{owed}: {listing(outcome.owed, 5)}. Their output is in {self._logs}."))

    def failures(self, subject: Subject) -> tuple[Finding, ...]:
        """Name those that fail on a verified tree."""
        return _findings(self._measure(subject).owed, "does not pass") if self._setting else ()

    def add_to(self, trial: Trial, verdict: Verdict) -> Verdict:
        """Refuse a change that breaks one. One that failed before it may be for a later task."""
        if not self._setting or trial.depth == "short":
            return verdict
        before = self._measure(trial.base)
        after = self._measure(trial.subject(), expected=before.passing)
        broken = _findings(sorted(before.passing - after.passing), "passed before this change, and does not now")
        verdict = verdict.with_summary(f"held-out tests: {len(after.passing):,} pass, {len(after.owed):,} do not")
        return replace(verdict.plus(broken), held_out=_findings(after.owed, "does not pass"))

    def _measure(self, subject: Subject, expected: Collection[str] | None = None) -> _Outcome:
        """A failure gets a second run: on a verified tree any, and on a change that of a test in `expected`."""
        held = self._held()
        modules = tuple(filter(paths.is_test_module, held))

        def surprising(gate: Gate, result: Result) -> bool:
            if expected is None:
                return result.red
            return any(name in expected for name in _outcome({gate: result}, held, modules).failing)

        stage: GateStage = "baseline" if expected is None else "attempt"
        round = Round(replace(subject, extra={**subject.extra, **held}), stage, Selection(modules), surprising)
        try:
            return _outcome(self._gate_runner.run(round, _gates(subject)), held, modules)
        except SetupFailed:  # its output may quote them
            return _Outcome(set(modules), is_red=True)

    def _held(self) -> Files:
        """Find the files, by the paths that they get in the tree."""
        if self._files:
            return self._files
        folder = (self._origin.folder / Path(self._setting).expanduser()).resolve()
        if not folder.is_dir():
            raise RalphError(f"There is no folder {folder}.", f"Correct {_SETTING}.")
        if folder.is_relative_to(self._origin.root.resolve()) or self._origin.root.resolve().is_relative_to(folder):
            raise RalphError(f"The held-out tests in {folder} lie with the project.", "Move them to a folder apart.")
        found = local_files.scan(folder, (path.name for path in folder.iterdir() if path.name != ".git"))
        held = {self._origin.relative(path): file for path, file in sorted(found.items())}
        if not any(map(paths.is_test_module, held)):
            raise RalphError(f"{folder} holds no tests.", f"Name them as your test runner expects, or drop {_SETTING}.")
        self._files = held
        return held

    def _emit_without_log(self, event: Event) -> None:
        if isinstance(event, GateRan):
            event = replace(event, stage="holdout", log="", flaky=(), summary=event.summary.partition(" (")[0])
        self._emit(event)


def _gates(subject: Subject) -> list[Gate]:
    """Choose the gates that run tests or, if none is known to, those that may."""
    required = [gate for gate in subject.defined.gates if gate.required]
    return [gate for gate in required if gate.kind == "tests"] or [gate for gate in required if gate.kind == "other"]


def _outcome(results: Results, held: Files, modules: Sequence[str]) -> _Outcome:
    passing: set[str] = set()
    failing: set[str] = set()
    not_run = set(modules)
    has_names = any(result.from_runner for result in results.values())
    for gate, result in results.items():
        if not (has_names or result.empty):
            (failing if result.red else passing).add(f"`{gate.name}` with the held-out files")
            not_run.clear()
        for case, status in result.cases.items():
            for path in modules:
                if case.name and _is_in(case, path, held[path].source):
                    not_run.discard(path)
                    name = f"{path}::{case.function}"  # parameters would give away its inputs
                    if status in RED:
                        failing.add(name)
                    elif status == "passed":
                        passing.add(name)
    is_red = any(result.red for result in results.values())
    return _Outcome(not_run, is_red, passing - failing, failing)


def _is_in(case: Case, path: str, source: Path) -> bool:
    """Some runners name only a test's package, which holds the project's own tests too."""
    if f"/{path}".endswith(f"/{case.file}"):
        return True
    return belongs_to(case, path) and bool(re.search(rf"\b{re.escape(case.function)}\b", files.read_text(source)))


def _findings(names: Sequence[str], what: str) -> tuple[Finding, ...]:
    return tuple(Finding(CHECK, f"The held-out test {name} {what}.", _CURE, test=name) for name in names)
