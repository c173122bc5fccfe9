"""What each test asserts, spelled so that a refactoring leaves it the same and a weakening does not.

Variables give way to their values, helpers to their bodies and a table to one assertion for each row. The conditions
around an assertion are part of it. Whatever may stop it from running is noted beside it.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from ralph.ecosystems.syntax.outline import FUNCTION, Body, Statement, walk
from ralph.ecosystems.syntax.words import Words, callees, cells, closer, is_named, joined, negated, rows, unwrapped
from ralph.verify.rules import paths
from ralph.verify.rules.assertions import claims
from ralph.verify.rules.assertions.sides import LineRange, Side
from ralph.verify.rules.assertions.values import UNKNOWN, Value, Variables, bare, fields, shape, written_out

LOOP = "<loop>"  # starts the guard of an assertion that runs for each row of an unknown table

_MOST_ROWS = 6000  # in one test, however its loops are nested
_DEEPEST_CALL = 4
_MOST_WORDS = 2_000_000  # about a second of work
_EXITS = ("return", "continue", "break")

# What may keep an assertion from running or failing, by its kind and condition: a `skip`, an early `return`,
# `continue` or `break`, a `stub` for a function that it calls, or the file's `own` function of that name.
Disablers = dict[Words, LineRange]


class TooInvolved(Exception):
    """Tables and helpers multiply to more than is worth following."""


HELPER, UNCOLLECTED, COLLECTED = range(3)  # how surely code runs; no runner collects the second kind by default


class TracedTest(Struct, eq=False):
    """A test, or a helper that no test in sight calls."""

    place: LineRange
    name: str = ""
    rank: int = HELPER
    body: Body = ()
    disablers: Disablers = {}
    assertions: list["Assertion"] = []
    uses: set[str] = set()  # the words of the helpers and fixtures that it names
    twin: "TracedTest | None" = None  # of an old test, the new one of the same title


class Assertion(Struct, eq=False):
    case: TracedTest
    place: LineRange
    claim: Words
    words: Words  # the claim, without its parentheses
    guards: tuple[Words, ...]  # the conditions on which it runs
    origins: tuple[LineRange, ...]  # where its variables got their values
    row: Words
    disablers: Disablers
    match: "Assertion | None" = None  # of an old one, the new one that stands for it


class _Scope(Variables):
    """The variables at one point in the test code, and all else that holds there."""

    case: TracedTest
    title: Words = ()
    guards: tuple[Words, ...] = ()
    disablers: Disablers = {}
    stubs: dict[str, LineRange] = {}
    helpers: dict[str, list[Statement]] = {}  # those defined around here
    calls: Words = ()
    copies: int = 1
    row: Words = ()

    def inner(self, **changes: object) -> "_Scope":
        """Make the scope of a suite, a test or a helper, which keeps what it sets to itself."""
        return replace(
            self, values=dict(self.values), disablers=dict(self.disablers), stubs=dict(self.stubs), **changes
        )

    def under(self, *conditions: Words) -> "_Scope":
        """Make the scope of code that runs on some conditions. It shares its variables and disablers with this one."""
        return replace(self, guards=(*self.guards, *filter(None, map(bare, conditions))))

    def place(self, statement: Statement) -> LineRange:
        return LineRange(self.side, statement.lines)


class TracedFiles:
    """The tests of some files, followed through their outlines. A helper in one file is followed from the others."""

    def __init__(self, sides: Sequence[Side]) -> None:
        self.cases: dict[tuple[str, Words], TracedTest] = {}  # by path and title
        self.focus: Disablers = {}  # what decides which other tests run
        self.helpers: dict[str, dict[Side, list[Statement]]] = {}  # by name and file
        self._vocabularies: dict[str, set[str]] = defaultdict(set)
        self._defined: list[tuple[Statement, _Scope]] = []
        self._called: set[int] = set()
        self._spent = 0
        for side in sides:
            for helper in walk(side.outline):
                if helper.kind == "helper":
                    self.helpers.setdefault(helper.name, {}).setdefault(side, []).append(helper)
                    self._vocabularies[helper.name] |= _words_in(helper)
        for side in sides:
            whole = self.cases[side.path, ()] = TracedTest(LineRange(side, range(1, 2)))
            skips = self._run(side.outline, _Scope(side, {}, whole), *_EXITS)
            if paths.is_run_wide(side.path):
                self.focus |= skips
        for helper, scope in self._defined:  # it grows by the helpers that these define
            if id(helper) not in self._called:
                self._called.add(id(helper))
                self._case(helper, scope, HELPER)
        self.assertions = [each for case in self.cases.values() for each in case.assertions]

    def _run(self, statements: Body, scope: _Scope, *ends: str) -> Disablers:
        """Follow statements, and give the disablers that outlast them: all but the kinds in `ends`.

        Helpers come first and tests last, as a test sees all that its file or suite sets up.
        """
        defined = defaultdict(list)
        for helper in statements:
            if helper.kind == "helper":
                defined[helper.name].append(helper)
                self._defined.append((helper, scope))
        if defined:
            scope.helpers = scope.helpers | defined
        has_failed = False
        for statement in sorted(statements, key=lambda each: each.kind in ("test", "suite")):
            has_failed = has_failed or statement.kind == "fail"
            if not (has_failed and statement.kind == "exit"):
                self._statement(statement, scope)
        return {key: place for key, place in scope.disablers.items() if key[0] not in ends}

    def _statement(self, statement: Statement, scope: _Scope) -> None:
        words = statement.words
        place = scope.place(statement)
        self._spent += 20 + len(words)
        if self._spent > _MOST_WORDS and (scope.calls or scope.copies > 1):
            raise TooInvolved
        match statement.kind:
            case "assert" if not self._follow(words, scope):
                is_claim = unwrapped(words) != words  # unlike `isLinux && assert(a)`
                self._assert(place, claims.conjuncts(words) if is_claim else [words], scope)
            case "fail":
                self._assert(place, [("fail",)], scope)
            case "bind":
                self._follow(words, scope)
                origins = (place, *scope.origins(words))
                scope.bind(statement.names, scope.spell(words), origins, exact=bool(scope.case.name))
            case "lazy":
                scope.values[statement.name] = Value(words, (place,), is_lazy=True)
            case "do":  # the functions that it is given follow it, as closures
                self._follow(words, scope, in_functions=False)
            case "test" if not scope.case.name:
                self._case(statement, scope, COLLECTED if scope.side.is_collected else UNCOLLECTED)
            case "suite" | "test":
                self._run(statement.body, scope.inner(title=(*scope.title, statement.name)))
            case "guard":
                self._guard(statement, scope)
            case "closure":
                inner = replace(scope.under(scope.spell(words)), disablers=dict(scope.disablers))
                scope.disablers |= self._run(statement.body, inner, "return")
            case "loop":
                self._loop(statement, scope)
            case "focus":
                self.focus[words] = place
            case "exit" | "skip":
                kind = words[0] if statement.kind == "exit" else "skip"
                scope.disablers[sum(map(shape, scope.under(scope.spell(words)).guards), (kind,))] = place
            case "stub":
                scope.stubs |= dict.fromkeys(statement.names, place)

    def _assert(self, place: LineRange, claimed: list[Words], scope: _Scope) -> None:
        for words in claimed:
            claim = claims.spell(words, scope)
            self._spent += sum(map(len, scope.guards), len(claim))
            disablers = dict(scope.disablers)
            for name in callees(claim):
                if name in scope.stubs:
                    disablers["stub", name] = scope.stubs[name]
                if name in scope.helpers and claim[claim.index(name) - 1] != ".":
                    disablers["own", name] = scope.place(scope.helpers[name][0])
            origins = scope.origins(words)
            assertion = Assertion(scope.case, place, claim, bare(claim), scope.guards, origins, scope.row, disablers)
            scope.case.assertions.append(assertion)

    def _guard(self, statement: Statement, scope: _Scope) -> None:
        """Follow code under a condition. One that leads to a failure is an assertion of its opposite."""
        kinds = [each.kind for each in statement.body]
        opposites = claims.conjuncts(negated(statement.words))
        if not statement.words:
            self._run(statement.body, scope)
        elif next((kind for kind in kinds if kind in ("fail", "exit", "skip", "guard")), "") == "fail":
            self._assert(scope.place(statement), opposites, scope)
        elif len(opposites) > 1 and set(kinds) <= {"skip", "exit", "do"}:
            for opposite in opposites:  # each reason to stop counts by itself, so that one of them can be dropped
                self._guard(Statement("guard", statement.lines, negated(opposite), statement.body), scope)
        else:
            for words in claims.conjuncts(statement.words):
                condition = claims.spell(words, scope)
                holds = claims.truth(condition) if scope.row or scope.calls else None
                if holds is False:
                    return
                scope = scope.under(() if holds else condition)
            self._run(statement.body, scope)

    def _case(self, statement: Statement, outer: _Scope, rank: int) -> None:
        title = (*outer.title, statement.name)
        case = TracedTest(outer.place(statement), statement.name, rank, statement.body)
        case = self.cases.setdefault((outer.side.path, title), case)
        scope = outer.inner(case=case, title=title)
        scope.values = dict.fromkeys(statement.names, Value()) | scope.values
        case.disablers = self._run(statement.body, scope, *_EXITS)
        for name in self.helpers.keys() & _words_in(statement).union(statement.names):
            if name not in outer.values:
                case.uses |= self._vocabularies[name]

    def _loop(self, statement: Statement, scope: _Scope) -> None:
        table = scope.spell(statement.words)
        found = rows(written_out(table))
        if found is None or len(found) * scope.copies > _MOST_ROWS:
            unknowns = replace(scope, values=dict.fromkeys(scope.values, Value()))
            scope = scope.under((LOOP, *unknowns.spell(statement.words)))
            found = [("_", "(", *table, ")")]
        lasting: Disablers = {}
        for row in found:
            key, value = (row[:1], row[2:]) if row[1:2] in ((":",), ("=>",)) and row[2:] else ((), row)
            if statement.name:
                scope.bind((statement.name,), key or UNKNOWN)
            elif key and len(statement.names) > 1:  # from a dictionary, a loop takes the key, the value or both
                value = joined([key, value], "()")
            elif key and not scope.side.language.has_bare_keys:
                value = key
            scope.bind(statement.names, value, exact=value[:1] != ("{",) or bool(fields(value)))
            inner = replace(scope, disablers=dict(scope.disablers), copies=scope.copies * len(found), row=row)
            lasting = self._run(statement.body, inner, "continue", "break")
        scope.disablers |= lasting

    def _follow(self, words: Words, scope: _Scope, *, in_functions: bool = True) -> bool:
        """Run the helpers that words call. Tells whether the words are only a call of one that asserts."""
        if len(scope.calls) >= _DEEPEST_CALL or self.helpers.keys().isdisjoint(words):
            return False
        is_replaced = False
        skipped_until = 0
        for index, (word, after) in enumerate(pairwise(words)):
            if word == FUNCTION and not in_functions:
                skipped_until = max(skipped_until, closer(words, index + 1))
            elif index >= skipped_until and word in self.helpers and after == "(" and word not in scope.calls:
                before = len(scope.case.assertions)
                receiver = words[index - 2] if index > 1 and words[index - 1] == "." else ""
                self._call(receiver, word, cells(words, index + 1), scope)
                is_whole = "(" not in words[:index] and closer(words, index + 1) == len(words) - 1
                is_replaced = is_replaced or (is_whole and len(scope.case.assertions) > before)
        return is_replaced

    def _call(self, receiver: str, name: str, arguments: list[Words], scope: _Scope) -> None:
        """Run the helper that a call means: the nearest of that name, and of several the one whose parameters fit."""
        known = self.helpers[name]
        side = scope.side if scope.side in known else next(iter(known))
        if not _is_in_sight(receiver, name, side, scope.side):
            return
        candidates = (not receiver and scope.helpers.get(name)) or known[side]
        helper = max(reversed(candidates), key=lambda each: len(each.names) == len(arguments))
        self._called.add(id(helper))
        inner = scope.inner(side=side, calls=(*scope.calls, name), helpers=scope.helpers if side is scope.side else {})
        given = dict(zip(helper.names, arguments, strict=False))
        given |= {cell[0]: cell[2:] for cell in arguments if is_named(cell)}
        for parameter in helper.names:
            words = given.get(parameter, UNKNOWN)
            inner.bind((parameter,), scope.spell(words), scope.origins(words))
        scope.disablers |= self._run(helper.body, inner, "return")


def _is_in_sight(receiver: str, name: str, home: Side, caller: Side) -> bool:
    """Tell whether a call can mean the helper of its name in the file `home`."""
    if home.language is not caller.language:
        return False
    if receiver:
        return receiver in caller.imports or receiver == PurePosixPath(home.path).stem
    return home is caller or name in caller.imports or not home.language.imports_helpers


def _words_in(statement: Statement) -> set[str]:
    return {word for each in walk([statement]) for word in each.words}
