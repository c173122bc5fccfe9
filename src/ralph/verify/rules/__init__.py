"""The rules that read a change without running anything."""

from collections.abc import Collection, Iterator

from ralph.config import Config
from ralph.journal.events import Finding
from ralph.system.repo import diff
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.diff import Edit, renames
from ralph.text import printable
from ralph.verify.rules import (
    added,
    builds,
    commands,
    fixtures,
    hidden,
    own,
    parsing,
    paths,
    renaming,
    secrets,
    settings,
    weakening,
)
from ralph.verify.rules.assertions import comparison
from ralph.verify.rules.surroundings import Surroundings

__all__ = ["check", "followed", "hidden", "only_adds", "paths", "renamed_tests", "renames"]


def check(checkout: Checkout, base: str, tree: str, config: Config, *, named: Collection[str]) -> list[Finding]:
    """Find what is wrong with the change from `base`, the last verified tree. `named` has the built-in gates used."""
    edits = diff.edits(checkout, base, tree)
    return [
        *secrets.check(checkout, edits, config.rules),
        *_protected(checkout, edits, config),
        *parsing.check(edits),
        *added.check(checkout, edits, config.rules, named),
        *weakening.findings(_weakenings(edits, Surroundings(checkout, base, tree, config))),
    ]


def renamed_tests(checkout: Checkout, base: str, tree: str) -> dict[tuple[str, str], tuple[str, str]]:
    """Give the path and name of each test that is still there under another, by its old ones."""
    return comparison.compare(diff.edits(checkout, base, tree)).renamed()


def followed(checkout: Checkout, base: str, tree: str) -> dict[str, str]:
    """Give the old text of each test file that follows a rename or a move, with only that applied, by its new path."""
    edits = diff.edits(checkout, base, tree)
    tests = [edit for edit in edits if paths.is_test(edit.path)]
    found = renaming.find((edit for edit in edits if not paths.is_test_module(edit.path)), tests)
    texts = {}
    for edit in tests:
        if edit.old and edit.new and (text := found.followed(edit.old, edit.new)) != edit.old.text:
            texts[edit.path] = text
    return texts


def only_adds(checkout: Checkout, base: str, tree: str) -> bool:
    """Tell whether the old tests ran as they were when the tests of `tree` ran."""
    return comparison.only_adds(diff.edits(checkout, base, tree))


def _weakenings(edits: list[Edit], surroundings: Surroundings) -> Iterator[weakening.Weakening]:
    """Find what checks less than it did. Vendored code is left out: its tests and settings check another project."""
    edits = [edit for edit in edits if not all(paths.is_vendored(file.path) for file in edit.sides)]
    yield from comparison.compare(edits).weakenings()
    yield from fixtures.weakenings(edits)
    yield from builds.weakenings(edits, surroundings)
    yield from own.weakenings(edits)
    yield from commands.weakenings(edits, surroundings.old, surroundings.new, surroundings.how_run)
    yield from settings.weakenings(edits, surroundings.is_in_use, surroundings.tests)
    yield from surroundings.impostors(edits)
    yield from surroundings.reviewer_skills(edits)


def _protected(checkout: Checkout, edits: list[Edit], config: Config) -> Iterator[Finding]:
    is_protected = paths.matcher(checkout, config.rules.protected)
    for path in dict.fromkeys(file.path for edit in edits for file in edit.sides if is_protected(file.path)):
        cure = "Undo that; it is in `[rules] protected`. If the task needs it, answer <Blocked>why</Blocked>."
        shown = printable(path)
        yield Finding("protected", f"{shown} is protected, and was changed.", cure, file=shown, rule="protected")
