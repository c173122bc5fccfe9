"""A way to build and check a package, and the gates that it offers by convention."""

import re
import shutil
from collections.abc import Iterable

from msgspec import Struct

from ralph.commands.survey import Survey


class Offer(Struct, frozen=True):
    """How one toolchain would run one built-in gate, in the folder of a package."""

    family: str
    command: str
    in_use: bool = True  # the project has set it up, so it is a gate even where none is named
    missing: str = ""  # the tool that must be installed first
    covers_nested: bool = True  # it also checks the packages in the folders below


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


# A list holds if any of its items does. A word is a pattern for a tool that one of the toolchain's `settings` names.
Condition = bool | tuple[Sign | str, ...]


class DefaultGate(Struct, frozen=True, forbid_unknown_fields=True):
    """The usual command for a built-in gate. Of those of one family, the first that applies is offered."""

    family: str
    command: str
    when: Condition = True
    in_use: Condition = True
    tool: str = ""  # the program that it needs, if that is not its first word
    unless: Condition = False  # then it is not in use
    if_installed: bool = False  # without its tool, the next of the family applies
    covers_nested: bool = True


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

    def offers(self, package: Survey) -> Iterable[Offer]:
        """List the built-in gates of a package."""
        if (self.needs_manifest and not package.find(self.manifests)) or self.holds(self.unless, package):
            return ()
        found: dict[str, Offer] = {}
        for gate in self.gates:
            if gate.family not in found and self.holds(gate.when, package):
                offer = self.offer(package, gate)
                if not (offer.missing and gate.if_installed):
                    found[gate.family] = offer
        return found.values()

    def offer(self, package: Survey, gate: DefaultGate) -> Offer:
        """Spell a gate out for a package."""
        command = re.sub(r"<(\w+)>", lambda name: self.words(package)[name[1]], gate.command)
        command = self.localise(package, command)
        in_use = self.holds(gate.in_use, package) and not self.holds(gate.unless, package)
        missing = self.missing(package, gate.tool or command.split()[0])
        return Offer(gate.family, command, in_use, missing, gate.covers_nested)

    def holds(self, condition: Condition, package: Survey) -> bool:
        """Tell whether a package meets a condition."""
        if isinstance(condition, bool):
            return condition
        signs = (
            Sign(self.settings, rf"^[^#\n]*\b{each}\b(?!-)") if isinstance(each, str) else each for each in condition
        )
        return any(sign.is_in(package) for sign in signs)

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
        return "" if shutil.which(tool) else tool
