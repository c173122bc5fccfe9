"""A change as it is put before the verifier. It is frozen, so it can be verified while its agent does other work."""

from collections.abc import Mapping

from msgspec import Struct

from ralph.journal.events import Finding, Key
from ralph.workspace.local_files import Files


class Change(Struct, frozen=True):
    base: str  # the tree that it builds on, which says what the gates are
    tree: str
    task: str = ""  # empty for work that is no task
    command: str = ""  # the task's own check
    declared: bool = False  # the agent says that the task needs tests or checks to change
    wants_proof: bool = True  # its new tests are tried on the old code and on mutants, which takes further runs
    extra: Files = {}  # the files that the agent's folder has and the tree lacks
    needed: Files = {}  # such files that are laid over the tree, though they are no part of it
    owed: Mapping[str, str] = {}  # the checks that landed tasks have left, each with its task
    milestone: str = ""  # an earlier state of the same work, whose tests it must keep too
    failed: tuple[Finding, ...] = ()  # what refused another state of the work last time
    is_repeat: bool = False  # that state was this very tree, so a test that failed alone now gets the others
    allowed: frozenset[Key] = frozenset()  # for changes that are put together: what was waived in each
    ended: frozenset[str] = frozenset()  # and the tests that each took away or renamed
