"""What running gates needs of a place, be it a clean room or the agent's own folder."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from ralph.gates.definitions import Definitions
from ralph.system.repo.checkout import Checkout, FileChange
from ralph.workspace.local_files import Files


class Subject(Struct, frozen=True):
    """What is to be tested."""

    checkout: Checkout  # where the work was done
    tree: str
    defined: Definitions
    dependencies_of: str = ""  # the tree whose dependencies it gets, if not its own
    extra: Files = {}  # laid over the tree
    task: str = ""
    fresh: bool = False  # nothing that an earlier tree left may be there


class Traces(Struct, frozen=True):
    """What a gate did to the files."""

    rewrites: list[FileChange]  # of the tree's files; they have been put back
    left_files: bool  # it made others, which a later gate may need


class Site(Protocol):
    """A folder that holds a subject."""

    folder: Path  # the project's
    env: Mapping[str, str]  # to lay over the environment of what runs there

    def tidy(self) -> Traces:
        """Put back the tree's files after a gate, and say what it did."""

    def reset(self) -> None:
        """Take away what gates have left too, as far as the place allows."""


class Place(Protocol):
    is_clean: bool

    def visit(self, subject: Subject) -> AbstractContextManager[Site]:
        """Hold a folder that is ready for the gates. Raises `SetupFailed`."""

    def fingerprint(self, subject: Subject) -> object:
        """Describe all that the place adds to a tree. None if that is not known, and no result may outlast the run."""
