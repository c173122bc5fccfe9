"""The stages of verification, and the order in which each kind of change goes through them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from ralph.ecosystems.results import NOTHING, Case, Status
from ralph.errors import RalphError
from ralph.gates.definitions import Definitions
from ralph.gates.gate import Gate
from ralph.gates.gate_runner import Round
from ralph.gates.services.inspection import Inspector
from ralph.journal.events import Finding
from ralph.text import listing
from ralph.verify import rules
from ralph.verify.compare import crosscheck, likely_failures, old_code, trial
from ralph.verify.compare.comparison import DECLARE, Comparison, capped, failure
from ralph.verify.compare.trial import Setting, Trial
from ralph.verify.evidence import mutants, skipped
from ralph.verify.evidence.held_out import HeldOut
from ralph.verify.model import Verdict
from ralph.verify.rules import paths
from ralph.workspace import portability
from ralph.workspace.dependencies import SetupFailed
from ralph.workspace.supplies import Supplies


@dataclass
class Submission:
    """One change on its way through the stages, and what they leave for each other."""

    setting: Setting
    supplies: Supplies
    inspector: Inspector
    held_out: HeldOut
    read_definitions: Callable[[], Definitions]  # the change's own; it raises if the change has broken them
    command: str = ""  # the task's own check
    declared: bool = False  # findings that can be waived do not stop it
    failed_last: dict[str, Sequence[Case]] = field(default_factory=dict)  # by the gate's command
    trial: Trial | None = None  # once the gates have run
    failed: list[Comparison] = field(default_factory=list)  # the runs of gates that refused it
    failed_before: dict[str, Status] = field(default_factory=dict)  # how the tests that turned green had failed


Stage = Callable[[Submission, Verdict], Verdict]
Order = Sequence[Sequence[Stage]]  # in groups; a refusal stops the later groups


def run(order: Order, submission: Submission) -> Verdict:
    verdict = Verdict(submission.setting.diff.tree)
    try:
        for group in order:
            if verdict.holds(declared=submission.declared):
                for stage in group:
                    verdict = stage(submission, verdict)
    except SetupFailed as error:
        cure = "Make it work with the committed files alone. A lock file must agree with its manifest."
        return _with(verdict, [Finding("set-up", error.summary, error.advice or cure, error.output, str(error.log))])
    return verdict


def diff_rules(submission: Submission, verdict: Verdict) -> Verdict:
    diff, config = submission.setting.diff, submission.setting.old.config
    return _with(verdict, rules.check(diff.checkout, diff.base, diff.tree, config, named=config.quality.gates))


def portable(submission: Submission, verdict: Verdict) -> Verdict:
    """Refuse what only this machine has. A folder outside a repository is not meant to leave it."""
    diff, supplies = submission.setting.diff, submission.supplies
    if not diff.checkout.is_user_repo:
        return verdict
    found = [
        *portability.absolute_paths(diff, [supplies.origin.root, diff.checkout.root]),
        *portability.undeclared_packages(diff, supplies, submission.setting.old.gates),
    ]
    return _with(verdict, capped(found))


def likeliest_failures(submission: Submission, verdict: Verdict) -> Verdict:
    for compared in likely_failures.run(submission.setting, submission.failed_last):
        if found := likely_failures.findings(compared):
            submission.failed.append(compared)
        verdict = replace(_with(verdict, found), flaky=verdict.flaky + compared.after.flaky)
    return verdict


def gates(submission: Submission, verdict: Verdict) -> Verdict:
    try:
        new = submission.read_definitions()
    except RalphError as error:
        return _with(verdict, [Finding("gates", error.cause, error.cure)])
    submission.trial = trial.run(submission.setting, new)
    submission.failed += [each for each in submission.trial.required if each.after.red and each.findings()]
    return submission.trial.add_to(verdict)


def own_check(submission: Submission, verdict: Verdict) -> Verdict:
    """Run the task's own check. It has no baseline: it passes, or the task is not done."""
    setting, command = submission.setting, submission.command
    if not (command and verdict.standing):
        return verdict
    gate = Gate(name="verify", command=command)
    round = Round(setting.subject(), "attempt", surprising=lambda _, result: not result.ok or result.red)
    result = setting.gate_runner.run(round, [gate])[gate]
    found = capped([failure(gate, result, each) for each in dict.fromkeys(result.failures)])
    if not (found or result.ok):
        found = [failure(gate, result, None)]
    if found:
        submission.failed.append(setting.compare(gate, NOTHING, result))
    line = f"the task's own check (`{command}`): {result.summary or 'passed'}"
    standing = replace(
        verdict.standing,
        checked=True,
        summary=f"{verdict.standing.summary}\n{line}".strip(),
        passing=verdict.standing.passing | set(map(str, result.passing)),
        passed_gates=verdict.standing.passed_gates | {gate.name, command},
    )
    return replace(_with(verdict, found), standing=standing, flaky=tuple(dict.fromkeys(verdict.flaky + result.flaky)))


def running_app(submission: Submission, verdict: Verdict) -> Verdict:
    """Open the pages of the project's services."""
    return submission.inspector.add_to(verdict, submission.setting)


def cross_check(submission: Submission, verdict: Verdict) -> Verdict:
    """Run the old tests on the new code, and then the new tests on the old code."""
    if not submission.trial:
        return verdict
    setting, required = submission.setting, submission.trial.required
    found, altered = crosscheck.old_tests(setting, required)
    proof: dict[str, Status] = {}
    for each in required:
        proof |= {str(case): status for case, status in each.turned_green.items() if case not in altered}
    if "failed" not in proof.values() or setting.old.config.quality.require == "proven":
        proof |= crosscheck.new_tests(setting, required)
    submission.failed_before = proof
    return replace(_with(verdict, found), proof=tuple(proof))


def demand_proof(submission: Submission, verdict: Verdict) -> Verdict:
    """Refuse work without proof where old tests still fail, or where the project works test first."""
    if verdict.proof or not submission.trial:
        return verdict
    setting, required = submission.setting, submission.trial.required
    owed = [case for each in required for case in each.owed]
    wants_tests = "tdd" in setting.old.config.quality.gates and _changes_code(setting)
    if not (owed or wants_tests):
        return verdict
    if submission.command:
        gate = Gate(name="verify", command=submission.command)
        if not setting.before([gate])[gate].ok:
            return replace(verdict, proof=(submission.command,))
    write = "add a test that asserts what this task does, and that fails without the change."
    if not owed:
        cure = f"The project works test first: {write} {DECLARE}"
        return _with(
            verdict, [Finding("tdd", "Code changed, and no test went from red to green.", cure, waivable=True)]
        )
    first = next(each.after for each in required if each.owed)
    message = f"No test went from red to green, and these still fail: {listing(map(str, owed))}."
    cure = f"Make the failing tests that belong to this task pass. If none does, {write}"
    return _with(verdict, [Finding("proof", message, cure, first.details.get(owed[0], ""), first.log)])


def held_out_tests(submission: Submission, verdict: Verdict) -> Verdict:
    """Run the tests that the user keeps from the agents."""
    return submission.held_out.add_to(verdict, submission.setting)


def weigh_tests(submission: Submission, verdict: Verdict) -> Verdict:
    """Find out what the new tests are worth: whether they run, and whether they notice a fault. It refuses nothing."""
    if not submission.trial:
        return verdict
    verdict = mutants.add_to(verdict, submission.trial, submission.failed_before)
    not_run = skipped.concerns(submission.setting.diff, submission.trial.required)
    return replace(verdict, concerns=(*verdict.concerns, *not_run))


# A claim, cheapest check first.
CLAIM: Order = (
    [diff_rules, portable],
    [likeliest_failures],
    [gates],
    [own_check],
    [held_out_tests],
    [running_app],
    [cross_check],
    [demand_proof],
    [weigh_tests],
)
# Work that is not claimed yet. All is run, so that the next attempt knows where it stands.
PROGRESS: Order = ([diff_rules, portable, gates],)
# Work that is no task, so no proof is demanded.
AUDIT: Order = ([diff_rules, portable, gates], [held_out_tests], [running_app], [cross_check], [weigh_tests])
# Verified changes, put together.
MERGE: Order = ([gates], [held_out_tests])
_WITHOUT_GATES = (diff_rules, portable)


def without_gates(order: Order) -> Order:
    """Leave out the stages that run anything, for a project whose only gate is remote CI."""
    return [[stage for stage in group if stage in _WITHOUT_GATES] for group in order]


def _with(verdict: Verdict, found: Sequence[Finding]) -> Verdict:
    return replace(verdict, findings=(*verdict.findings, *found))


def _changes_code(setting: Setting) -> bool:
    sources = [path for path in setting.diff.paths if paths.is_source(path) and not paths.is_test(path)]
    return any(old_code.changes_code(setting.diff, path) for path in sources)
