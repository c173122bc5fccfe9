"""What detection finds."""

import shlex

from msgspec import Struct

from ralph.verify.gates.gate import Gate

FAMILIES = ("format", "lint", "clippy", "types", "docs", "security", "tests")  # cheapest first


class Candidate(Struct, frozen=True, kw_only=True):
    """A command that could be a gate."""

    family: str
    command: str
    place: str = ""  # the folder that it runs in
    label: str = ""  # tells it from others of its family in that folder
    in_use: bool = True
    missing: str = ""  # the tool that must be installed first
    covers_nested: bool = True  # it also checks the packages in the folders below

    def as_gate(self, name: str) -> Gate:
        """The gate, which for a package runs only when a change reaches that package."""
        paths = (f"/{self.place}/",) if self.place else ()
        command = in_folder(self.place, self.command)
        return Gate(name=name, command=command, paths=paths, family=self.family, missing=self.missing)


def in_folder(place: str, command: str) -> str:
    """A command that starts in the project's folder and runs `command` in `place`."""
    return f"cd {shlex.quote(place)} && {command}" if place else command
