"""What an `ecosystem.toml` holds. Its patterns are regular expressions, unless a field says otherwise."""

import re
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from ralph.commands.survey import Survey, Table

Phrase = re.Pattern[str]


class _Table(Struct, frozen=True, forbid_unknown_fields=True):
    """A part of the file. A misspelt key is an error."""


class Manager(_Table, frozen=True):
    """A package manager, which installs what its lock file names."""

    lock: str
    command: str
    extra: str = ""  # the option that adds an optional feature of the project
    group: str = ""  # the option that adds a group of dependencies
    local: str = "(?!)"  # finds in the lock file the folders that it copies, where a manifest need not name them
    rebuilds: bool = False  # it builds a package of the project's again if its manifest is newer, and only then

    @property
    def program(self) -> str:
        return self.command.split()[0]


class Packages(_Table, frozen=True, eq=False):
    """How dependencies are installed into a project's own folder.

    An ecosystem has none if its tools fetch or check what is declared whenever they run, as Cargo and Go do.
    """

    manifests: str  # the names of the files that decide what is installed
    folders: tuple[str, ...]  # where it is installed, beside a manifest
    managers: tuple[Manager, ...]  # where a folder has several lock files, the first counts
    marker: str = ""  # a file that tells such a folder from another of its name
    unlocked: str = ""  # the command that installs from the manifests alone
    declares: str = ""  # is found in a manifest that gives that command anything to do
    scripts: str = "(?!)"  # finds in a manifest the project's own code that an install runs
    local: str = "(?!)"  # finds in a manifest a path that an install copies or indexes, or a list of them
    unread: dict[str, list[str]] = {}  # by manifest in JSON, the keys that an install in its own folder does not read
    unshared: dict[str, str] = {}  # keeps the managers from linking to their store, or using the user's environment
    pointers: tuple[str, ...] = ()  # the ends of the paths of installed files that hold the project's absolute path
    environment: dict[str, str] = {}  # keeps the managers to that folder
    quiet: dict[str, str] = {}  # keeps an install from asking or waiting, unless the user has set these
    activation: tuple[str, ...] = ()  # the variables that would lead a manager to an environment of the user's

    def reads(self, path: str) -> bool:
        """Tell whether a file is one of the manifests or lock files."""
        name = path.rpartition("/")[2]
        return any(name == each.lock for each in self.managers) or bool(re.fullmatch(self.manifests, name))

    def installed_in(self, folder: Path) -> list[str]:
        """Name the folders of installed packages that lie in a folder."""
        return [name for name in self.folders if (folder / name / self.marker).exists()]


class Adjustment(_Table, frozen=True):
    """A change to how a program runs in a gate, so that it does all its work and shows all that it finds.

    Places are paths in the run's scratch folder, for which `<scratch>` stands in a text.
    """

    when: str = ""  # is found in the command, or in a script behind it
    unless: str = "(?!)"  # is not
    only_for_tests: bool = False
    only_to_go_on: bool = False  # in a run that must go on after a failure
    probes: tuple[str, ...] = ()  # the places to which files of `probes/` are copied
    files: dict[str, str] = {}  # texts to write, by their places
    env: dict[str, str] = {}  # `<old>` stands for the value that a variable had
    paths: dict[str, str] = {}  # the place that goes first in each of these search paths
    rewrites: dict[str, str] = {}  # patterns in the command, each with its replacement
    commands: tuple[str, ...] = ()  # the first words of the calls that the wrapper changes
    wrapper: dict[str, str] = {}  # its rule, as `wrapping.wrap` takes it
    adjustments: tuple["Adjustment", ...] = ()  # further ones that go with it, each with its own conditions


class Tasks(_Table, frozen=True):
    """A table of named commands in a manifest."""

    starter: str  # the words that run one, before its name
    file: str
    key: tuple[str, ...]

    def commands(self, here: Survey, file: str) -> dict[str, str]:
        """Give the command that runs each task, as a `ScriptLister` does."""
        return {name: f"{self.starter} {name}" for name in here.table(file, *self.key)}


class Phrases(NamedTuple):
    """What the tools print, by its meaning. Each pattern joins the lists of that name in all ecosystems."""

    nothing_to_check: Phrase  # a tool fails for want of tests, sources or a manifest
    library_frame: Phrase  # the start of a line of a stack trace that is not in the project
    cause: Phrase  # the cause of a failure, where the message that a runner reports is not
    # These are found in the cause of a failed test. The first that is found decides; with none, it is an assertion.
    assertion: Phrase
    unloaded: Phrase  # a module or a name is lacking
    error: Phrase  # something else was raised


class Ecosystem(_Table, frozen=True, eq=False):
    """What Ralph knows of the tools of one language."""

    packages: Packages | None = None
    toolchains: tuple[Table, ...] = ()  # each with the fields of `Toolchain`
    findings: tuple[str, ...] = ()  # the layouts in which its linters print one, as `runners/linters.py` reads them
    tasks: tuple[Tasks, ...] = ()
    adjustments: tuple[Adjustment, ...] = ()
    phrases: dict[str, list[str]] = {}  # by a field of `Phrases`
