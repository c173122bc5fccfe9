"""The checks that each package would have by the conventions of its toolchain."""

import shutil

from msgspec.structs import asdict, replace

from ralph.commands.survey import Survey
from ralph.ecosystems import catalog
from ralph.ecosystems.toolchain import Toolchain
from ralph.gates.detection import packages, shell
from ralph.gates.detection.model import Candidate, LeftOut
from ralph.gates.detection.picking import Picker, splits
from ralph.gates.detection.trace import Trace, Tracer

_TASK_RUNNERS = {"make": "[Mm]akefile|GNUmakefile", "just": r"\.?[Jj]ustfile"}


class Conventions:
    """The conventional checks of one project. Those that call a script are followed, like the commands of CI."""

    def __init__(self, project: Survey, tracer: Tracer) -> None:
        self._project = project
        self._tracer = tracer

    def candidates(self) -> tuple[list[Candidate], list[LeftOut]]:
        """Every check on offer, whether the project has set it up or not, and those that must not run."""
        left_out: list[LeftOut] = []
        found = [each for toolchain in catalog.toolchains() for each in self._of_toolchain(toolchain, left_out)]
        if any(each.family == "tests" and each.in_use and not each.missing for each in found):
            return found, left_out
        for program, file in _TASK_RUNNERS.items():
            if self._project.says(file, r"^test\s*:"):
                missing = "" if shutil.which(program) else program
                task = self._vetted(Candidate(family="tests", command=f"{program} test", missing=missing), left_out)
                others = [each for each in found if not task or each.family != "tests" or each.place]
                return [*others, *task], left_out
        return found, left_out

    def trace(self, candidate: Candidate) -> Trace:
        """Follow the command of a candidate. Of a chain, the last command is the check."""
        return self._tracer.trace(shell.calls(candidate.command, candidate.place)[-1])

    def _of_toolchain(self, toolchain: Toolchain, left_out: list[LeftOut]) -> list[Candidate]:
        found: list[Candidate] = []
        for place in dict.fromkeys(["", *packages.of_toolchain(self._project, toolchain)]):
            reaching = [each for each in found if each.covers_nested or each.place == place]
            covered = {each.family for each in reaching if each.in_use and packages.contains(each.place, place)}
            for offer in toolchain.offers(self._project.at(place)):
                candidate = Candidate(place=place, label=toolchain.name, **asdict(offer))
                if offer.family not in covered:
                    found += self._vetted(candidate, left_out)
        return found

    def _vetted(self, candidate: Candidate, left_out: list[LeftOut]) -> list[Candidate]:
        """The candidate itself, or what remains of its script without the parts that must not run."""
        trace = self.trace(candidate)
        if not trace.script or not (trace.objection or splits(trace)):
            return [candidate]
        picker = Picker(self._project, self._tracer)
        picker.add(trace, {})
        left_out += picker.left_out
        return [
            replace(
                candidate,
                family=pick.trace.family,
                command=pick.command,
                place=pick.trace.call.place,
                missing=pick.missing,
                prepare=pick.prepare,
            )
            for pick in picker.picks
            if pick.trace.family != "build"
        ]
