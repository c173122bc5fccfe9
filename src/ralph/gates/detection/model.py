"""What detection finds."""

import shlex

from msgspec import Struct

from ralph.gates.gate import Gate

FAMILIES = ("format", "lint", "clippy", "types", "docs", "security", "tests")  # the built-in gates, cheapest first


class Candidate(Struct, frozen=True, kw_only=True):
    """A command that could be a gate."""

    family: str
    command: str
    place: str = ""  # the folder that it runs in
    label: str = ""  # tells it from others of its family in that folder
    name: str = ""
    in_use: bool = True
    missing: str = ""  # the tool that must be installed first
    covers_nested: bool = True  # it also checks the packages in the folders below
    prepare: tuple[str, ...] = ()


class LeftOut(Struct, frozen=True):
    """A check of the project that must not be a gate."""

    command: str
    reason: str  # completes "it ..."


class Detected(Struct, frozen=True, kw_only=True):
    """How a project is checked."""

    gates: tuple[Gate, ...]
    prepare: tuple[str, ...] = ()  # commands to run before the gates
    left_out: tuple[LeftOut, ...] = ()
    services: tuple[str, ...] = ()  # the containers that CI starts beside the tests


def in_folder(place: str, command: str) -> str:
    """A command that starts in the project's folder and runs `command` in `place`."""
    return f"cd {shlex.quote(place)} && {command}" if place else command
