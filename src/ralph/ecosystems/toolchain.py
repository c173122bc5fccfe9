"""A way to build and check a package, and the gates that it offers by convention."""

import re
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from ralph.commands.survey import Survey


class Sign(Struct, frozen=True, forbid_unknown_fields=True):
    """A file that shows how a package is set up."""

    file: str  # a pattern for its whole path
    says: str = ""  # a pattern that is found in it
    key: tuple[str, ...] = ()  # the path to a setting that it has
    or_above: bool = False  # it may lie in a folder above the package

    def is_in(self, package: Survey) -> bool:
        places = package.upwards() if self.or_above else [package]
        if not self.key:
            return any(place.says(self.file, self.says) for place in places)
        *table, name = self.key
        return any(name in place.table(path, *table) for place in places for path in place.find(self.file))


# A list holds if any of its items does. A word is a tool that the package `uses`.
Condition = bool | tuple[Sign | str, ...]


class DefaultGate(Struct, frozen=True, forbid_unknown_fields=True):
    """The usual command for a built-in gate. Of those of one family, the first that applies is offered."""

    family: str
    command: str
    when: Condition = True
    in_use: Condition = True  # the project has set it up, so it is a gate even where none is named
    tool: str = ""  # the program that it needs, if that is not its first word
    unless: Condition = False  # then it is not in use
    if_installed: bool = False  # without its tool, the next of the family applies
    covers_nested: bool = True  # it also checks the packages in the folders below
    missing: str = ""  # once it is offered: the tool that must be installed first


class Fill(Struct, frozen=True, forbid_unknown_fields=True):
    """What stands for `<name>` in the commands of a package that meets a condition. In others, nothing does."""

    text: str
    when: Condition


class Toolchain(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    """An entry under `[[toolchains]]`. What data cannot say is in a subclass, in the ecosystem's `gates.py`."""

    name: str
    manifests: str  # matches the name of a file that makes its folder a package
    gates: tuple[DefaultGate, ...] = ()
    fills: dict[str, Fill] = {}
    needs_manifest: bool = True  # if not, its gates apply to loose files too
    unless: Condition = False
    settings: str = ""  # a pattern for the files in which a package names the tools that it uses
    has_nested_packages: bool = False  # if not, the topmost manifest builds all that lies below it
    package_name: str = ""  # finds, in a manifest, the name by which other packages depend on this one

    def offers(self, package: Survey) -> Iterable[DefaultGate]:
        """List the built-in gates of a package, each with its command as it runs there and its conditions decided."""
        found: dict[str, DefaultGate] = {}
        for gate in self.candidates(package):
            if gate.family not in found and self.holds(gate.when, package):
                filled = re.sub(r"<(\w+)>", lambda name: self.words(package)[name[1]], gate.command)
                command = self.localise(package, filled)
                missing = self.missing(package, gate.tool or command.split()[0])
                in_use = self.holds(gate.in_use, package) and not self.holds(gate.unless, package)
                if not (missing and gate.if_installed):
                    found[gate.family] = replace(gate, command=command, in_use=in_use, missing=missing)
        return found.values()

    def candidates(self, package: Survey) -> Iterable[DefaultGate]:
        """List the gates that may apply to a package, the preferred ones first."""
        is_own = not self.needs_manifest or package.find(self.manifests)
        return self.gates if is_own and not self.holds(self.unless, package) else ()

    def holds(self, condition: Condition, package: Survey) -> bool:
        """Tell whether a package meets a condition."""
        if isinstance(condition, bool):
            return condition
        return any(self.uses(package, each) if isinstance(each, str) else each.is_in(package) for each in condition)

    def uses(self, package: Survey, tool: str) -> bool:
        """Tell whether one of a package's `settings` names a tool."""
        return package.says(self.settings, rf"^[^#\n]*\b{tool}\b(?!-)")

    def preparations(self, package: Survey, tests: str) -> list[str]:
        """List the commands that build what a package's tests load, where the command `tests` does not."""
        return []

    def localise(self, package: Survey, command: str) -> str:
        """Rewrite a command from CI, where tools are on PATH, so that it finds them in the user's checkout."""
        return command

    def words(self, package: Survey) -> dict[str, str]:
        """Give the text for each `<name>` in the commands."""
        return {name: fill.text if self.holds(fill.when, package) else "" for name, fill in self.fills.items()}

    def missing(self, package: Survey, tool: str) -> str:
        """Name what must be installed before a tool can start, if anything must."""
        return package.lacks(tool)
