"""The steps of an outline, and the words that they are made of."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

Words = tuple[str, ...]
Keys = tuple[str, ...]  # the way to a value in a settings file
OPENERS, CLOSERS = ("(", "[", "{"), (")", "]", "}")

Kind = Literal[
    "test",  # `name` is run by the runner, with the fixtures `names`
    "helper",  # `name` is run when it is called, with the parameters `names`
    "suite",  # holds tests
    "closure",  # `body` runs in place, and has its own `return`; with `words`, only if that call runs it
    "guard",  # `body` runs on the condition `words`
    "loop",  # `body` runs with `names` taken from each row of `words`
    "import",  # `name` comes from `words`
    "bind",  # `names` get the value `words`
    "stub",  # the functions `names` are replaced
    "assert",
    "fail",  # an assertion whose condition is the guards around it
    "exit",  # ends the function or the round of the loop
    "skip",  # ends or disarms the test, or every test of the suite
    "focus",  # decides which other tests run or count
    "do",
]


@dataclass(frozen=True)
class Statement:
    kind: Kind
    line: int = field(compare=False)
    words: Words = ()
    body: tuple["Statement", ...] = ()
    name: str = ""
    names: Words = ()
    end: int = field(default=0, compare=False)  # the last line, if it is not the first


def walk(steps: Iterable[Statement]) -> Iterator[Statement]:
    for step in steps:
        yield step
        yield from walk(step.body)


def is_name(word: str) -> bool:
    return word.replace("$", "_").isidentifier()


def closer(words: Words, start: int) -> int:
    """Where the bracket at `start` is closed."""
    depth = 0
    for index in range(start, len(words)):
        depth += (words[index] in OPENERS) - (words[index] in CLOSERS)
        if not depth:
            return index
    return len(words)


def cells(words: Words, start: int = 0) -> list[Words]:
    """What lies between the commas of the bracket at `start`."""
    found, first, index, end = [], start + 1, start + 1, closer(words, start)
    while index < end:
        if words[index] == ",":
            found.append(words[first:index])
            first = index + 1
        index = closer(words, index) + 1
    return [*found, words[first:end]] if first < end else found
