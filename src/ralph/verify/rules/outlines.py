"""Test code in any language, reduced to the steps that decide what it checks."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ralph.system.repo.diff import File
from ralph.verify import languages
from ralph.verify.rules import paths
from ralph.verify.syntax import lexer
from ralph.verify.syntax.outline import Statement

_ASSERTION = re.compile(r"(?i)\b(?:assert|expect|should|require_|refute|verify\b)")
_SKIP = re.compile(
    r"@(?:Disabled|Ignore)\b|\[(?:Ignore|Fact\(Skip)|\b(?:skip|xit|pending|markTestSkipped|GTEST_SKIP)\b"
)


def parse(file: File) -> list[Statement] | None:
    """None for a language without a reader, or a text that its reader cannot follow."""
    if file.text is None:
        return None
    try:
        steps = languages.of(file.path).outline(file.path, file.text)
    except (SyntaxError, ValueError, RecursionError):
        return None
    return steps if steps is None or paths.is_test(file.path) else list(_inline_tests(steps))


def by_lines(file: File) -> list[Statement]:
    """The outline of last resort: each line that looks like an assertion or a skip."""
    steps = []
    for number, line in enumerate(lexer.without(file.text or "", "", "comment").split("\n"), 1):
        words = tuple(token.text for token in lexer.tokens(line, ""))
        if _SKIP.search(lexer.without(line, "", "string")):
            steps.append(Statement("focus", number, words))
        elif _ASSERTION.search(line) and not re.match(r"\s*(?:import|using|from|#include)\b", line):
            steps.append(Statement("assert", number, words))
    return steps


def _inline_tests(steps: Iterable[Statement]) -> Iterator[Statement]:
    """Leave out the code under test, whose own assertions are free to change."""
    for step in steps:
        if step.kind == "test" or (step.kind == "suite" and any(part.kind in ("test", "assert") for part in step.body)):
            yield step
        elif step.kind == "suite":
            skips = (part for part in step.body if part.kind == "skip")
            yield replace(step, body=(*skips, *_inline_tests(step.body)))
