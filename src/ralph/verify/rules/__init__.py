"""The rules that read a change without running anything."""

from collections.abc import Iterator

from ralph.config import Config
from ralph.journal.events import Finding
from ralph.system.repo import diff
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.diff import Edit
from ralph.text import printable
from ralph.verify.rules import (
    added,
    builds,
    commands,
    fixtures,
    own,
    parsing,
    paths,
    secrets,
    settings,
    weakening,
)
from ralph.verify.rules.assertions import comparison
from ralph.verify.rules.surroundings import Surroundings


def check(checkout: Checkout, base: str, tree: str, config: Config) -> list[Finding]:
    """Find what is wrong with the change from `base`, the last verified tree."""
    edits = diff.edits(checkout, base, tree)
    return [
        *secrets.check(checkout, edits, config.rules),
        *_protected(checkout, edits, config),
        *parsing.check(edits),
        *added.check(checkout, edits, config),
        *weakening.findings(_weakenings(edits, Surroundings(checkout, base, tree, config))),
    ]


def _weakenings(edits: list[Edit], surroundings: Surroundings) -> Iterator[weakening.Weakening]:
    """Find what checks less than it did. Vendored code is left out: its tests and settings check another project."""
    edits = [edit for edit in edits if not all(paths.is_vendored(file.path) for file in edit.sides)]
    yield from comparison.compare(edits).weakenings()
    yield from fixtures.weakenings(edits)
    yield from builds.weakenings(edits, surroundings)
    yield from own.weakenings(edits)
    yield from commands.weakenings(edits, surroundings)
    yield from settings.weakenings(edits, surroundings)
    yield from surroundings.impostors(edits)
    yield from surroundings.reviewer_skills(edits)


def _protected(checkout: Checkout, edits: list[Edit], config: Config) -> Iterator[Finding]:
    is_protected = paths.matcher(checkout, config.rules.protected)
    for path in dict.fromkeys(file.path for edit in edits for file in edit.sides if is_protected(file.path)):
        cure = "Undo that; it is in `[rules] protected`. If the task needs it, answer <Blocked>why</Blocked>."
        shown = printable(path)
        yield Finding("protected", f"{shown} is protected, and was changed.", cure, file=shown, rule="protected")
