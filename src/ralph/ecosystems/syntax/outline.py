"""An outline: test code in any language, reduced to the statements that decide what it checks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from ralph.ecosystems.syntax.words import Words

FUNCTION = "<function>"  # stands for a function that is written inside an expression

Kind = Literal[
    "test",  # `name` is run by the runner, with the fixtures `names`
    "helper",  # `name` is run when it is called, with the parameters `names`
    "suite",  # holds tests
    "closure",  # `body` runs in place, and has its own `return`; with `words`, only if that call runs it
    "guard",  # `body` runs on the condition `words`
    "loop",  # `body` runs with `names` taken from each row of `words`, and `name` from its key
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
    lines: range = field(compare=False)
    words: Words = ()
    body: "Body" = ()
    name: str = ""
    names: Words = ()
    text: bytes = b""  # of a function, as it is written

    @property
    def defined(self) -> Words:
        """The names that it gives a meaning to."""
        return self.names if self.kind == "bind" else (self.name,)


Body = tuple[Statement, ...]


def walk(statements: Iterable[Statement]) -> Iterator[Statement]:
    """Visit statements and all that they hold."""
    for statement in statements:
        yield statement
        if statement.body:
            yield from walk(statement.body)


def flattened(statements: Iterable[Statement]) -> Words:
    """Give what some statements do as one run of words. The names of their variables and a last `return` are lost."""
    found = [each for each in statements if each.kind != "closure" or not each.words]  # the call has its words
    if found and found[-1].kind == "exit":
        found.pop()
    return tuple(word for each in found for word in (*each.words, *flattened(each.body), ";"))


def as_function(statements: Iterable[Statement]) -> Words:
    """Spell statements as a function that is written inside an expression."""
    return (FUNCTION, "{", *flattened(statements), "}")


def guarded(lines: range, condition: Words, body: Body) -> Iterator[Statement]:
    """Put code under a condition, which guards its statements and may skip its tests."""
    skip = Statement("skip", lines, condition)
    if statements := tuple(each for each in body if each.kind not in ("test", "suite", "helper")):
        yield Statement("guard", lines, condition, statements)
    for each in body:
        if each.kind == "helper":
            yield each
        elif each.kind in ("test", "suite"):  # in a guard of its own, since another branch may define the same name
            yield Statement("guard", lines, body=(replace(each, body=(skip, *each.body)),))
