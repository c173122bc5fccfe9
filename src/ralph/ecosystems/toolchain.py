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
        return any(place.value(path, *self.key) is not None for place in places for path in place.find(self.file))


# A list holds if any of its items does. A text is a tool or a trait that the package `has`.
Condition = bool | tuple[Sign | str, ...]


class DefaultGate(Struct, frozen=True, forbid_unknown_fields=True):
    """The usual command for a built-in gate. Of those of one family, the first that applies is offered."""

    family: str
    command: str
    when: Condition = True
    also: Condition = True  # must hold too
    in_use: Condition = True  # the project has set it up, so it is a gate even where none is named
    tool: str = ""  # the program that it needs, if that is not its first word
    unless: Condition = False  # then it is not in use
    if_installed: bool = False  # without its tool, the next of the family applies
    covers_nested: Condition = True  # it also checks the packages in the folders below
    missing: str = ""  # once it is offered: the tool that must be installed first


class Fill(Struct, frozen=True, forbid_unknown_fields=True):
    """What stands for `<name>` in the commands of a package that meets a condition. In others, nothing does."""

    text: str
    when: Condition


class Toolchain(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    """An entry under `[[toolchains]]`. What is no data is in the subclass that its `class` names."""

    name: str
    manifests: str  # matches the name of a file that makes its folder a package
    gates: tuple[DefaultGate, ...] = ()
    fills: dict[str, Fill] = {}
    without_manifest: Condition = False  # then its gates apply to loose files too
    unless: Condition = False
    settings: str = ""  # a pattern for the files in which a package names the tools that it uses
    invocation: str = "(?!)"  # matches the words that start one of its tools, whose name is the group `tool`
    has_nested_packages: bool = False  # if not, the topmost manifest builds all that lies below it
    package_name: str = ""  # finds, in a manifest, the name by which other packages depend on this one

    def offers(self, package: Survey) -> Iterable[DefaultGate]:
        """List the built-in gates of a package, each with its command as it runs there and its conditions decided."""
        is_own = package.find(self.manifests) or self.holds(self.without_manifest, package)
        if not is_own or self.holds(self.unless, package):
            return ()
        found: dict[str, DefaultGate] = {}
        for gate in self.gates:
            if gate.family in found or not (self.holds(gate.when, package) and self.holds(gate.also, package)):
                continue
            filled = re.sub(r"<(\w+)>", lambda name: self.words(package)[name[1]], gate.command)
            command = self.localise(package, filled)
            missing = self.missing(package, gate.tool or command.split()[0])
            if not (missing and gate.if_installed):
                found[gate.family] = replace(
                    gate,
                    command=command,
                    in_use=self.holds(gate.in_use, package) and not self.holds(gate.unless, package),
                    covers_nested=self.holds(gate.covers_nested, package),
                    missing=missing,
                )
        return found.values()

    def holds(self, condition: Condition, package: Survey) -> bool:
        """Tell whether a package meets a condition."""
        if isinstance(condition, bool):
            return condition
        return any(self.has(package, each) if isinstance(each, str) else each.is_in(package) for each in condition)

    def has(self, package: Survey, trait: str) -> bool:
        """Tell whether one of a package's `settings` names a tool. A subclass may know other traits."""
        return package.says(self.settings, rf"^[^#\n]*\b{trait}\b(?!-)")

    def preparations(self, package: Survey, tests: str) -> list[str]:
        """List the commands that build what a package's tests load, where the command `tests` does not."""
        return []

    def localise(self, package: Survey, command: str) -> str:
        """Rewrite a command from CI, where tools are on PATH, so that it finds them in the user's checkout."""
        found = re.match(self.invocation, command)
        return self.start(package, found["tool"]) + command[found.end() :] if found else command

    def start(self, package: Survey, tool: str) -> str:
        """Give the words that start one of its tools in a package."""
        return tool

    def words(self, package: Survey) -> dict[str, str]:
        """Give the text for each `<name>` in the commands."""
        return {name: fill.text if self.holds(fill.when, package) else "" for name, fill in self.fills.items()}

    def missing(self, package: Survey, tool: str) -> str:
        """Name what must be installed before a tool can start, if anything must."""
        return package.lacks(tool)
