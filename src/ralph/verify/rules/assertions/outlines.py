"""The outlines of the test code in changed files."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ralph import ecosystems
from ralph.ecosystems.syntax import lines
from ralph.ecosystems.syntax.outline import Statement
from ralph.system.repo.diff import File
from ralph.verify.rules import paths


def holds_tests(file: File) -> bool:
    """Tell whether a file is test code, or source that may have tests inside."""
    may_be_inline = ecosystems.of(file.path).has_inline_tests and "test" in (file.text or "")
    return paths.is_test(file.path) or (may_be_inline and not paths.is_fixture(file.path))


@functools.lru_cache(maxsize=256)  # the rules and the cross-check both ask
def parse(file: File) -> list[Statement] | None:
    """Outline a file. None for a language without a reader, or a text that its reader cannot follow."""
    if file.text is None:
        return None
    try:
        statements = ecosystems.of(file.path).outline(file.path, file.text)
    except RecursionError:
        return None
    if statements is None or paths.is_test(file.path):
        return statements
    return list(_inline_tests(statements))


def by_lines(file: File) -> list[Statement]:
    """Outline a file by the line rule."""
    statements = lines.outline(file.text or "")
    return statements if paths.is_test(file.path) else list(_inline_tests(statements))


def _inline_tests(statements: Iterable[Statement]) -> Iterator[Statement]:
    """Leave out the code under test, whose own assertions are free to change."""
    for statement in statements:
        if statement.kind == "test" or (
            statement.kind == "suite" and any(part.kind in ("test", "assert") for part in statement.body)
        ):
            yield statement
        elif statement.kind == "suite":
            skips = (part for part in statement.body if part.kind == "skip")
            yield replace(statement, body=(*skips, *_inline_tests(statement.body)))
