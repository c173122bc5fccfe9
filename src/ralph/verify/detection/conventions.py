"""The checks that each package would have by the conventions of its toolchain."""

import shutil

from ralph.verify.detection import packages
from ralph.verify.detection.model import Candidate
from ralph.verify.gates.survey import Survey
from ralph.verify.languages import TOOLCHAINS
from ralph.verify.languages.toolchains.model import Toolchain

_TASK_RUNNERS = {"make": "[Mm]akefile|GNUmakefile", "just": r"\.?[Jj]ustfile"}


def candidates(project: Survey) -> list[Candidate]:
    """Every check on offer, whether the project has set it up or not."""
    found = [candidate for toolchain in TOOLCHAINS for candidate in _of_toolchain(project, toolchain)]
    if any(each.family == "tests" and each.in_use and not each.missing for each in found):
        return found
    for program, file in _TASK_RUNNERS.items():
        if project.says(file, r"^test\s*:"):
            missing = "" if shutil.which(program) else program
            others = [each for each in found if each.family != "tests" or each.place]
            return [*others, Candidate(family="tests", command=f"{program} test", missing=missing)]
    return found


def _of_toolchain(project: Survey, toolchain: Toolchain) -> list[Candidate]:
    found: list[Candidate] = []
    for place in dict.fromkeys(["", *packages.of_toolchain(project, toolchain)]):
        outer = [each for each in found if each.in_use and each.covers_nested and packages.contains(each.place, place)]
        covered = {each.family for each in outer}
        found += [
            Candidate(
                family=offer.family,
                command=offer.command,
                place=place,
                label=toolchain.name,
                in_use=offer.in_use,
                missing=offer.missing,
                covers_nested=offer.covers_nested,
            )
            for offer in toolchain.offers(project.at(place))
            if offer.family not in covered
        ]
    return found
