"""The values of a test's variables, so that an assertion can be spelled without their names."""

import functools
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ralph.ecosystems.syntax.outline import Statement
from ralph.ecosystems.syntax.words import Words, callees, cells, last_cells

UNSET = "unset"  # the value of a field that a row leaves out
_LONGEST_VALUE = 20_000
_MOST_ORIGINS = 6
_SPARE, _STARTS, _ENDS = {"(", ")", ";"}, {"<", "(", ":", "="}, {")", "]", "}", ">"}
_MAKE_ROWS = {"of", "arguments", "argumentSet", "arrayOf", "listOf", "row", "Pair", "Triple", "TestCaseData"}


class LineRange(NamedTuple):
    path: str
    line: int
    end: int = 0  # the last line, if it is not the first


class Value(Struct, frozen=True, gc=False):
    shape: Words  # with `_` for a variable whose value is computed
    full: Words  # with that value in its place
    origins: tuple[LineRange, ...] = ()  # where its variables got their values, the nearest first

    def followed_by(self, other: "Value") -> "Value":
        return Value(self.shape + other.shape, self.full + other.full, (self.origins + other.origins)[:_MOST_ORIGINS])


def literal(words: Words) -> Value:
    return Value(words, words)


EMPTY, UNKNOWN = literal(()), literal(("_",))


class Variables(Struct):
    modules: set[str]  # the names that the file imports
    has_bare_keys: bool
    values: dict[str, Value] = {}
    lazy: dict[str, tuple[Statement, LineRange]] = {}

    def copy(self) -> "Variables":
        return replace(self, values=dict(self.values), lazy=dict(self.lazy))

    def spell(self, words: Words) -> Value:
        """Put each variable's value in its place. Where a function is imported from is no part of the result."""
        shape: list[str] = []
        full: list[str] = []
        origins: tuple[LineRange, ...] = ()
        index, has_paths = 0, "::" in words
        while index < len(words):
            word = words[index]
            if (word in self.values or word in self.lazy) and not self._is_label(words, index):
                value, index = self._look_up(words, index)
                shape += value.shape
                full += value.full
                origins += value.origins
            elif (word in self.modules or has_paths) and self._is_module(words, index):
                index += 2
            else:
                shape.append(word)
                full.append(word)
                index += 1
        return Value(tuple(shape), tuple(full[:_LONGEST_VALUE]), origins[:_MOST_ORIGINS])

    def bind(self, names: Words, value: Value, *, exact: bool) -> None:
        """Give variables a value, or its parts. Data that is not `exact`, such as a shared sample, may grow."""
        for name, part in _parts(names, value).items():
            if name == "_":  # it takes a place in a pattern, and holds nothing
                continue
            shape, full = part.shape, part.full
            is_computed = "_" in shape or bool(callees(shape))
            is_data = not is_computed and (exact or len(shape) < 3) and len(shape) < _LONGEST_VALUE
            self.values[name] = Value(shape if is_data else UNKNOWN.shape, full, value.origins)

    def _is_label(self, words: Words, index: int) -> bool:
        before, after = words[index - 1] if index else "", words[index + 1 : index + 2]
        is_key = self.has_bare_keys and after == (":",) and before in ("{", ",", "(")
        return before == "." or after == ("=",) or is_key

    def _is_module(self, words: Words, index: int) -> bool:
        word, ahead = words[index], words[index + 1 : index + 4]
        is_qualifier = ahead[:1] == ("::",) or (word in self.modules and ahead[::2] == (".", "("))
        return is_qualifier and word.islower() and words[index - 1 : index] != (".",)

    def _look_up(self, words: Words, index: int) -> tuple[Value, int]:
        """Give the value of a variable, or of its field or entry, and the place of the next word."""
        value, ahead = self._value(words[index]), words[index + 1 : index + 4]
        if ahead[:1] == (".",) and len(ahead) > 1 and ahead[2:] != ("(",) and (found := fields(value.shape)):
            return literal(found.get(ahead[1], (UNSET,))), index + 3
        if ahead[::2] == ("[", "]"):
            key = self.values.get(ahead[1], EMPTY).full
            if len(key) == 1 and (entry := fields(value.full).get(key[0].strip('"'))):
                return Value(UNKNOWN.shape, entry), index + 4
        return value, index + 1

    def _value(self, name: str) -> Value:
        if name in self.values:
            return self.values[name]
        definition, place = self.lazy[name]
        others = replace(self, values={}, lazy={other: each for other, each in self.lazy.items() if other != name})
        value = others.spell(definition.words)
        self.bind((name,), replace(value, origins=(place, *value.origins)), exact=True)
        return self.values[name]


def _parts(names: Words, value: Value) -> dict[str, Value]:
    if len(names) > 1:
        found = last_cells(value.full) if _is_row(value.full) else []
        if len(found) == len(names):
            return {name: literal(cell) for name, cell in zip(names, found, strict=True)}
        if named := fields(value.full):
            return {name: literal(named.get(name, value.full)) for name in names}
    elif value.full[:1] == ("(",) and len(found := cells(value.full)) == 1 and len(found[0]) == len(value.full) - 2:
        return dict.fromkeys(names, Value(value.shape[1:-1] or value.shape, found[0]))
    return dict.fromkeys(names, value)


def _is_row(words: Words) -> bool:
    """Whether words are a tuple, in any language's way to write one."""
    head = words[: words.index("(")] if "(" in words[:4] else ()
    return words[:1] in (("(",), ("[",)) or words[:3] == ("new", "object", "[") or bool(_MAKE_ROWS.intersection(head))


@functools.lru_cache(maxsize=256)
def fields(words: Words) -> dict[str, Words]:
    """Read the fields of `{a: 1, "b": 2}`. Other words have none."""
    parts = cells(words) if words[:1] == ("{",) else []
    return {part[0].strip('"'): part[2:] for part in parts if part[1:2] == (":",)}


def bare(words: Words) -> Words:
    """Leave out what a formatter adds and removes: parentheses, semicolons, last commas and quotes around a key."""
    kept = []
    for before, word, after in zip(("", *words), words, (*words[1:], ")"), strict=False):
        is_spare = word in _SPARE or (word == "," and after in _ENDS) or (word == "|" and before in _STARTS)
        if not is_spare:
            kept.append(word.strip('"') if after == ":" and before in ("{", ",") else word)
    return tuple(kept)
