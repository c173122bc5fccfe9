"""Checks that an agent proposes. They are held to the same rules as those from CI."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from ralph.commands.survey import Survey
from ralph.commands.trace import CHECKS, Trace
from ralph.config.quality import Check
from ralph.ecosystems import vocabulary
from ralph.gates.detection import detect
from ralph.gates.detection.coverage import Coverage
from ralph.gates.detection.model import FoundCheck, LeftOut, needs
from ralph.gates.gate import Gate

_MOST = 8
_LONGEST = 300


def vet(project: Survey, commands: Iterable[str], known: Sequence[Check]) -> tuple[list[Gate], list[LeftOut]]:
    """Give the gates for those commands that are safe, can run and are new, and the reason against each unsafe one."""
    tracer = vocabulary.tracer(project)
    covered = Coverage(tracer, (trace for check in known for trace in tracer.follow(check.command)))
    candidates, left_out = [], []
    for command in list(commands)[:_MOST]:
        traces = tracer.follow(command)
        if all(map(covered.has, traces)):
            continue
        if reason := _objection(project, command, traces):
            left_out.append(LeftOut(command, reason))
            continue
        covered.add(traces)
        gate = Gate(name=command, command=command)
        families = [each.family for each in traces if each.family in CHECKS]
        family = families[-1] if families else gate.kind.replace("other", "build")
        last = replace(traces[-1], call=replace(traces[-1].call, place=gate.folder))
        candidates.append(FoundCheck(family=family, command=gate.body, trace=last, label=last.tool or "more"))
    return detect.as_gates(project, candidates, taken=[check.name for check in known]), left_out


def _objection(project: Survey, command: str, traces: Sequence[Trace]) -> str:
    if len(command) > _LONGEST or "<!--" in command or "`" in command or "$(" in command:
        return "is no plain command"
    for trace in traces:
        here = project.at(trace.call.place)
        if trace.objection:
            return trace.objection
        if trace.call.conditions or trace.call.caveats:
            return "can fail unnoticed"
        if not here.paths:
            return "runs in a folder that the project does not have"
        if missing := here.lacks(trace.call.words[0]):
            return needs(missing)
    return "checks nothing" if all(trace.family == "chore" for trace in traces) else ""
