"""The values of a test's variables, so that an assertion can be spelled without their names."""

import functools
import re
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from ralph.ecosystems.syntax.words import Words, callees, cells, last_bracket, unwrapped
from ralph.verify.rules.assertions.sides import LineRange, Side

UNSET = "unset"  # the value of a field that a row leaves out
UNKNOWN = ("_",)
_LONGEST_VALUE = 20_000
_MOST_ORIGINS = 6
# The start of a tuple, in any language's way to write one
_ROW = re.compile(
    r"[(\[]|new object \[|(?:\S+ ){,2}(?:of|arguments|argumentSet|arrayOf|listOf|row|Pair|Triple|TestCaseData) \("
)


class Computed(str):
    """A word that came into an assertion with a variable whose value is computed, and not written out."""

    __slots__ = ()


def shape(words: Words) -> Words:
    """Put `_` in place of each computed value."""
    found: list[str] = []
    for kind, run in groupby(words, type):
        found += UNKNOWN if kind is Computed else run
    return tuple(found)


def written_out(words: Words) -> Words:
    """Let words count as data, wherever they came from."""
    return tuple(map(str, words))


class Value(Struct, frozen=True, gc=False):
    words: Words = UNKNOWN
    origins: tuple[LineRange, ...] = ()  # where it and its own variables were set, the nearest first
    is_lazy: bool = False  # its variables are looked up where it is used


class Variables(Struct):
    side: Side  # in which the code stands
    values: dict[str, Value]

    def spell(self, words: Words) -> Words:
        """Put each variable's value in its place. Where a function is imported from is no part of the result."""
        found: list[str] = []
        index = 0
        has_paths = "::" in words
        while index < len(words):
            word = words[index]
            if word in self.values and not self._is_label(words, index):
                value, length = self._look_up(word, words[index + 1 : index + 4])
                found += value
                index += length
            elif (word in self.side.imports or has_paths) and self._is_module(words, index):
                index += 2
            else:
                found.append(word)
                index += 1
        return tuple(found[:_LONGEST_VALUE])

    def origins(self, words: Words) -> tuple[LineRange, ...]:
        """List the statements that gave the variables among some words their values."""
        return sum((self.values[word].origins for word in words if word in self.values), ())[:_MOST_ORIGINS]

    def bind(self, names: Words, words: Words, origins: tuple[LineRange, ...] = (), *, exact: bool = True) -> None:
        """Give variables a value, or its parts. Data that is not `exact`, such as a shared sample, may grow."""
        for name, part in zip(names, _parts(names, words), strict=True):
            is_computed = "_" in part or Computed in map(type, part) or callees(part)
            is_data = not is_computed and len(part) < (_LONGEST_VALUE if exact else 3)
            self.values[name] = Value(part if is_data else tuple(map(Computed, part)), origins)
        self.values.pop("_", None)  # it takes a place in a pattern, and holds nothing

    def _is_label(self, words: Words, index: int) -> bool:
        before, after = words[index - 1] if index else "", words[index + 1 : index + 2]
        is_key = after == (":",) and before in ("{", ",", "(") and self.side.language.has_bare_keys
        return before == "." or after == ("=",) or is_key

    def _is_module(self, words: Words, index: int) -> bool:
        word = words[index]
        ahead = words[index + 1 : index + 4]
        is_qualifier = ahead[:1] == ("::",) or (word in self.side.imports and ahead[::2] == (".", "("))
        return is_qualifier and word.islower() and words[index - 1 : index] != (".",)

    def _look_up(self, name: str, ahead: Words) -> tuple[Words, int]:
        """Give the value of a variable, or of its field or entry, and the number of words that it stands for."""
        value = self.values[name]
        if value.is_lazy:
            others = replace(self, values=self.values | {name: Value((name,))})
            self.bind((name,), others.spell(value.words), value.origins + others.origins(value.words))
        words = self.values[name].words
        match ahead:
            case (".", field, *rest) if rest != ["("] and (found := fields(shape(words))):
                return found.get(field, (UNSET,)), 3
            case ("[", index, "]") if index in self.values:
                if entry := fields(words).get(" ".join(self.values[index].words).strip('"')):
                    return tuple(map(Computed, entry)), 4
        return words, 1


def _parts(names: Words, words: Words) -> list[Words]:
    """Take a value apart for the names of a pattern. Each gets the whole if it cannot be taken apart."""
    if len(names) == 1:
        return [words if words[-2:] == (",", ")") else unwrapped(words)]
    found = cells(last_bracket(written_out(words)))
    if len(found) == len(names) and _ROW.match(" ".join(words[:4])):
        return found
    named = fields(words)
    return [named.get(name, words) for name in names]


@functools.lru_cache(maxsize=256)  # a large table may be looked up for each of its rows
def fields(words: Words) -> dict[str, Words]:
    """Read the fields of `{a: 1, "b": 2}`. Other words have none."""
    parts = cells(words) if words[:1] == ("{",) else []
    return {part[0].strip('"'): written_out(part[2:]) for part in parts if part[1:2] == (":",)}


def bare(words: Words) -> Words:
    """Leave out what a formatter adds and removes: parentheses, semicolons, last commas and quotes around a key."""
    kept = []
    for before, word, after in zip((" ", *words), words, (*words[1:], ")"), strict=False):
        if word in "();" or (word == "," and after in ")]}>") or (word == "|" and before in "<(:="):
            continue
        kept.append(type(word)(word.strip('"')) if after == ":" and before in ("{", ",") else word)
    return tuple(kept)
