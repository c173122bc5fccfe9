"""What each test asserts, spelled so that a refactoring leaves it the same and a weakening does not.

Variables give way to their values, helpers to their bodies and a table to one assertion for each row. The conditions
around an assertion are part of it. Whatever may stop it from running is noted beside it.
"""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from ralph import ecosystems
from ralph.ecosystems.syntax.outline import FUNCTION, Body, Statement, walk
from ralph.ecosystems.syntax.words import Words, callees, cells, closer, find, joined, negated, rows, unwrapped
from ralph.verify.rules import paths
from ralph.verify.rules.assertions import claims
from ralph.verify.rules.assertions.values import UNKNOWN, LineRange, Value, Variables, bare, fields, literal

LOOP = "<loop>"  # starts the guard of an assertion that runs for each row of an unknown table

_MOST_ROWS = 6000  # in one test, however its loops are nested
_DEEPEST_CALL = 4
_MOST_WORDS = 2_000_000  # about a second of work
_ORDER = {"helper": -1, "test": 1, "suite": 1}

# What may keep an assertion from running or failing, by its kind and condition: a `skip`, an early `return`,
# `continue` or `break`, a `stub` for a function that it calls, or the file's `own` function of that name.
Disablers = dict[Words, LineRange]


class TooInvolved(Exception):
    """Tables and helpers multiply to more than is worth following."""


class Rank(IntEnum):
    HELPER = 0
    UNCOLLECTED = 1  # a test in a file that no runner collects by default
    COLLECTED = 2


class Assertion(Struct, eq=False):
    place: LineRange
    shape: Words  # with `_` for what is computed elsewhere
    full: Words
    written: Value  # both, with their parentheses and origins
    guards: tuple[Value, ...]  # the conditions on which it runs
    row: Words
    disablers: Disablers


@dataclass(eq=False)
class TracedTest:
    """A test, or a helper that no test in sight calls."""

    place: LineRange
    name: str
    rank: Rank
    body: Body
    disablers: Disablers = field(default_factory=dict)
    assertions: list[Assertion] = field(default_factory=list)
    uses: set[str] = field(default_factory=set)  # the words of the helpers and fixtures that it names


@dataclass(frozen=True)
class TracedFiles:
    """The cases in some files, by path and title."""

    cases: dict[tuple[str, Words], TracedTest]
    focus: Disablers  # what decides which other tests run
    helpers: set[str]


class _Scope(Struct):
    path: str
    case: TracedTest
    variables: Variables
    title: Words = ()
    guards: tuple[Value, ...] = ()
    disablers: Disablers = {}
    stubs: dict[str, LineRange] = {}
    helpers: Mapping[str, list[Statement]] = {}  # those defined around here
    calls: Words = ()
    copies: int = 1
    row: Words = ()

    def inner(self) -> "_Scope":
        return replace(self, variables=self.variables.copy(), disablers=dict(self.disablers), stubs=dict(self.stubs))

    def under(self, *conditions: Value) -> "_Scope":
        """Make the scope of code that runs on some conditions. It shares its variables and disablers with this one."""
        plain = (Value(bare(each.shape), bare(each.full), each.origins) for each in conditions)
        return replace(self, guards=(*self.guards, *(each for each in plain if each.full)))

    def place(self, statement: Statement) -> LineRange:
        return LineRange(self.path, statement.line, statement.end)


def read(outlines: Mapping[str, Body]) -> TracedFiles:
    """Follow the tests of some files. A helper in one of them is followed from the others."""
    return _Tracer(outlines).read()


class _Tracer:
    def __init__(self, outlines: Mapping[str, Body]) -> None:
        self._outlines = outlines
        self._cases: dict[tuple[str, Words], TracedTest] = {}
        self._focus: Disablers = {}
        self._helpers: dict[str, dict[str, list[Statement]]] = {}  # by name and path
        self._imports: dict[str, set[str]] = {path: set() for path in outlines}
        self._uncalled: dict[int, tuple[Statement, _Scope]] = {}
        self._called: set[int] = set()
        self._vocabularies: dict[str, set[str]] = {}
        self._spent = 0

    def read(self) -> TracedFiles:
        for path, statements in self._outlines.items():
            for statement in walk(statements):
                if statement.kind == "helper":
                    self._helpers.setdefault(statement.name, {}).setdefault(path, []).append(statement)
                elif statement.kind == "import":
                    self._imports[path].add(statement.name)
        for path, statements in self._outlines.items():
            whole = self._cases[path, ()] = TracedTest(LineRange(path, 1), "", Rank.HELPER, ())
            scope = _Scope(path, whole, Variables(self._imports[path], ecosystems.of(path).has_bare_keys))
            self._run(statements, scope)
            if paths.is_run_wide(path):
                self._focus |= {key: place for key, place in scope.disablers.items() if key[0] == "skip"}
        while self._uncalled:
            helper, scope = self._uncalled.pop(next(iter(self._uncalled)))
            if id(helper) not in self._called:
                self._called.add(id(helper))
                self._case(helper, scope, Rank.HELPER)
        return TracedFiles(self._cases, self._focus, set(self._helpers))

    def _run(self, statements: Iterable[Statement], scope: _Scope) -> None:
        """Helpers come first and tests last, as a test sees all that its file or suite sets up."""
        ordered = sorted(statements, key=lambda statement: _ORDER.get(statement.kind, 0))
        if ordered and ordered[0].kind == "helper":
            defined: dict[str, list[Statement]] = {}
            for helper in (statement for statement in ordered if statement.kind == "helper"):
                defined.setdefault(helper.name, []).append(helper)
                self._uncalled[id(helper)] = helper, scope
            scope.helpers = {**scope.helpers, **defined}
        has_failed = False
        for statement in ordered:
            has_failed = has_failed or statement.kind == "fail"
            if not (has_failed and statement.kind == "exit"):
                self._statement(statement, scope)

    def _statement(self, statement: Statement, scope: _Scope) -> None:
        self._spent += 20 + len(statement.words)
        if self._spent > _MOST_WORDS and (scope.calls or scope.copies > 1):
            raise TooInvolved
        match statement.kind:
            case "assert":
                if not self._follow(statement.words, scope):
                    is_claim = unwrapped(statement.words) != statement.words  # unlike `isLinux && assert(a)`
                    self._assert(statement, claims.conjuncts(statement.words) if is_claim else [statement.words], scope)
            case "fail":
                self._assert(statement, [("fail",)], scope)
            case "bind":
                self._follow(statement.words, scope)
                value = scope.variables.spell(statement.words)
                value = replace(value, origins=(scope.place(statement), *value.origins))
                scope.variables.bind(statement.names, value, exact=bool(scope.case.name))
            case "lazy":
                scope.variables.values.pop(statement.name, None)
                scope.variables.lazy[statement.name] = statement, scope.place(statement)
            case "do":  # the functions that it is given follow it, as closures
                self._follow(statement.words, scope, in_functions=False)
            case "test" if not scope.case.name:
                self._case(statement, scope, Rank.COLLECTED if _is_collected(scope.path) else Rank.UNCOLLECTED)
            case "suite" | "test":
                self._run(statement.body, replace(scope.inner(), title=(*scope.title, statement.name)))
            case "guard":
                self._guard(statement, scope)
            case "closure":
                inner = replace(scope.under(scope.variables.spell(statement.words)), disablers=dict(scope.disablers))
                self._run(statement.body, inner)
                scope.disablers.update(_without(inner.disablers, "return"))
            case "loop":
                self._loop(statement, scope)
            case "focus":
                self._focus[statement.words] = scope.place(statement)
            case "exit" | "skip":
                kind = statement.words[0] if statement.kind == "exit" else "skip"
                conditions = scope.under(scope.variables.spell(statement.words)).guards
                scope.disablers[kind, *(word for each in conditions for word in each.shape)] = scope.place(statement)
            case "stub":
                scope.stubs.update(dict.fromkeys(statement.names, scope.place(statement)))

    def _assert(self, statement: Statement, claimed: list[Words], scope: _Scope) -> None:
        for words in claimed:
            claim = claims.spell(words, scope.variables)
            everything = functools.reduce(Value.followed_by, scope.guards, claim)
            self._spent += len(everything.full)
            disablers = dict(scope.disablers)
            for name in callees(claim.full) if scope.stubs or scope.helpers else ():
                if name in scope.stubs:
                    disablers["stub", name] = scope.stubs[name]
                if name in scope.helpers and claim.full[claim.full.index(name) - 1] != ".":
                    disablers["own", name] = scope.place(scope.helpers[name][0])
            written, place = replace(claim, origins=everything.origins), scope.place(statement)
            full = bare(claim.full)
            shape = full if claim.shape == claim.full else bare(claim.shape)
            assertion = Assertion(place, shape, full, written, scope.guards, scope.row, disablers)
            scope.case.assertions.append(assertion)

    def _guard(self, statement: Statement, scope: _Scope) -> None:
        """A condition that leads to a failure is an assertion of its opposite."""
        if not statement.words:
            self._run(statement.body, scope)
            return
        body = statement.body
        failure = next((index for index, each in enumerate(body) if each.kind == "fail"), None)
        if failure is not None and not any(each.kind in ("exit", "skip", "guard") for each in body[:failure]):
            self._assert(statement, claims.conjuncts(negated(statement.words)), scope)
            return
        # Each of several reasons to stop counts by itself, so that one of them can be dropped.
        reasons = [negated(words) for words in claims.conjuncts(negated(statement.words))]
        if len(reasons) > 1 and all(each.kind in ("skip", "exit", "do") for each in body):
            for reason in reasons:
                self._guard(Statement("guard", statement.line, reason, body), scope)
            return
        conditions = [claims.spell(words, scope.variables) for words in claims.conjuncts(statement.words)]
        truths = [claims.truth(each.full) if scope.row or scope.calls else None for each in conditions]
        if False not in truths:
            self._run(body, scope.under(*(each for each, holds in zip(conditions, truths, strict=True) if not holds)))

    def _case(self, statement: Statement, outer: _Scope, rank: Rank) -> None:
        title = (*outer.title, statement.name)
        case = TracedTest(outer.place(statement), statement.name, rank, statement.body)
        case = self._cases.setdefault((outer.path, title), case)
        scope = replace(outer.inner(), case=case, title=title)
        for name in statement.names:
            scope.variables.values.setdefault(name, UNKNOWN)
        self._run(statement.body, scope)
        case.disablers = {key: place for key, place in scope.disablers.items() if key[0] == "skip"}
        for name in self._helpers.keys() & {*statement.names, *_words_in([statement])}:
            if name not in outer.variables.values:
                case.uses |= self._vocabulary(name)

    def _vocabulary(self, helper: str) -> set[str]:
        if helper not in self._vocabularies:
            self._vocabularies[helper] = _words_in(each for found in self._helpers[helper].values() for each in found)
        return self._vocabularies[helper]

    def _loop(self, statement: Statement, scope: _Scope) -> None:
        table = scope.variables.spell(statement.words)
        found = rows(table.full)
        if found is None or len(found) * scope.copies > _MOST_ROWS:
            unknowns = replace(scope.variables, values=dict.fromkeys(scope.variables.values, UNKNOWN))
            scope = scope.under(literal((LOOP, *unknowns.spell(statement.words).shape)))
            found = [("_", "(", *table.full, ")")]
        inner = scope
        for row in found:
            inner = replace(scope, disablers=dict(scope.disablers), copies=scope.copies * len(found), row=row)
            value = _taken(row, statement.names, scope.variables.has_bare_keys)
            if statement.name:
                inner.variables.bind((statement.name,), literal(row[:1]) if _has_key(row) else UNKNOWN, exact=True)
                value = row[2:] if _has_key(row) else row
            is_exact = value[:1] != ("{",) or bool(fields(value))
            inner.variables.bind(statement.names, literal(value), exact=is_exact)
            self._run(statement.body, inner)
        scope.disablers.update(_without(inner.disablers, "continue", "break"))

    def _follow(self, words: Words, scope: _Scope, *, in_functions: bool = True) -> bool:
        """Run the helpers that words call. Tells whether the words are only a call of one that asserts."""
        is_replaced = False
        if len(scope.calls) >= _DEEPEST_CALL or self._helpers.keys().isdisjoint(words):
            return False
        skipped_until = 0
        for index, word in enumerate(words[:-1]):
            if word == FUNCTION and not in_functions:
                skipped_until = max(skipped_until, closer(words, index + 1))
            if index < skipped_until or word not in self._helpers or words[index + 1] != "(" or word in scope.calls:
                continue
            if found := self._resolve(words, index, scope):
                before = len(scope.case.assertions)
                self._call(*found, arguments=cells(words, index + 1), scope=scope)
                is_whole = "(" not in words[:index] and closer(words, index + 1) == len(words) - 1
                is_replaced = is_replaced or (is_whole and len(scope.case.assertions) > before)
        return is_replaced

    def _resolve(self, words: Words, index: int, scope: _Scope) -> tuple[str, Statement] | None:
        """Find the helper that a call means: the nearest of that name, and of several the one whose parameters fit."""
        name, known, imports = words[index], self._helpers[words[index]], scope.variables.modules
        path = scope.path if scope.path in known else next(iter(known))
        receiver = words[index - 2] if index > 1 and words[index - 1] == "." else ""
        if receiver and receiver not in imports and receiver != PurePosixPath(path).stem:
            return None
        if path != scope.path and ecosystems.of(path) is not ecosystems.of(scope.path):
            return None
        if path != scope.path and ecosystems.of(path).imports_helpers and not receiver and name not in imports:
            return None
        candidates = (not receiver and scope.helpers.get(name)) or known[path]
        count = len(cells(words, index + 1))
        return path, next((each for each in reversed(candidates) if len(each.names) == count), candidates[-1])

    def _call(self, path: str, helper: Statement, arguments: list[Words], scope: _Scope) -> None:
        self._called.add(id(helper))
        inner = replace(scope.inner(), path=path, calls=(*scope.calls, helper.name))
        inner.variables.modules = self._imports[path]
        if path != scope.path:
            inner.helpers = {}
        named = {cell[0]: cell[2:] for cell in arguments if cell[1:2] in (("=",), (":",))}
        for position, name in enumerate(helper.names):
            given = named.get(name) or (arguments[position] if position < len(arguments) else None)
            inner.variables.bind((name,), scope.variables.spell(given) if given else UNKNOWN, exact=True)
        self._run(helper.body, inner)
        scope.disablers.update(_without(inner.disablers, "return"))


def _taken(row: Words, names: Words, has_bare_keys: bool) -> Words:
    """Give what a loop takes from a row. From a dictionary, that is its key, its value or both."""
    if not _has_key(row):
        return row
    if len(names) > 1:
        return joined([row[:1], row[2:]], "()")
    return row[2:] if has_bare_keys else row[:1]


def _has_key(row: Words) -> bool:
    return len(row) > 2 and find(row[:3], ":", "=>") == 1


@functools.lru_cache(maxsize=64)  # it is asked for each test
def _is_collected(path: str) -> bool:
    return paths.is_test_module(path) or (ecosystems.of(path).has_inline_tests and not paths.is_fixture(path))


def _without(disablers: Disablers, *kinds: str) -> Disablers:
    return {key: place for key, place in disablers.items() if key[0] not in kinds}


def _words_in(statements: Iterable[Statement]) -> set[str]:
    return {word for statement in walk(statements) for word in statement.words}
