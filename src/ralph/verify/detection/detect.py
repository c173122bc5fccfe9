"""The gates that a project has set up, and the built-in ones that a user can ask for by name."""

from collections.abc import Collection, Iterable
from pathlib import Path

from ralph.verify.detection import conventions
from ralph.verify.detection.model import FAMILIES, Candidate
from ralph.verify.gates.gate import Gate
from ralph.verify.gates.survey import Survey

__all__ = ["FAMILIES", "detect", "in_use", "named", "stands_for"]


def detect(folder: Path) -> list[Gate]:
    """The checks to write down for a project: those that can run, and its tests even while they cannot.

    A written list ends detection, so tests that it left out would never be run.
    """
    return [gate for gate in in_use(Survey.of_folder(folder)) if not gate.missing or gate.kind == "tests"]


def in_use(survey: Survey) -> list[Gate]:
    """The checks that a project has set up."""
    return [gate for gate, candidate in _named(conventions.candidates(survey)) if candidate.in_use]


def named(survey: Survey, families: Collection[str]) -> list[Gate]:
    """Built-in gates for each language of the project."""
    offered = _named(conventions.candidates(survey))
    return [gate for gate, _ in offered if any(stands_for(gate, family) for family in families)]


def stands_for(gate: Gate, family: str) -> bool:
    """Whether a gate is what a user means by the name of a built-in one."""
    return gate.family == family or (gate.family, family) == ("clippy", "lint")


def _named(candidates: Iterable[Candidate]) -> list[tuple[Gate, Candidate]]:
    """A gate has its family's name. The first in a folder keeps that; the others add their label."""
    gates: dict[str, tuple[Gate, Candidate]] = {}
    for candidate in candidates:
        where = f" in {candidate.place}" if candidate.place else ""
        name = candidate.family + where
        if name in gates:
            name = f"{candidate.family}-{candidate.label}{where}"
        gates[name] = candidate.as_gate(name), candidate
    return sorted(gates.values(), key=lambda pair: FAMILIES.index(pair[0].family))
