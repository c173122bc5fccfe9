"""Whether every assertion that the tests made is still made, wherever it has moved."""

import contextlib
import gc
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from ralph.ecosystems.syntax.outline import Body, Statement, walk
from ralph.ecosystems.syntax.words import Words, callees
from ralph.system.repo.diff import Edit, File
from ralph.text import one_line, plural
from ralph.verify.rules import paths, renaming
from ralph.verify.rules.assertions import outlines, tracing
from ralph.verify.rules.assertions.matching import Matcher, Successor
from ralph.verify.rules.assertions.quotes import Quotes
from ralph.verify.rules.assertions.tracing import Assertion, Disablers, Rank, TooInvolved, TracedFiles, TracedTest
from ralph.verify.rules.assertions.values import LineRange
from ralph.verify.rules.weakening import TEST_REMOVED, Weakening

_EFFECTS = {"skip": "is now skipped or disarmed", "stub": "now checks a stand-in", "own": "now checks a stand-in"}


@dataclass(frozen=True)
class Pairing:
    """The tests before and after a change, with the new assertion that stands for each old one."""

    old: TracedFiles
    new: TracedFiles
    new_paths: dict[str, str | None]  # by old path; None for a deleted file
    twins: dict[TracedTest, TracedTest | None]  # for each old case, the new one of the same title
    matches: dict[Assertion, Successor]
    renames: renaming.Renames
    quotes: Quotes

    def weakenings(self) -> Iterator[Weakening]:
        for _, place in self._new_disablers(self.old.focus, self.new.focus):
            what = f"`{self.quotes.new(place)}` can keep tests from running or failing"
            yield Weakening(place.path, what, rule="tests-focused", line=place.line)
        moved_from = {old.place.path for case in self.twins for old in case.assertions if old in self.matches}
        for case in self.twins:
            path, losses = case.place.path, list(self._losses(case))
            if losses and self.new_paths[path] is None and path not in moved_from:
                yield Weakening(path, "the file was deleted, and its tests with it", rule=TEST_REMOVED)
            else:
                yield from losses

    def renamed(self) -> dict[tuple[str, str], tuple[str, str]]:
        """Give the path and name of each test that is still there under another, by its old ones."""
        found = {}
        for case in self.twins:
            if case.rank != Rank.HELPER and not any(self._losses(case)):
                successors = Counter((new.place.path, new.name) for new in self._successors(case))
                found[case.place.path, case.name] = successors.most_common(1)[0][0]
        return {old: new for old, new in found.items() if old != new}

    def _successors(self, case: TracedTest) -> list[TracedTest]:
        """A test without assertions still checks that its code runs. It is known by its name or by its body."""
        if case.assertions:
            return [self.matches[old].case for old in case.assertions if old in self.matches]
        twin = self.twins[case]
        if twin and twin.rank >= case.rank:
            return [twin]
        alike = (new for new in self.new.cases.values() if new.name == case.name or new.body == case.body)
        return [new for new in alike if new.rank >= case.rank][:1]

    def _losses(self, case: TracedTest) -> Iterator[Weakening]:
        if case.rank == Rank.HELPER and not case.assertions:
            return
        path, twin, successors = case.place.path, self.twins[case], self._successors(case)
        name = f"`{one_line(case.name.lstrip('.'), 80)}`" if case.name else "the file"
        if case.rank != Rank.HELPER and not successors and (not twin or twin.rank < case.rank):
            yield Weakening(path, f"the test {name} is gone, or the runner no longer finds it", case.name, TEST_REMOVED)
            return
        stops = [] if case.assertions else list(self._new_disablers(case.disablers, successors[0].disablers))
        lost: dict[LineRange, list[Assertion]] = defaultdict(list)  # a table or a helper makes many of one statement
        for old in case.assertions:
            if old not in self.matches:
                lost[old.place].append(old)
            elif (new := self.matches[old].assertion).disablers:
                # A helper is no stand-in if it only moved, or was newly extracted.
                extracted = callees(new.written.full) - callees(old.written.full)
                harmless = [
                    key for key in new.disablers if key[0] == "own" and key[1] in (*extracted, *self.old.helpers)
                ]
                stops += self._new_disablers([*old.disablers, *harmless], new.disablers)
        line = twin.place.line if twin and twin.place.path == path else 0
        for first, *more in lost.values():
            others = f" (and {plural(len(more), 'more case')})" if more else ""
            what = f"{name} no longer checks {self.quotes.lost(first)}{others}"
            yield Weakening(path, what, case.name, "assertion-changed", line, self.quotes.cause(first))
        for effect, place in stops:
            quote = f"`{self.quotes.new(place)}`"
            cause = f"{quote} at {place.path}:{place.line}"
            yield Weakening(path, f"{name} {effect}: {quote}", case.name, "test-skipped", line, cause)

    def _new_disablers(self, before: Iterable[Words], after: Disablers) -> Iterator[tuple[str, LineRange]]:
        known = set(map(self.renames.in_words, before))
        for key, place in after.items():
            if self.renames.in_words(key) not in known:
                yield _EFFECTS.get(key[0], "can now end before its assertions"), place


@contextlib.contextmanager
def _without_collector() -> Iterator[None]:
    """Pause the cycle collector, which would search the many small objects of a reading over and over."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_without_collector()
def compare(edits: list[Edit]) -> Pairing:
    """Read the tests on both sides of a change, and match their assertions."""
    test_edits = [edit for edit in edits if any(map(outlines.holds_tests, edit.sides))]
    try:
        old, new = _readings(test_edits, outlines.parse)
    except (TooInvolved, RecursionError):
        old, new = _readings(test_edits, outlines.by_lines)
    new_paths = {edit.old.path: edit.new.path if edit.new else None for edit in test_edits if edit.old}
    twins = {case: new.cases.get((new_paths[path] or "", title)) for (path, title), case in old.cases.items()}
    matcher = Matcher(twins, new.cases.values())
    matcher.match()
    is_hindered = any(new.disablers.keys() - old.disablers for old, (_, new) in matcher.matches.items())
    renames = renaming.find(edits, test_edits) if is_hindered or any(matcher.unmatched()) else renaming.Renames()
    if renames.names:
        matcher.match(renames.in_words)
    matcher.match_rewritten()
    matcher.match_grown_inputs()
    matcher.match_implied()
    return Pairing(old, new, new_paths, twins, matcher.matches, renames, Quotes(test_edits))


def only_adds(edits: list[Edit]) -> bool:
    """Tell whether the old tests are still what they were, with nothing new beside them that could sway them."""
    for edit in edits:
        if any(paths.is_runner_config(file.path) for file in edit.sides):
            return False
        if edit.old and paths.is_fixture(edit.old.path):
            return False
        if any(paths.is_test(file.path) for file in edit.sides):
            if not edit.new or not paths.is_test_module(edit.path) or (edit.old and edit.old.path != edit.path):
                return False
            old = outlines.parse(edit.old) if edit.old else ()
            new = outlines.parse(edit.new)
            if old is None or new is None or not _extends(old, new):
                return False
    return True


def _readings(edits: list[Edit], parse: Callable[[File], Body | None]) -> tuple[TracedFiles, TracedFiles]:
    """Follow the tests on both sides. If one side of a file has to be read line by line, so has the other."""
    old: dict[str, Body] = {}
    new: dict[str, Body] = {}
    for edit in edits:
        parsed = [parse(file) if outlines.holds_tests(file) else () for file in edit.sides]
        for file, statements in zip(edit.sides, parsed, strict=True):
            side = old if file is edit.old else new
            side[file.path] = outlines.by_lines(file) if None in parsed else statements or ()
        if edit.old and edit.new:
            old[edit.old.path] = outlines.on_newest_version(old[edit.old.path], new[edit.new.path])
    return tracing.read(old), tracing.read(new)


def _extends(old: Body, new: Body) -> bool:
    """Whether `new` has all of `old`, and besides that only definitions under names that `old` does not use."""
    used = {word for each in walk(old) for word in (each.name, *each.names, *each.words) if word}
    suites = {(), *(title[:depth] for title, _ in _by_suite(old) for depth in range(len(title) + 1))}
    left = list(_by_suite(old))
    for title, statement in _by_suite(new):
        if (title, statement) in left:
            left.remove((title, statement))
            continue
        is_definition = statement.kind in ("test", "helper", "import", "bind", "lazy")
        is_new = is_definition and used.isdisjoint(statement.names if statement.kind == "bind" else [statement.name])
        if (title in suites and not is_new) or any(part.kind in ("stub", "focus") for part in walk([statement])):
            return False
    return not left


def _by_suite(statements: Body, title: Words = ()) -> Iterator[tuple[Words, Statement]]:
    for statement in statements:
        if statement.kind == "suite":
            yield from _by_suite(statement.body, (*title, statement.name))
        else:
            yield title, statement
