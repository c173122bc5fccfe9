"""The tests that a change wrote, to be laid over the code as it was."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from ralph import ecosystems
from ralph.ecosystems.results import Case
from ralph.ecosystems.runners.table import holders
from ralph.system.repo.checkout import Entry
from ralph.system.repo.trees import Entries
from ralph.verify.compare.tree_diff import TreeDiff
from ralph.verify.rules import paths

_BUILD_FILES = ("CMakeLists.txt", "meson.build")
_BEFORE_A_NAME = re.compile(r"(?:def|fn|func|fun|function|void) |['\"`]")
_BLOCK = re.compile(r"([ \t]*).*(?:\n(?:\1[ \t){].*|[ \t\r]*$))*", re.MULTILINE)
_WORD = re.compile(r"\w+")
_CONSTANT = r"[^A-Za-z_\n]*(?:[Tt]rue|\d)[^A-Za-z_\n]*$"
_ASSERTION = re.compile(
    rf"(?:[Aa]ssert[\w.]*+|(?<![A-Z])(?:ASSERT|EXPECT|CHECK|REQUIRE)\w*+|\brefute\w*+)(?!{_CONSTANT})"
    r"|expect(?!\((?:true|\d+)\))"
    r"|raises|[tT]hrow|\.[Ss]hould|\bshould[A-Z]\w* |\.(?:must|wont)_|\bt\.(?:Error|Fatal|Fail)|require\.|\.fail\("
    r"|panic!|should_panic|// Output:|\b[vV]erify\(|\bint main\(",
    re.MULTILINE,
)


def written(diff: TreeDiff) -> tuple[str, ...]:
    """List the files in which the change wrote tests: test files, and source files that hold their own."""
    return tuple(
        each.path for each in diff.changes if each.new and (paths.is_test(each.path) or _has_new_tests(diff, each.path))
    )


def with_new_tests(diff: TreeDiff) -> Entries:
    """Give the files that put the change's tests into its base, with what they need to be run."""
    added_tests = [each.path for each in diff.changes if not each.old and paths.is_test(each.path)]
    entries: dict[str, Entry | None] = {}
    for change in diff.changes:
        path = change.path
        is_first_setting = not change.old and paths.is_runner_config(path)
        if paths.is_test_side(path) or is_first_setting or _registers(diff, path, added_tests):
            entries[path] = change.new
        elif change.old and _has_new_tests(diff, path):
            code, _ = _split(path, diff.old_text(path))
            _, tests = _split(path, diff.text(path))
            entries[path] = diff.checkout.store(path, f"{code}\n{tests}".encode())
    return entries


def changes_code(diff: TreeDiff, path: str) -> bool:
    """Say whether a change to a source file goes beyond the tests in it."""
    if not ecosystems.of(path).has_inline_tests:
        return True
    return _split(path, diff.text(path))[0] != _split(path, diff.old_text(path))[0]


def is_new_module(diff: TreeDiff, path: str, case: Case) -> bool:
    """Say whether a test stands in a new source file, so that the old code has nothing to run it against."""
    return not paths.is_test(path) and not diff.old_text(path) and case.function in diff.text(path)


def asserts(source: str, case: Case | None = None) -> bool:
    """Say whether a test asserts anything. If its name opens no block in the source, the whole text counts."""
    if case and (block := _source_of(case, source)):
        source = block.replace(case.function, "")
    return bool(_ASSERTION.search(source))


def altered(diff: TreeDiff, cases: Iterable[Case]) -> Iterator[Case]:
    """Pick the tests whose own lines the change has altered."""
    files = written(diff)
    for case in cases:
        own = holders(case, files)
        if any(_source_of(case, diff.text(path)) != _source_of(case, diff.old_text(path)) for path in own):
            yield case


def _source_of(case: Case, text: str) -> str:
    """Cut a test out of a file by its indentation. The result is empty if its name opens no block."""
    name = case.function
    for place in _name_places(text).get(_first_word(name), ()):
        if text.startswith(name, place) and not _WORD.match(text, place + len(name)):
            break
    else:
        return ""
    start = text.rfind("\n", 0, place) + 1
    above = text.rfind("\n", 0, max(start - 1, 0)) + 1
    block = _BLOCK.match(text, start)
    assert block, "any line is a block"
    return text[above if "should_panic" in text[above:start] else start : block.end()].rstrip()


@functools.lru_cache(maxsize=4)
def _name_places(text: str) -> dict[str, list[int]]:
    """Find the places at which a test's name may start, by its first word. A file can have thousands of tests."""
    places = defaultdict(list)
    for opener in _BEFORE_A_NAME.finditer(text):
        places[_first_word(text, opener.end())].append(opener.end())
    return places


def _first_word(text: str, start: int = 0) -> str:
    word = _WORD.match(text, start)
    return word[0] if word else ""


def _registers(diff: TreeDiff, path: str, tests: list[str]) -> bool:
    """Say whether a build file now names one of some test files, which would not be built without that."""
    if not (paths.is_makefile(path) or PurePosixPath(path).name in _BUILD_FILES):
        return False
    return any(PurePosixPath(test).stem in diff.added(path) for test in tests)


def _has_new_tests(diff: TreeDiff, path: str) -> bool:
    if not ecosystems.of(path).has_inline_tests or paths.is_test_side(path):
        return False
    _, tests = _split(path, diff.text(path))
    return bool(tests) and tests != _split(path, diff.old_text(path))[1]


def _split(path: str, text: str) -> tuple[str, str]:
    """Part a source file into its code and its top-level test items, each item with the attributes before it."""
    language = ecosystems.of(path)
    tree = language.parse(path, text)
    if not tree:
        return text, ""
    code: list[bytes] = []
    tests: list[bytes] = []
    start = 0
    for node in tree.root.named_children:
        if node.type != "attribute_item" and not node.type.endswith("comment"):
            side = tests if language.is_test_code(node) else code
            side.append(tree.data[start : node.end_byte])
            start = node.end_byte
    return b"".join(code).decode(errors="replace"), b"".join(tests).decode(errors="replace")
