"""The gates that a project has set up, and the built-in ones that a user can ask for by name."""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from ralph.commands.survey import Survey
from ralph.ecosystems import catalog
from ralph.gates.detection import learning, packages, rewriting
from ralph.gates.detection.conventions import Conventions
from ralph.gates.detection.learning import CiChecks
from ralph.gates.detection.model import FAMILIES, Candidate, Detected, in_folder
from ralph.gates.detection.picking import Pick
from ralph.gates.detection.trace import Trace, Tracer
from ralph.gates.gate import Gate

__all__ = ["FAMILIES", "as_gates", "detect", "named", "stands_for"]

_ORDER = (*FAMILIES[:-1], "build", "tests")


def detect(project: Survey) -> Detected:
    """The checks that CI runs, and the conventional ones for what it leaves open."""
    tracer = Tracer(project)
    conventions = Conventions(project, tracer)
    offered, left_out = conventions.candidates()
    usual = [(each, conventions.trace(each)) for each in _with_names(offered) if each.in_use]
    from_ci = learning.learn(project, tracer)
    # A conventional check that can run is better than one from CI that cannot.
    runnable = {(each.place, each.family) for each, _ in usual if not each.missing}
    picks = [
        pick for pick in from_ci.picks if not pick.missing or (pick.trace.call.place, pick.trace.family) not in runnable
    ]
    from_ci = replace(from_ci, picks=picks)
    chosen = [_from_ci(pick, usual) for pick in picks]
    for candidate, trace in usual:
        if _fills_a_gap(project, candidate, trace, from_ci):
            options = from_ci.cmake_script if candidate.command.startswith("cmake ") else ""
            chosen.append(replace(candidate, command=rewriting.with_cmake_options(candidate.command, options)))
    gates = as_gates(project, chosen)
    commands = {gate.command for gate in gates}
    return Detected(
        gates=tuple(gates),
        prepare=tuple(
            dict.fromkeys(step for each in chosen if not each.missing for step in _steps_before(project, each))
        ),
        left_out=tuple(each for each in dict.fromkeys([*from_ci.left_out, *left_out]) if each.command not in commands),
        services=from_ci.services,
    )


def named(project: Survey, families: Collection[str]) -> list[Gate]:
    """Built-in gates for each language of the project."""
    offered, _ = Conventions(project, Tracer(project)).candidates()
    gates = as_gates(project, offered)
    return [gate for gate in gates if any(stands_for(gate, family) for family in families)]


def stands_for(gate: Gate, family: str) -> bool:
    """Whether a gate is what a user means by the name of a built-in one."""
    return gate.family == family or (gate.family, family) == ("clippy", "lint")


def _from_ci(pick: Pick, usual: Iterable[tuple[Candidate, Trace]]) -> Candidate:
    """It takes the name of the conventional check that it replaces, since the baseline knows gates by name."""
    place, family, tool = pick.trace.call.place, pick.trace.family, pick.trace.tool
    names = [each.name for each, trace in usual if (each.place, each.family, trace.tool) == (place, family, tool)]
    return Candidate(
        family=family,
        command=pick.command,
        place=place,
        label=tool or "script",
        name=names[0] if names else "",
        missing=pick.missing,
        prepare=pick.prepare,
    )


def _steps_before(project: Survey, check: Candidate) -> Iterable[str]:
    """List what must be built before a check: what CI builds, or else what its package's tests load."""
    if check.prepare or check.family != "tests":
        return check.prepare
    package = project.at(check.place)
    steps = [step for toolchain in catalog.toolchains() for step in toolchain.preparations(package, check.command)]
    return [in_folder(check.place, step) for step in steps]


def _fills_a_gap(project: Survey, candidate: Candidate, trace: Trace, from_ci: CiChecks) -> bool:
    """Whether a conventional check is wanted beside those from CI. A linter that CI does not run is not imposed."""
    if any(learning.scope(project, trace) == learning.scope(project, each) for each in from_ci.needs_secret):
        return False
    if not from_ci.picks:
        return True
    running = [each for pick in from_ci.picks for each in pick.trace.walk()]
    above = [each for each in running if packages.contains(each.call.place, candidate.place)]
    alike = [each for each in above if each.family == candidate.family and each.tool in (trace.tool, "")]
    if any(each.call.place == candidate.place or candidate.covers_nested for each in alike):
        return False
    is_untested = not any(each.family == "tests" and each.call.place == candidate.place for each in running)
    return (candidate.family == "tests" and is_untested) or bool(trace.tool and trace.tool in from_ci.mentioned)


def _with_names(candidates: Iterable[Candidate], taken: Collection[str] = ()) -> list[Candidate]:
    """A gate has its family's name. The first in a folder keeps that; the others add their label."""
    found: dict[str, Candidate] = {}
    for candidate in sorted(candidates, key=lambda each: not each.name):
        where = f" in {candidate.place}" if candidate.place else ""
        stems = [candidate.family, f"{candidate.family}-{candidate.label}"]
        stems += [f"{stems[1]}-{number}" for number in range(2, len(found) + len(taken) + 2)]
        names = [candidate.name, *(stem + where for stem in stems)]
        name = next(name for name in names if name and name not in found and name not in taken)
        found[name] = replace(candidate, name=name)
    return list(found.values())


def as_gates(project: Survey, candidates: Iterable[Candidate], taken: Collection[str] = ()) -> list[Gate]:
    """Gates with names that are not `taken`, cheapest first. That of a package runs only when a change reaches it."""
    folders = packages.folders(project)
    gates: dict[str, Gate] = {}
    for each in sorted(_with_names(candidates, taken), key=lambda each: _ORDER.index(each.family)):
        package = packages.owner(each.place, folders)
        command = in_folder(each.place, each.command)
        paths = (f"/{package}/",) if package else ()
        gates.setdefault(
            command, Gate(name=each.name, command=command, paths=paths, family=each.family, missing=each.missing)
        )
    return list(gates.values())
