"""A doctest lies in the file that it tests, so the cross-check cannot run it as it was. Its text is compared."""

import re
from collections.abc import Iterable, Iterator

from ralph.ecosystems.results import Case
from ralph.ecosystems.runners.table import holders
from ralph.text import one_line
from ralph.verify.compare.tree_diff import TreeDiff
from ralph.verify.rules import paths

_SUFFIXES = (".py", ".md", ".rst", ".txt")
_EXAMPLE = re.compile(r""">>> .*(?:\n(?![ \t\r]*(?:>>>|"{3}|'{3}|`{3}|$)).*)*""", re.MULTILINE)


def altered(diff: TreeDiff, passed: Iterable[Case]) -> Iterator[tuple[str, str]]:
    """Find each example that is gone, with its file. Only files that a gate ran count: the others are documentation."""
    ran = {case.file for case in passed if case.file.endswith(_SUFFIXES)}
    files = [Case(diff.moved(file)) for file in ran if not paths.is_test(file)]
    run = sorted({path for file in files for path in holders(file, diff.paths)})
    if not run:
        return
    kept = {_bare(example) for path in diff.paths for example in _EXAMPLE.findall(diff.text(path))}
    for path in run:
        for example in _EXAMPLE.findall(diff.old_text(path)):
            if _bare(example) not in kept:
                yield path, one_line(example, 120)


def _bare(example: str) -> str:
    """Without what a formatter changes."""
    return re.sub(r"""[\s'"]""", "", example)
