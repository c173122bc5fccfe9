"""Learns a project's checks from its CI: of the many ways in which the jobs run a tool, the plainest."""

import re
from collections import defaultdict

from msgspec import Struct
from msgspec.structs import asdict, replace

from ralph.commands import ci, hooks, programs
from ralph.commands.shell import Call
from ralph.commands.trace import CHECKS, Trace, Tracer
from ralph.gates.detection.coverage import is_narrowed, paths_given
from ralph.gates.detection.model import FoundCheck, Refusal, needs
from ralph.gates.detection.picking import Picker

_SPECIAL = re.compile(
    r"(?i)(?<![a-z])(?:nightly|beta|canary|cov|coverage|e2e|integration|smoke|min|minimal|minimum|msrv|lowest|oldest"
    r"|dev|valgrind|miri|saniti[sz]\w+|wasm\w*|cross|downstream|examples?|docs?|release|autofix|slow|stress)(?![a-z])"
)
_SHIPS = re.compile(r"(?i)release|deploy|publish|pages")
_NO_CHECK = re.compile(r"setup|install|cache|report|upload|/init|/autobuild|(?:autofix|commit)-ci/")
_FURTHER_RUN = "is a further run, beside the plainest one"
_MOST_OF_ONE_TOOL = 4


class CiChecks(Struct, kw_only=True):
    """What a project's CI and its hooks say about its checks."""

    picks: list[FoundCheck] = []
    refused: list[Refusal] = []  # all other steps, but for chores
    mentioned: set[str] = set()  # the tools that they run in any way
    containers: list[str] = []  # those that the chosen tests have beside them


class _Occurrence(FoundCheck, frozen=True, kw_only=True):
    """A check, as one job runs it."""

    job: ci.CiJob
    is_conditional: bool
    scope: frozenset[tuple[str, ...]]  # each tool that it runs, with the folder and the paths that the tool gets
    penalty: int  # how far this is from the way in which a developer would run the tool


def learn(tracer: Tracer) -> CiChecks:
    """Read every job that an ordinary change has to pass, and choose among their checks."""
    hooked = hooks.pre_commit_hooks(tracer.project).values()
    found = CiChecks(mentioned={tracer.trace(call).tool for call in hooked})
    occurrences = [each for job in ci.required(tracer.project) for each in _read(tracer, job, found)]
    chosen = _choose(occurrences)
    found.picks += chosen
    found.containers = [name for each in chosen if each.family == "tests" for name in each.job.services]
    found.refused[:0] = [(each.trace, needs(each.missing) if each.missing else _FURTHER_RUN) for each in occurrences]
    return found


def _read(tracer: Tracer, job: ci.CiJob, found: CiChecks) -> list[_Occurrence]:
    """List the checks of a job, and note the rest in `found`."""
    steps = [step for step in job.steps if step.is_required]
    traces = [(step, tracer.trace(_portable(tracer, job, call))) for step in steps for call in job.calls(step)]
    tools = {each.tool for _, trace in traces for each in trace.walk()}
    if tools.intersection(tracer.programs.machine_bound):
        return []
    if not job.is_on_linux:
        checks = [trace for _, trace in traces if trace.family in CHECKS and trace.call.is_certain]
        found.refused += [(trace, "runs only on another system") for trace in checks]
        return []
    actions = [each for step in steps if step.action for each in _action(tracer, step.action)]
    found.refused += [(action, "is an action, which only CI can run") for action in actions]
    found.mentioned |= tools | {action.tool for action in actions}
    picker = Picker(tracer)
    conditional: set[Call] = set()
    for step, trace in traces:
        picker.add(trace)
        if step.conditions:
            conditional.update(each.call for each in trace.walk())
    names = " ".join([job.name, *(step.action for step in steps)])
    ships = any(trace.objection == programs.DEPLOYS for _, trace in traces) or _SHIPS.search(names)
    only_ships = ships and not picker.picks
    found.refused += [(trace, reason) for trace, reason in picker.refused if trace.checking_tools or not only_ships]
    return [_occurrence(tracer, pick, job, is_conditional=pick.trace.call in conditional) for pick in picker.picks]


def _action(tracer: Tracer, name: str) -> list[Trace]:
    """Describe a ready-made step as a call of the tools that it is named after, if its name speaks of a check."""
    known, call = tracer.programs, Call((name,))
    if known.objection(call.words) or _NO_CHECK.search(name):
        return []
    traces = [Trace(call, family, tool) for family, tool in sorted(known.tools_named_in(name)) if family in CHECKS]
    if not traces and known.speaks_of_checks(name):
        return [Trace(call)]
    return traces


def _portable(tracer: Tracer, job: ci.CiJob, call: Call) -> Call:
    """Drop the variables for CI's own tools, and those that say how to reach a container of the job."""
    env = [each for each in call.env if not re.search(tracer.programs.ci_secrets, each[0], re.IGNORECASE)]
    if job.services:
        env = [(name, value) for name, value in env if "$" in value or re.search(r"_ENV$|SETTINGS|TOXENV", name)]
    return replace(call, env=tuple(env), caveats=frozenset())


def _occurrence(tracer: Tracer, pick: FoundCheck, job: ci.CiJob, *, is_conditional: bool) -> _Occurrence:
    # To leave out some tests, as with `-m "not slow"`, is nearly to run them all.
    narrowed = any(
        is_narrowed(tracer, each.call) and "not " not in each.call.text for each in pick.trace.checking_tools
    )
    penalty = (
        4 * bool(pick.missing)
        + 2 * bool(_SPECIAL.search(pick.trace.call.text))
        + 2 * narrowed
        + bool(_SPECIAL.search(f"{job.file.rpartition('/')[2]} {job.name}"))
        + bool(job.services)
        + is_conditional
    )
    return _Occurrence(
        **asdict(pick),
        job=job,
        is_conditional=is_conditional,
        scope=frozenset(_scope(tracer, each) for each in pick.trace.checking_tools or [pick.trace]),
        penalty=penalty,
    )


def _choose(occurrences: list[_Occurrence]) -> list[_Occurrence]:
    """Take, for each tool in each folder, the plainest run, and the runs of that job which check something else."""
    groups: dict[object, list[_Occurrence]] = defaultdict(list)
    for each in occurrences:
        groups[each.key].append(each)
    chosen: list[_Occurrence] = []
    for group in groups.values():
        best = min(group, key=lambda each: (each.penalty, len(each.trace.call.words)))
        by_scope = {best.scope: best}
        for each in group:
            if each.job is best.job and not each.is_conditional:
                by_scope.setdefault(each.scope, each)
        chosen += list(by_scope.values())[:_MOST_OF_ONE_TOOL]
    return [each for each in chosen if not _is_needless(each, chosen)]


def _scope(tracer: Tracer, trace: Trace) -> tuple[str, ...]:
    what = trace.call.words
    if trace.tool:
        what = (*paths_given(tracer, trace.call), *{"--doc"}.intersection(what))
    return trace.tool, trace.call.place, *what


def _is_needless(pick: _Occurrence, chosen: list[_Occurrence]) -> bool:
    """Tell whether another gate already does this, or it is a side job beside the real tests."""
    trace = pick.trace
    others = [each for each in chosen if each is not pick]
    if pick.family == "build":
        is_prepared = any(step.endswith(pick.command) for each in others for step in each.prepare)
        return is_prepared or bool(pick.penalty)
    if any(pick.scope < each.scope for each in others):
        return True
    if pick.family != "tests":
        return False
    rivals = [each for each in others if each.family == "tests" and each.job is not pick.job]
    if not trace.tool:
        return any(each.trace.tool and each.place == pick.place for each in rivals)
    is_side_job = _SPECIAL.search(f"{pick.place} {trace.call.text} {pick.job.name}")
    return bool(is_side_job) and any(each.penalty < pick.penalty for each in rivals)
