"""The gates that a project has set up, and the built-in ones that a user can ask for by name."""

import itertools
import re
from collections.abc import Callable, Collection, Iterable, Sequence

from msgspec.structs import replace

from ralph.commands import ci, programs
from ralph.commands.shell import in_folder
from ralph.commands.survey import Survey
from ralph.commands.trace import Tracer
from ralph.ecosystems import catalog, vocabulary
from ralph.gates.detection import from_ci, packages
from ralph.gates.detection.conventions import Conventions, dev_servers
from ralph.gates.detection.coverage import Coverage, traces_of
from ralph.gates.detection.model import FAMILIES, Detected, FoundCheck, LeftOut, needs
from ralph.gates.gate import Gate

_ORDER = (*FAMILIES[:-1], "generated", "build", "tests")


def detect(
    project: Survey,
    declared: Sequence[Gate] = (),
    prepared: Sequence[str] = (),
    earlier: Callable[[], Survey] | None = None,
) -> Detected:
    """Find the checks that CI runs and the conventional ones for what it leaves open, less those that are declared.

    `prepared` are the declared steps before the gates. `earlier` gives the project as it was when its gates were first
    declared. A check that it had then was left out by choice, and is only named.
    """
    tracer = vocabulary.tracer(project)
    usual, learned = Conventions(tracer), from_ci.learn(tracer)
    running = Coverage(tracer, (trace for gate in declared for trace in traces_of(tracer, gate)), usual.shallow)
    chosen = [each for each in _candidates(tracer, usual, learned) if not running.has(each.trace)]
    refused = [*learned.refused, *usual.refused]
    if declared and chosen and earlier:
        known = _checks_of(earlier())
        refused[:0] = [(each.trace, _undeclared(each)) for each in chosen if each.key in known]
        chosen = [each for each in chosen if each.key not in known]
    prepare = dict.fromkeys(step for each in chosen if not each.missing for step in _steps_before(project, each))
    running.add(each.trace for each in chosen)
    running.add(trace for step in (*prepared, *prepare) for trace in tracer.follow(step))
    left_out = {(file, ""): LeftOut(file, reason) for file, reason in ci.unread(project).items()}
    for trace, reason in refused:
        if not running.has(trace, exactly=True):
            call = trace.call
            # The rows of a matrix run one command with many options or versions.
            stem = re.sub(r" --.*|\d+\.\d+", "", " ".join(tracer.programs.core(call.words)))
            left_out.setdefault((call.place, stem), LeftOut(in_folder(call.place, call.text), reason))
    return Detected(
        gates=tuple(as_gates(project, chosen, taken=[gate.name for gate in declared])),
        prepare=tuple(prepare),
        left_out=tuple(left_out.values()),
        containers=tuple(dict.fromkeys(learned.containers)),
        dev_servers=tuple(dev_servers(project)),
    )


def named(project: Survey, families: Collection[str]) -> list[Gate]:
    """Give the built-in gates of these names, for each language of the project."""
    gates = as_gates(project, Conventions(vocabulary.tracer(project)).candidates)
    return [gate for gate in gates if any(stands_for(gate, family) for family in families)]


def stands_for(gate: Gate, family: str) -> bool:
    """Tell whether a gate is what a user means by the name of a built-in one."""
    return gate.family == family or (gate.family, family) == ("clippy", "lint")


def as_gates(project: Survey, candidates: Iterable[FoundCheck], taken: Collection[str] = ()) -> list[Gate]:
    """Make gates with names that are not `taken`, cheapest first. A package's runs only if a change reaches it."""
    folders = packages.folders(project)
    gates: dict[str, Gate] = {}
    for each in sorted(_with_names(candidates, taken), key=lambda each: _ORDER.index(each.family)):
        package = packages.owner(each.place, folders)
        gate = Gate(
            name=each.name,
            command=in_folder(each.place, each.command),
            paths=(f"/{package}/",) if package else (),
            family=each.family,
            missing=each.missing,
        )
        gates.setdefault(gate.command, gate)
    return list(gates.values())


def _candidates(tracer: Tracer, usual: Conventions, learned: from_ci.CiChecks) -> list[FoundCheck]:
    """Choose among the checks of CI, the tasks that hooks run, the conventional ones and other hooks, in that order."""
    conventional = [each for each in _with_names(usual.candidates) if each.in_use]
    # A conventional check that can run is better than one from CI that cannot.
    runnable = {(each.place, each.family) for each in conventional if not each.missing}
    # The baseline knows gates by name, so one from CI takes that of the conventional check which it replaces.
    names = {each.key: each.name for each in reversed(conventional)}
    chosen = [
        replace(pick, name=names.get(pick.key, ""))
        for pick in learned.picks
        if not pick.missing or (pick.place, pick.family) not in runnable
    ]
    has_ci = bool(chosen)
    secret = [trace for trace, reason in learned.refused if reason == programs.SECRET]
    covered = Coverage(tracer, [*(each.trace for each in chosen), *secret], usual.shallow)
    for each in usual.of_hooked_tasks():  # a task knows which paths and options its tool needs
        if not covered.has(each.trace):
            chosen.append(replace(each, name=names.get(each.key, "")))
            covered.add([each.trace])
    for each in conventional:
        # A linter that CI does not run is not imposed.
        is_wanted = not has_ci or each.family == "tests" or (each.trace.tool and each.trace.tool in learned.mentioned)
        if is_wanted and not covered.has(each.trace):
            chosen.append(each)
    for hook in usual.of_pre_commit():
        same = [each for each in chosen if any(part.tool == hook.label for part in each.trace.walk())]
        if not same or (all(each.missing for each in same) and not hook.missing):
            chosen = [*(each for each in chosen if each not in same), hook]
    return chosen


def _undeclared(check: FoundCheck) -> str:
    lack = f"{needs(check.missing)}, and " if check.missing else ""
    return f"{lack}is not among the declared gates"


def _checks_of(project: Survey) -> set[tuple[str, str, str]]:
    tracer = vocabulary.tracer(project)
    return {each.key for each in _candidates(tracer, Conventions(tracer), from_ci.learn(tracer))}


def _steps_before(project: Survey, check: FoundCheck) -> Iterable[str]:
    """List what must be built before a check: what CI builds, or else what its package's tests load."""
    if check.prepare or check.family != "tests":
        return check.prepare
    package = project.at(check.place)
    steps = [step for toolchain in catalog.toolchains() for step in toolchain.preparations(package, check.command)]
    return [in_folder(check.place, step) for step in steps]


def _with_names(candidates: Iterable[FoundCheck], taken: Collection[str] = ()) -> list[FoundCheck]:
    """A gate has its family's name. The first in a folder keeps that; the others add their label."""
    found: dict[str, FoundCheck] = {}
    for candidate in sorted(candidates, key=lambda each: not each.name):
        where = f" in {candidate.place}" if candidate.place else ""
        labelled = f"{candidate.family}-{candidate.label}"
        names = itertools.chain(
            [candidate.name, candidate.family + where, labelled + where],
            (f"{labelled}-{number}{where}" for number in itertools.count(2)),
        )
        name = next(name for name in names if name and name not in found and name not in taken)
        found[name] = replace(candidate, name=name)
    return list(found.values())
