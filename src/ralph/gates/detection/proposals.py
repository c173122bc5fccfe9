"""Checks that an agent proposes. They are held to the same rules as those from CI."""

from collections.abc import Iterable, Sequence

from ralph.commands.survey import Survey
from ralph.config.quality import Check
from ralph.gates.detection import detect, learning, rewriting, shell
from ralph.gates.detection.model import Candidate, LeftOut
from ralph.gates.detection.trace import CHECKS, Trace, Tracer
from ralph.gates.gate import Gate

_MOST = 8
_LONGEST = 300


def vet(project: Survey, commands: Iterable[str], known: Sequence[Check]) -> tuple[list[Gate], list[LeftOut]]:
    """The gates for those commands that are safe, can run and are new, and the reason against each unsafe one."""
    tracer = Tracer(project)
    covered = {each for check in known for each in _scope(project, _traces(tracer, check.command))}
    candidates, left_out = [], []
    for command in list(commands)[:_MOST]:
        traces = _traces(tracer, command)
        if not traces or _scope(project, traces) <= covered:
            continue
        if reason := _objection(project, command, traces):
            left_out.append(LeftOut(command, reason))
            continue
        covered |= _scope(project, traces)
        gate = Gate(name=command, command=command)
        family = next((each.family for each in reversed(traces) if each.family in CHECKS), "")
        family = family or ("build" if gate.kind == "other" else gate.kind)
        candidates.append(
            Candidate(family=family, command=gate.body, place=gate.folder, label=traces[-1].tool or "more")
        )
    return detect.as_gates(project, candidates, taken=[check.name for check in known]), left_out


def _traces(tracer: Tracer, command: str) -> list[Trace]:
    return [tracer.trace(call) for call in shell.calls(command)]


def _scope(project: Survey, traces: Sequence[Trace]) -> set[tuple[str, str, str]]:
    return {each for trace in traces for each in learning.scope(project, trace)}


def _objection(project: Survey, command: str, traces: Sequence[Trace]) -> str:
    if len(command) > _LONGEST or "<!--" in command or "`" in command or "$(" in command:
        return "is no plain command"
    for trace in traces:
        here = project.at(trace.call.place)
        if trace.objection:
            return trace.objection
        if not trace.call.is_certain:
            return "can fail unnoticed"
        if not here.paths:
            return "runs in a folder that the project does not have"
        if missing := rewriting.missing_program(here, trace.call.text):
            return f"needs `{missing}`, which is not installed"
    return "checks nothing" if all(trace.family == "chore" for trace in traces) else ""
