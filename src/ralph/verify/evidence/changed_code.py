"""The lines of source that a change wrote, and the mutants of them."""

import difflib
import itertools
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from ralph import ecosystems
from ralph.ecosystems.syntax.mutation import Mutant
from ralph.verify.compare import old_code
from ralph.verify.compare.tree_diff import TreeDiff
from ralph.verify.rules import added, paths

_MOST_FILES = 30
_BESIDE_THE_PRODUCT = re.compile(r"(?:docs?|examples?|bench(?:es|marks?)?)/")


class Fault(NamedTuple):
    """A mutant of one file."""

    path: str
    mutant: Mutant

    def __str__(self) -> str:
        return f"{self.path}:{self.mutant.line}: {self.mutant.description}"

    def tree(self, diff: TreeDiff) -> str:
        """Make the changed tree with this fault in it."""
        entry = next(change.new for change in diff.changes if change.path == self.path and change.new)
        blob = diff.checkout.store(self.path, self.mutant.text.encode()).blob
        return diff.checkout.overlay(diff.tree, {self.path: replace(entry, blob=blob)})


def files(diff: TreeDiff) -> list[str]:
    """List the source files in which the change wrote code. Tests, types, docs, examples and the like do not count."""
    return [path for path in diff.paths if _is_own_source(diff, path) and _has_new_code(diff, path)]


def faults(diff: TreeDiff, sources: list[str], most: int) -> list[Fault]:
    """Make mutants of the new lines, from each file in turn. Files that the change's tests name come first."""
    tests = "\n".join(map(diff.text, old_code.written(diff)))
    ordered = sorted(sources, key=lambda path: PurePosixPath(path).stem not in tests)[:_MOST_FILES]
    by_file = [list(itertools.islice(_faults_in(diff, path), most)) for path in ordered]
    in_turn = itertools.chain.from_iterable(itertools.zip_longest(*by_file))
    return [fault for fault in in_turn if fault][:most]


def _is_own_source(diff: TreeDiff, path: str) -> bool:
    if not paths.is_source(path) or paths.is_test_side(path) or _BESIDE_THE_PRODUCT.match(path):
        return False
    return not (paths.is_runner_config(path) or paths.is_vendored(path) or added.is_generated(diff.text(path)))


def _has_new_code(diff: TreeDiff, path: str) -> bool:
    language = ecosystems.of(path)
    if not diff.text(path) or not old_code.changes_code(diff, path):
        return False
    return language.behaviour(path, diff.text(path)) != language.behaviour(path, diff.old_text(path))


def _faults_in(diff: TreeDiff, path: str) -> Iterator[Fault]:
    """A mutant differs from the file's very bytes in one place, or a test could fail for another cause."""
    try:
        text = (diff.checkout.git.read(diff.tree, path) or b"").decode()
    except UnicodeDecodeError:
        return
    for mutant in ecosystems.mutants(path, text, _new_lines(diff, path)):
        yield Fault(path, mutant)


def _new_lines(diff: TreeDiff, path: str) -> set[int]:
    old, new = diff.old_text(path).split("\n"), diff.text(path).split("\n")
    steps = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return {index + 1 for step, _, _, start, end in steps if step != "equal" for index in range(start, end)}
