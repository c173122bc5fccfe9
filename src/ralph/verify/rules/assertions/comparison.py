"""Whether every assertion that the tests made is still made, wherever it has moved."""

import gc
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from itertools import chain
from statistics import mode

from ralph.ecosystems.syntax.outline import Body, Statement, walk
from ralph.ecosystems.syntax.words import Words, callees
from ralph.system.repo.diff import Edit, File
from ralph.text import one_line, plural
from ralph.verify.rules import paths
from ralph.verify.rules.assertions import outlines, quotes
from ralph.verify.rules.assertions.matching import Matcher
from ralph.verify.rules.assertions.sides import LineRange, Side
from ralph.verify.rules.assertions.tracing import HELPER, Assertion, Disablers, TooInvolved, TracedFiles, TracedTest
from ralph.verify.rules.renaming import Renames
from ralph.verify.rules.weakening import TEST_REMOVED, Weakening

_DEFINITIONS = ("test", "helper", "import", "bind", "lazy")
_EFFECTS = {"skip": "is now skipped or disarmed", "stub": "now checks a stand-in", "own": "now checks a stand-in"}


class Pairing:
    """The tests before and after a change, with the new assertion that stands for each old one."""

    def __init__(self, edits: list[Edit]) -> None:
        self._edits = edits
        self._tests = [edit for edit in edits if any(map(outlines.holds_tests, edit))]
        try:
            self._old, self._new = _traced(self._tests, outlines.parse)
        except (TooInvolved, RecursionError):
            self._old, self._new = _traced(self._tests, outlines.by_lines)
        matcher = Matcher(self._old, self._new)
        if matcher.unmatched:
            matcher.match_rewritten(self._renames)

    @cached_property
    def _renames(self) -> Renames:
        return Renames(self._edits, self._tests)

    def weakenings(self) -> Iterator[Weakening]:
        """Find the tests that check less than they did."""
        for _, place in self._new_disablers(self._old.focus, self._new.focus):
            what = f"{quotes.quote(place)} can keep tests from running or failing"
            yield Weakening(place.side.path, what, rule="tests-focused", line=place.lines.start)
        moved = {old.case.place.side for old in self._old.assertions if old.match}
        for case in self._old.cases.values():
            side = case.place.side
            if side.other or side in moved:
                yield from self._losses(case)
            elif any(self._losses(case)):
                yield Weakening(side.path, "the file was deleted, and its tests with it", rule=TEST_REMOVED)

    def renamed(self) -> dict[tuple[str, str], tuple[str, str]]:
        """Give the path and name of each test that is still there under another, by its old ones."""
        found = {}
        for (path, _), case in self._old.cases.items():
            if case.rank != HELPER and not any(self._losses(case)):
                found[path, case.name] = mode((new.place.side.path, new.name) for new in self._successors(case))
        return {old: new for old, new in found.items() if old != new}

    def _successors(self, case: TracedTest) -> list[TracedTest]:
        """List the new tests that stand for an old one. One without assertions is known by its name or its body."""
        if case.assertions:
            return [old.match.case for old in case.assertions if old.match]
        alike = (new for new in self._new.cases.values() if new.name == case.name or new.body == case.body)
        for new in chain([case.twin], alike):
            if new and new.rank >= case.rank:
                return [new]
        return []

    def _losses(self, case: TracedTest) -> Iterator[Weakening]:
        if case.rank == HELPER and not case.assertions:
            return
        path = case.place.side.path
        twin = case.twin
        successors = self._successors(case)
        name = f"`{one_line(case.name.lstrip('.'), 80)}`" if case.name else "the file"
        if case.rank != HELPER and not successors and (not twin or twin.rank < case.rank):
            yield Weakening(path, f"the test {name} is gone, or the runner no longer finds it", case.name, TEST_REMOVED)
            return
        stops = [] if case.assertions else list(self._new_disablers(case.disablers, successors[0].disablers))
        # A table or a helper makes many cases of one statement.
        lost: dict[LineRange, dict[object, Assertion]] = defaultdict(dict)
        for old in case.assertions:
            new = old.match
            if not new:
                lost[old.place].setdefault((old.row, old.origins), old)
            elif new.disablers:
                # A helper is no stand-in if it only moved, or was newly extracted.
                helpers = (callees(new.claim) - callees(old.claim)).union(self._old.helpers)
                harmless = [key for key in new.disablers if key[0] == "own" and key[1] in helpers]
                stops += self._new_disablers([*old.disablers, *harmless], new.disablers)
        line = twin.place.lines.start if twin and twin.place.side.path == path else 0
        for first, *more in map(dict.values, lost.values()):
            others = f" (and {plural(len(more), 'more case')})" if more else ""
            what = f"{name} no longer checks {quotes.lost(first)}{others}"
            yield Weakening(path, what, case.name, "assertion-changed", line, quotes.cause(first))
        for effect, place in stops:
            quote = quotes.quote(place)
            yield Weakening(path, f"{name} {effect}: {quote}", case.name, "test-skipped", line, f"{quote} at {place}")

    def _new_disablers(self, before: Collection[Words], after: Disablers) -> Iterator[tuple[str, LineRange]]:
        for key, place in after.items():
            if key not in before and self._renames.in_words(key) not in map(self._renames.in_words, before):
                yield _EFFECTS.get(key[0], "can now end before its assertions"), place


def compare(edits: list[Edit]) -> Pairing:
    """Read the tests on both sides of a change, and match their assertions."""
    gc.disable()  # the cycle collector would search the many small objects of a reading over and over
    try:
        return Pairing(edits)
    finally:
        gc.collect(1)  # once, and not once for each generation
        gc.enable()


def only_adds(edits: list[Edit]) -> bool:
    """Tell whether the old tests are still what they were, with nothing new beside them that could sway them."""
    for old, new in edits:
        if paths.is_runner_config(old.path) or paths.is_runner_config(new.path) or (old and paths.is_fixture(old.path)):
            return False
        if paths.is_test(old.path) or paths.is_test(new.path):
            if not (new and old.path == new.path and paths.is_test_module(old.path)):
                return False
            before, after = outlines.parse(old), outlines.parse(new)
            if before is None or after is None or not _extends(before, after):
                return False
    return True


def _traced(edits: list[Edit], parse: Callable[[File], Body | None]) -> Iterator[TracedFiles]:
    """Follow the old tests and the new. If one side of a file has to be read line by line, so has the other."""
    old_sides, new_sides = [], []
    for old, new in edits:
        before, after = (parse(file) if outlines.holds_tests(file) else () for file in (old, new))
        if before is None or after is None:
            before, after = outlines.by_lines(old), outlines.by_lines(new)
        old_sides.append(Side(old, new, outlines.on_newest_version(before, after)))
        if new:
            new_sides.append(Side(new, old, after))
    return map(TracedFiles, (old_sides, new_sides))


def _extends(old: Body, new: Body) -> bool:
    """Tell whether `new` has all of `old`, and besides that only definitions under names that `old` does not use."""
    used = {word for each in walk(old) for word in (each.name, *each.names, *each.words) if word}
    left = list(_by_suite(old))
    added = []
    suites = {(), *(title[:depth] for title, _ in left for depth in range(len(title) + 1))}
    for title, statement in _by_suite(new):
        if (title, statement) in left:
            left.remove((title, statement))
        elif title not in suites or (statement.kind in _DEFINITIONS and used.isdisjoint(statement.defined)):
            added.append(statement)
        else:
            return False
    return not left and not any(each.kind in ("stub", "focus") for each in walk(added))


def _by_suite(statements: Body, title: Words = ()) -> Iterator[tuple[Words, Statement]]:
    for statement in statements:
        if statement.kind == "suite":
            yield from _by_suite(statement.body, (*title, statement.name))
        else:
            yield title, statement
