"""What a toolchain tells detection."""

import shutil
from collections.abc import Callable, Iterable

from msgspec import Struct

from ralph.commands.survey import Survey


class Offer(Struct, frozen=True):
    """How one toolchain would run one built-in gate, in the folder of a package."""

    family: str
    command: str
    in_use: bool = True  # the project has set it up, so it is a gate even where none is named
    missing: str = ""  # the tool that must be installed first
    covers_nested: bool = True  # it also checks the packages in the folders below


class Toolchain(Struct, frozen=True):
    """A way to build and check a package."""

    name: str
    manifests: str  # matches the name of a file that makes its folder a package
    offers: Callable[[Survey], Iterable[Offer]]
    has_nested_packages: bool = False  # if not, the topmost manifest builds all that lies below it
    package_name: str = ""  # finds, in a manifest, the name by which other packages depend on this one
    # Rewrites a command from CI, where tools are on PATH, so that it finds them in the user's checkout.
    localise: Callable[[Survey, str], str] = lambda survey, command: command


def offer(family: str, command: str, *, in_use: bool = True, tool: str = "") -> Offer:
    """Offer a command that needs `tool` on PATH; by default that is its first word."""
    tool = tool or command.split()[0]
    return Offer(family, command, in_use, "" if shutil.which(tool) else tool)
