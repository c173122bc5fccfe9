"""A way to build and check a package, and the gates that it offers by convention."""

import shutil
from collections.abc import Iterable, Iterator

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
        for place in package.upwards() if self.or_above else [package]:
            if self.key:
                is_found = any(self.key[-1] in place.table(path, *self.key[:-1]) for path in place.find(self.file))
            else:
                is_found = place.says(self.file, self.says)
            if is_found:
                return True
        return False


Condition = bool | tuple[Sign, ...]  # it holds if any of the signs is there


def holds(condition: Condition, package: Survey) -> bool:
    """Tell whether a package meets a condition."""
    return condition if isinstance(condition, bool) else any(sign.is_in(package) for sign in condition)


class DefaultGate(Struct, frozen=True, forbid_unknown_fields=True):
    """The usual command for a built-in gate. Of those of one family, the first that applies is offered."""

    family: str
    command: str
    when: Condition = True
    in_use: Condition = True
    tool: str = ""  # the program that it needs, if that is not its first word
    is_last_resort: bool = False  # it is in use only in a package without tests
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
    has_nested_packages: bool = False  # if not, the topmost manifest builds all that lies below it
    package_name: str = ""  # finds, in a manifest, the name by which other packages depend on this one

    def offers(self, package: Survey) -> Iterable[Offer]:
        """List the built-in gates of a package."""
        found: dict[str, Offer] = {}
        for offer in self._applying(package):
            found.setdefault(offer.family, offer)
        return found.values()

    def preparations(self, package: Survey, tests: str) -> list[str]:
        """List the commands that build what a package's tests load, where the command `tests` does not."""
        return []

    def localise(self, package: Survey, command: str) -> str:
        """Rewrite a command from CI, where tools are on PATH, so that it finds them in the user's checkout."""
        return command

    def words(self, package: Survey) -> dict[str, str]:
        """Give the text for each `<name>` in the commands."""
        return {name: fill.text if holds(fill.when, package) else "" for name, fill in self.fills.items()}

    def missing(self, package: Survey, tool: str) -> str:
        """Name what must be installed before a tool can start, if anything must."""
        return "" if shutil.which(tool) else tool

    def _applying(self, package: Survey) -> Iterator[Offer]:
        if (self.needs_manifest and not package.find(self.manifests)) or holds(self.unless, package):
            return
        for gate in self.gates:
            if not holds(gate.when, package):
                continue
            command = gate.command
            for name, text in self.words(package).items():
                command = command.replace(f"<{name}>", text)
            command = self.localise(package, command)
            missing = self.missing(package, gate.tool or command.split()[0])
            if not (missing and gate.if_installed):
                in_use = holds(gate.in_use, package) and not (gate.is_last_resort and self._has_tests(package))
                yield Offer(gate.family, command, in_use, missing, gate.covers_nested)

    def _has_tests(self, package: Survey) -> bool:
        return any(gate.family == "tests" and holds(gate.in_use, package) for gate in self.gates)
