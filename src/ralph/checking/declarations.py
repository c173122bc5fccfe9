"""The changes to tests that were declared outside a run: by an agent in its own session, or with a commit."""

from collections.abc import Iterable

from msgspec import Struct

from ralph.config import Config
from ralph.journal.events import Finding, Key
from ralph.system import files
from ralph.system.repo.git import Git
from ralph.verify import ledger
from ralph.verify.compare.tree_diff import TreeDiff

_MOST_KEPT = 200


class Declaration(Struct, frozen=True):
    base: str
    tree: str
    keys: list[Key]


def record(diff: TreeDiff, findings: Iterable[Finding]) -> None:
    """Note that these findings in a diff are meant."""
    if keys := [finding.key for finding in findings]:
        file = _file(diff.checkout.git)
        with files.locked(file.path.with_suffix(".lock")):
            file.put([*(file.get() or []), Declaration(diff.base, diff.tree, keys)][-_MOST_KEPT:])


def waived(diff: TreeDiff, findings: Iterable[Finding], config: Config) -> set[Key]:
    """Give the `place` of each of some findings that was declared, and whose check was not weakened further since."""
    git = diff.checkout.git
    wanted = {ledger.place(finding.key)[2] for finding in findings}
    relevant = (each for each in _file(git).get() or [] if any(ledger.place(key)[2] in wanted for key in each.keys))
    grants = [
        (TreeDiff(diff.checkout, each.base, each.tree), each.keys)
        for each in relevant
        if git.resolve(f"{each.base}^{{tree}}") and git.resolve(f"{each.tree}^{{tree}}")
    ]
    return ledger.granted(grants, diff, config)


def _file(git: Git) -> files.StateFile[list[Declaration]]:
    return files.StateFile(git.common / "ralph" / "declarations", list[Declaration])
