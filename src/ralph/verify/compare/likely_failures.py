"""A short run before the whole suite: the tests that a change wrote, and those that failed at its last attempt."""

from collections.abc import Sequence

from msgspec.structs import replace

from ralph import ecosystems
from ralph.ecosystems.results import EVERYTHING, RED, Case, Result, Selection
from ralph.ecosystems.runners.table import belongs_to
from ralph.gates.gate import Gate
from ralph.gates.gate_runner import Round
from ralph.journal.events import Finding
from ralph.verify.compare.comparison import Comparison
from ralph.verify.compare.trial import Setting
from ralph.verify.rules import paths

_MOST_SELECTED = 100


def run(setting: Setting, failed_last: dict[str, Sequence[Case]]) -> list[Comparison]:
    """Run them at each gate that names its tests. `failed_last` is by the gate's command."""
    gates = [gate for gate in setting.old.gates if gate.required and setting.can_reach(gate)]
    compared = []
    for gate, before in setting.before(gates).items():
        only = Selection(_written(setting, gate, before), tuple(failed_last.get(gate.command, ())))
        is_worthwhile = before.passing and 0 < len(only.files) + len(only.cases) <= _MOST_SELECTED
        if is_worthwhile and not before.unexplained:
            compared.append(_run_gate(setting, gate, before, only))
    return compared


def findings(compared: Comparison) -> list[Finding]:
    """Give the new failures of a short run. One that names no test says nothing, as when coverage is too low."""
    if not any(status in RED for status in compared.after.cases.values()):
        return []
    return [finding for finding in compared.findings() if not finding.waivable]


def _run_gate(setting: Setting, gate: Gate, before: Result, only: Selection) -> Comparison:
    old_failures = replace(before, cases={case: status for case, status in before.cases.items() if status in RED})

    def compare(result: Result) -> Comparison:
        """An old test that fails here for the first time may only miss the others, so the whole suite decides."""
        broken = {case for case in before.passing if result.cases.get(case) in RED}
        if broken - set(only.cases):
            result = replace(result, cases={})
        return setting.compare(gate, old_failures, result)

    round = Round(setting.subject(), "first", only, lambda _, result: bool(findings(compare(result))))
    result = setting.gate_runner.run(round, [gate])[gate]
    if result.ok and not result.partial and _ran_everything(before, result, only):
        setting.gate_runner.remember(replace(round, only=EVERYTHING), gate, result)
    return compare(result)


def _written(setting: Setting, gate: Gate, before: Result) -> tuple[str, ...]:
    """The changed test files that lie in the gate's folder and are in the language of its tests."""
    folder = setting.diff.checkout.relative(gate.folder or ".")
    files = {case.file for case in before.cases}
    spoken = {ecosystems.of(file).name for file in files if paths.is_test(file) and paths.is_source(file)}
    return tuple(
        change.path
        for change in setting.diff.changes
        if change.new
        and paths.is_test_module(change.path)
        and (folder == "." or change.path.startswith(f"{folder}/"))
        and (not spoken or ecosystems.of(change.path).name in spoken)
    )


def _ran_everything(before: Result, result: Result, only: Selection) -> bool:
    """Some commands cannot be narrowed, and there is no point in running them twice."""

    def is_selected(case: Case) -> bool:
        return any(belongs_to(case, path) for path in only.all_files)

    return before.cases.keys() <= result.cases.keys() and not all(map(is_selected, before.cases))
