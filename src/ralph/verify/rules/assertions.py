"""What each test asserts, spelled so that a refactoring leaves it the same and a weakening does not.

Variables give way to their values, helpers to their bodies and a table to one assertion for each row. The conditions
around an assertion are part of it. Whatever may stop it from running is noted beside it.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

from ralph.verify import languages
from ralph.verify.rules import paths
from ralph.verify.syntax.outline import CLOSERS, OPENERS, Statement, Words, cells, closer, is_name, walk

HELPER, UNCOLLECTED, COLLECTED = range(3)
STAND_INS = ("stub", "own")  # a function is replaced, or is defined in the test file itself
_LONGEST_VALUE = 20_000
_MOST_ROWS = 2000  # in one test, however its loops are nested
_DEEPEST_CALL = 4
_MOST_WORDS = 5_000_000  # a few seconds of work
_AFTER_TABLE = re.compile(r"(?: \. (?:iter|into_iter|items|copied|cloned) \( \)| as const)*")
_ORDER = {"helper": -1, "test": 1, "suite": 1}


class TooInvolved(Exception):
    """Tables and helpers multiply to more than is worth following."""


class Value(NamedTuple):
    shape: Words  # with `_` for a variable whose value is computed
    full: Words  # with that value in its place


class Place(NamedTuple):
    path: str
    line: int


Brakes = dict[Words, Place]
_UNKNOWN = Value(("_",), ("_",))


@dataclass(frozen=True)
class Assertion:
    place: Place
    value: Value
    row: Words
    called: set[str]
    disablers: Brakes


@dataclass
class Case:
    """A test, or a helper that no test in sight calls."""

    place: Place
    name: str
    rank: int
    body: tuple[Statement, ...]
    disablers: Brakes = field(default_factory=dict)
    claims: list[Assertion] = field(default_factory=list)
    uses: set[str] = field(default_factory=set)  # the words of the helpers and fixtures that it names


@dataclass
class _Scope:
    path: str
    case: Case
    modules: set[str]
    title: Words = ()
    values: dict[str, Value] = field(default_factory=dict)
    guard: Value = field(default_factory=lambda: Value((), ()))
    disablers: Brakes = field(default_factory=dict)
    calls: Words = ()
    copies: int = 1
    row: Words = ()

    def inner(self) -> "_Scope":
        return replace(self, values=dict(self.values), disablers=dict(self.disablers))


class Reading:
    """The cases in some files, by path and title. A helper in one of them is followed from the others."""

    def __init__(self, outlines: Mapping[str, list[Statement]]) -> None:
        self.cases: dict[tuple[str, Words], Case] = {}
        self.focus: Brakes = {}
        self.helpers: dict[str, dict[str, Statement]] = {}
        self._called: set[int] = set()
        self._scopes: dict[int, _Scope] = {}
        self._spent = 0
        self._imported = {
            path: {step.name for step in walk(steps) if step.kind == "import"} for path, steps in outlines.items()
        }
        for path, steps in outlines.items():
            for step in (step for step in walk(steps) if step.kind == "helper"):
                self.helpers.setdefault(step.name, {})[path] = step
        for path, steps in outlines.items():
            whole = self.cases[path, ()] = Case(Place(path, 1), "", HELPER, ())
            scope = _Scope(path, whole, self._imported[path])
            self._run(steps, scope)
            if paths.is_run_wide(path):
                self.focus |= {key: place for key, place in scope.disablers.items() if key[0] == "skip"}
        for steps in outlines.values():
            for step in walk(steps):
                if step.kind == "helper" and id(step) not in self._called and id(step) in self._scopes:
                    self._case(step, self._scopes[id(step)], HELPER)

    def _run(self, steps: Iterable[Statement], scope: _Scope) -> None:
        """Tests come last, as they see all that their file or suite sets up."""
        failed = False
        for step in sorted(steps, key=lambda step: _ORDER.get(step.kind, 0)):
            if not (failed and step.kind == "exit"):
                self._step(step, scope)
            failed = step.kind == "fail"

    def _step(self, step: Statement, scope: _Scope) -> None:
        place, value = Place(scope.path, step.line), _spell(step.words, scope)
        self._spent += 30 + len(value.full) + len(scope.guard.full)
        if self._spent > _MOST_WORDS and (scope.calls or scope.copies > 1):
            raise TooInvolved
        match step.kind:
            case "test" if not scope.case.name:
                self._case(step, scope, COLLECTED if _is_collected(scope.path) else UNCOLLECTED)
            case "suite" | "test":
                self._run(step.body, replace(scope.inner(), title=(*scope.title, step.name)))
            case "helper":
                self._scopes[id(step)] = scope
                scope.disablers["own", step.name] = place
            case "guard":
                self._run(step.body, replace(scope, guard=_joined(scope.guard, value)))
            case "closure":
                inner = replace(scope, guard=_joined(scope.guard, value), disablers=dict(scope.disablers))
                self._run(step.body, inner)
                scope.disablers.update(_without(inner.disablers, "return"))
            case "loop":
                self._loop(step, value, scope)
            case "focus":
                self.focus[step.words] = place
            case "exit" | "skip":
                kind = step.words[0] if step.kind == "exit" else "skip"
                scope.disablers[kind, *_bare(_joined(scope.guard, value).shape)] = place
            case "stub":
                scope.disablers.update({("stub", name): place for name in step.names})
            case "bind":
                self._follow(step.words, scope)
                _bind(step.names, value, scope, exact=bool(scope.case.name))
            case "do":
                self._follow(step.words, scope)
            case "assert" | "fail" if self._follow(step.words, scope) != 0:
                whole = _joined(scope.guard, value if step.kind == "assert" else Value(("fail",), ("fail",)))
                called = _callees(whole.full)
                disablers = {
                    key: at for key, at in scope.disablers.items() if key[0] not in STAND_INS or key[1] in called
                }
                scope.case.claims.append(
                    Assertion(place, Value(_bare(whole.shape), _bare(whole.full)), scope.row, called, disablers)
                )

    def _case(self, step: Statement, outer: _Scope, rank: int) -> None:
        title = (*outer.title, step.name)
        case = self.cases.setdefault(
            (outer.path, title), Case(Place(outer.path, step.line), step.name, rank, step.body)
        )
        scope = replace(outer.inner(), case=case, title=title)
        scope.values = dict.fromkeys(step.names, _UNKNOWN) | scope.values
        self._run(step.body, scope)
        case.disablers = {key: place for key, place in scope.disablers.items() if key[0] == "skip"}
        for name in (self.helpers.keys() & {*step.names, *_vocabulary(step)}) - outer.values.keys():
            case.uses.update(*map(_vocabulary, self.helpers[name].values()))

    def _loop(self, step: Statement, table: Value, scope: _Scope) -> None:
        rows = _rows(table.full)
        if rows is None or len(rows) * scope.copies > _MOST_ROWS:
            source = _spell(step.words, replace(scope, values=dict.fromkeys(scope.values, _UNKNOWN))).shape
            rows, scope = (
                [("_", "(", *table.full, ")")],
                replace(scope, guard=_joined(scope.guard, Value(source, source))),
            )
        for row in rows:
            inner = replace(scope, disablers=dict(scope.disablers), copies=scope.copies * len(rows), row=row)
            if not languages.of(scope.path).has_bare_keys and row[1:2] == (
                ":",
            ):  # a dictionary gives its keys, or its items
                row = row[:1] if len(step.names) == 1 else ("(", row[0], ",", *row[2:], ")")
            _bind(step.names, Value(row, row), inner, exact=row[:1] != ("{",) or bool(_fields(row)))
            self._run(step.body, inner)
            scope.disablers.update(_without(inner.disablers, "continue", "break") if inner.row is rows[-1] else {})

    def _follow(self, words: Words, scope: _Scope) -> int | None:
        """Run the helpers that the words call. Returns where the first call is."""
        first = None
        for index, word in enumerate(words[:-1]):
            is_method = index > 1 and words[index - 1] == "." and words[index - 2] not in scope.modules
            if word not in self.helpers or words[index + 1] != "(" or is_method:
                continue
            known = self.helpers[word]
            path = scope.path if scope.path in known else next(iter(known))
            is_visible = (
                path == scope.path
                or word in scope.modules
                or "." in words[:index]
                or not languages.of(path).imports_helpers
            )
            if not is_visible or word in scope.calls or len(scope.calls) >= _DEEPEST_CALL:
                continue
            helper = known[path]
            inner = replace(scope.inner(), path=path, modules=self._imported[path], calls=(*scope.calls, word))
            self._called.add(id(helper))
            given = [_spell(cell, scope) for cell in cells(words, index + 1)]
            for number, name in enumerate(helper.names):
                named = [Value(value.shape[2:], value.full[2:]) for value in given if value.shape[:2] == (name, "=")]
                _bind((name,), [*named, *given[number:], _UNKNOWN][0], inner, exact=True)
            claims = len(scope.case.claims)
            self._run(helper.body, inner)
            scope.disablers.update(_without(inner.disablers, "return"))
            if first is None and len(scope.case.claims) > claims:
                first = 0 if "(" not in words[:index] and closer(words, index + 1) == len(words) - 1 else index + 1
        return first


def _is_collected(path: str) -> bool:
    return paths.is_test_module(path) or (languages.of(path).has_inline_tests and not paths.is_fixture(path))


def _spell(words: Words, scope: _Scope) -> Value:
    shape: list[str] = []
    full: list[str] = []
    index = 0
    while index < len(words):
        word, ahead, last = words[index], words[index + 1 : index + 4], words[index - 1] if index else ""
        index += 1
        is_module = word in scope.modules and word not in scope.values and ahead[::2] == (".", "(")
        if word.islower() and last != "." and (is_module or ahead[:1] == ("::",)):
            index += 1  # where a function is imported from is no part of the assertion
            continue
        is_label = (
            last == "."
            or ahead[:1] == ("=",)
            or (ahead[:1] == (":",) and last in ("{", ",") and languages.of(scope.path).has_bare_keys)
        )
        value = Value((word,), (word,)) if is_label else scope.values.get(word, Value((word,), (word,)))
        if ahead[:1] == (".",) and ahead[2:] != ("(",) and len(ahead) > 1 and (fields := _fields(value.shape)):
            value, index = Value(*[fields.get(ahead[1], ("unset",))] * 2), index + 2
        elif ahead[::2] == ("[", "]") and (entry := _entry(value, scope.values.get(ahead[1]))):
            value, index = Value(_UNKNOWN.shape, entry), index + 3
        shape += value.shape
        full += value.full
    return Value(tuple(shape), tuple(full[:_LONGEST_VALUE]))


def _bind(names: Words, value: Value, scope: _Scope, *, exact: bool) -> None:
    """Data that is not `exact`, such as a sample that many tests share, may grow."""
    parts = dict.fromkeys(names, value)
    if len(names) > 1 and value.full[:1] in (("(",), ("[",)) and len(found := cells(value.full)) == len(names):
        parts = {name: Value(cell, cell) for name, cell in zip(names, found, strict=True)}
    elif len(names) > 1 and (fields := _fields(value.full)):
        parts = {name: Value(*[fields.get(name, value.full)] * 2) for name in names}
    for name, (shape, full) in parts.items():
        is_computed = "_" in shape or bool(_callees(shape))
        is_data = not is_computed and (exact or len(shape) < 3) and len(shape) < _LONGEST_VALUE
        scope.values[name] = Value(shape if is_data else _UNKNOWN.shape, full)


def _rows(words: Words) -> list[Words] | None:
    """The rows of a table that is written out, such as `[(1, 2), (3, 4)]` or Go's `[]struct{…}{{1, 2}, {3, 4}}`."""
    index = 0
    while index < len(words):
        end, last = closer(words, index), words[index - 1] if index else ""
        is_literal = words[index] == "{" or (words[index] in OPENERS and not is_name(last) and last not in CLOSERS)
        if is_literal and len(words) - end < 12 and _AFTER_TABLE.fullmatch("".join(f" {w}" for w in words[end + 1 :])):
            return None if "for" in words or "if" in words[:index] else cells(words, index)
        index = end + 1
    return None


def _entry(table: Value, key: Value | None) -> Words:
    return _fields(table.full).get(key.full[0].strip("\"'"), ()) if key and len(key.full) == 1 else ()


def _fields(words: Words) -> dict[str, Words]:
    parts = cells(words) if words[:1] == ("{",) else []
    return {part[0].strip("\"'"): part[2:] for part in parts if part[1:2] == (":",)}


def _bare(words: Words) -> Words:
    """Without what a formatter adds and removes: parentheses, semicolons, last commas and quotes around a key."""
    kept = []
    for last, word, after in zip(("", *words), words, (*words[1:], ")"), strict=False):
        is_trailing, is_leading = word == "," and after in (*CLOSERS, ">"), word == "|" and last in ("<", "(", ":", "=")
        if word not in ("(", ")", ";") and not is_trailing and not is_leading:
            kept.append(word.strip('"') if after == ":" and last in ("{", ",") else word)
    return tuple(kept)


def _callees(words: Words) -> set[str]:
    return {word for word, after in pairwise(words) if after == "(" and is_name(word)}


def _joined(guard: Value, value: Value) -> Value:
    return Value(guard.shape + value.shape, guard.full + value.full)


def _without(disablers: Brakes, *kinds: str) -> Brakes:
    return {key: place for key, place in disablers.items() if key[0] not in kinds}


def _vocabulary(step: Statement) -> set[str]:
    return {word for part in walk([step]) for word in part.words}
