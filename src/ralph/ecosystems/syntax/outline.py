"""An outline: test code in any language, reduced to the statements that decide what it checks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from ralph.ecosystems.syntax.words import Words

Keys = tuple[str, ...]  # the way to a value in a settings file

Kind = Literal[
    "test",  # `name` is run by the runner, with the fixtures `names`
    "helper",  # `name` is run when it is called, with the parameters `names`
    "suite",  # holds tests
    "closure",  # `body` runs in place, and has its own `return`; with `words`, only if that call runs it
    "guard",  # `body` runs on the condition `words`
    "loop",  # `body` runs with `names` taken from each row of `words`
    "import",  # `name` comes from `words`
    "bind",  # `names` get the value `words`
    "lazy",  # `name` stands for `words`, whose own variables are looked up where it is used
    "stub",  # the functions `names` are replaced
    "assert",  # `words` must hold; an equality is spelled `actual == expected`, and a negation `! words`
    "fail",  # an assertion whose condition is the guards around it
    "exit",  # ends the function or the round of the loop
    "skip",  # ends, hides or disarms the test, or every test of the suite; only a new one is reported
    "focus",  # decides which other tests run or count
    "do",
]


@dataclass(slots=True)
class Statement:
    kind: Kind
    line: int = field(compare=False)
    words: Words = ()
    body: tuple["Statement", ...] = ()
    name: str = ""
    names: Words = ()
    end: int = field(default=0, compare=False)  # the last line of `words`, if it is not the first


Body = tuple[Statement, ...]


def walk(statements: Iterable[Statement]) -> Iterator[Statement]:
    """Visit statements and all that they hold."""
    for statement in statements:
        yield statement
        if statement.body:
            yield from walk(statement.body)


def compiled_if(line: int, condition: Words, body: Body) -> Statement:
    """Put code under a preprocessor's condition, which guards its statements and may skip its tests."""
    skip = Statement("skip", line, condition)
    inside = (replace(each, body=(skip, *each.body)) if each.kind in ("test", "suite") else each for each in body)
    has_tests = any(each.kind in ("test", "suite") for each in body)
    return Statement("guard", line, () if has_tests else condition, tuple(inside))
