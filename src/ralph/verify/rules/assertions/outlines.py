"""The outlines of the test code in changed files."""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ralph import ecosystems
from ralph.ecosystems.syntax import lines
from ralph.ecosystems.syntax.outline import Body, Statement, walk
from ralph.ecosystems.syntax.words import Words, without_text
from ralph.system.repo.diff import File
from ralph.verify.rules import paths

# Conditions on the version of a language or a library, in which `old` or `two` says that an old one is meant
_VERSION_GUARD = re.compile(
    r"(?P<negated>! \( )?(?:[\w. ]*(?i:version)[\w.:\[\] ]* (?:(?P<old><)|>)=? [^&|]*"
    r"|(?:\w+ \. )?PY_?(?:(?P<two>2)|3)\w*)"
)


def holds_tests(file: File) -> bool:
    """Tell whether a file is test code, or source that may have tests inside."""
    may_be_inline = ecosystems.of(file.path).has_inline_tests and "test" in file.text
    return paths.is_test(file.path) or (may_be_inline and not paths.is_fixture(file.path))


@functools.lru_cache(maxsize=256)  # the rules and the cross-check both ask
def parse(file: File) -> Body | None:
    """Outline a file. None for a language without a reader, or a text that its reader cannot follow."""
    try:
        statements = ecosystems.of(file.path).outline(file.path, file.text) if file.is_text else None
    except RecursionError:
        return None
    return statements and _test_code(file, statements)


def by_lines(file: File) -> Body:
    """Outline a file by the line rule."""
    return _test_code(file, lines.outline(file.text))


def _test_code(file: File, statements: Body) -> Body:
    return statements if paths.is_test(file.path) else tuple(_inline_tests(statements))


def on_newest_version(old: Body, new: Body) -> Body:
    """Settle each condition on a version that the new outline no longer has: only the newer branch is left."""
    had, kept = ({each.words for each in walk(side) if each.kind == "guard"} for side in (old, new))
    if had <= kept or any(_is_for_newer(words) is not None for words in kept - had):  # none was only taken off
        return old

    def settled(statements: Body) -> Iterator[Statement]:
        for each in statements:
            is_newer = _is_for_newer(each.words) if each.kind == "guard" and each.words not in kept else None
            if is_newer is None:
                yield replace(each, body=tuple(settled(each.body))) if each.body else each
            elif is_newer:
                yield from settled(each.body)

    return tuple(settled(old))


def _is_for_newer(condition: Words) -> bool | None:
    """Tell whether a condition holds on new versions or on old ones. None if it is about something else."""
    match = _VERSION_GUARD.fullmatch(without_text(condition).removesuffix(" )" if condition[:1] == ("!",) else ""))
    if not match or {"and", "or"}.intersection(condition):
        return None
    return bool(match["old"] or match["two"]) == bool(match["negated"])


def _inline_tests(statements: Iterable[Statement]) -> Iterator[Statement]:
    """Leave out the code under test, whose own assertions are free to change."""
    for statement in statements:
        has_tests = statement.kind == "suite" and any(part.kind in ("test", "assert") for part in statement.body)
        if statement.kind == "test" or has_tests:
            yield statement
        elif statement.kind == "suite":
            skips = (part for part in statement.body if part.kind in ("skip", "guard"))
            yield replace(statement, body=(*skips, *_inline_tests(statement.body)))
