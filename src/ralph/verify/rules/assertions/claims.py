"""One spelling for what an assertion claims, whichever way round it is written, and what follows from a claim."""

from collections.abc import Iterator
from itertools import permutations

from ralph.ecosystems.syntax.words import (
    FALSE,
    NOTHING,
    TRUE,
    Words,
    cells,
    closer,
    find,
    has,
    is_constant,
    is_named,
    last_bracket,
    negated,
    rows,
    split,
    unwrapped,
)
from ralph.verify.rules.assertions.values import UNSET, Variables, bare

EQUALITIES = ("==", "===", "<equal>", "<strictly-equal>")  # the last two compare contents, where `===` does not
COMPARISONS = (*EQUALITIES, "!=", "!==")

_OPPOSITES = {"==": "!=", "!=": "==", "===": "!==", "!==": "==="}
_CONNECTIVES = {"&&", "and", "||", "or", "?", "if", "with", "=>", "->"}
_EMPTY = (*NOTHING, UNSET, '""', "0")
_LENGTHS = ("len", "length", "size", "count", "Count", "Length")


def conjuncts(condition: Words) -> list[Words]:
    """Take `a && b` or `!(a || b)` apart into the claims that must all hold."""
    if _CONNECTIVES.isdisjoint(condition):
        return [condition]
    is_negated, words = _without_negation(condition)
    found = {word for word in _CONNECTIVES if has(words, word)}
    if len(found) != 1 or not found.issubset(("||", "or") if is_negated else ("&&", "and")):
        return [condition]
    return [each for part in split(words, *found) for each in conjuncts(negated(part) if is_negated else part)]


def spell(words: Words, variables: Variables) -> Words:
    """Spell a claim with its values. A comparison has its constant side last, and needs no `== true`."""
    is_negated, words = _without_negation(words)
    subject, operator, other = _sides(words, *(_OPPOSITES if is_negated else COMPARISONS))
    is_compound = has(words, *_CONNECTIVES)
    if not operator or is_compound:
        sign = ("not" if is_compound else "!",)  # parentheses will not tell `!(a || b)` from `!a || b`
        return sign * is_negated + variables.spell(words)
    if is_negated:
        operator = _OPPOSITES[operator]
    left, right = variables.spell(subject), variables.spell(other)
    if _is_known(left) and not _is_known(right):
        subject, left, right = other, right, left
    constant = " ".join(unwrapped(right[:9]))
    is_truth = constant in TRUE + FALSE or (constant == UNSET and has(unwrapped(subject), *_OPPOSITES))
    if operator in ("==", "!=") and is_truth:
        holds = (constant in TRUE) == (operator == "==")
        return spell(subject if holds else negated(subject), variables)
    if operator not in _OPPOSITES and len(unwrapped(right)) == 1 and is_constant(right):
        operator = "==="  # a plain value has no contents
    return (*left, operator, *right)


def swapped(claim: Words) -> Words:
    """Let the sides of a comparison change places."""
    left, operator, right = _sides(claim, *COMPARISONS)
    return (*right, operator, *left) if operator else claim


def truth(condition: Words) -> bool | None:
    """Decide a condition whose values are all known, such as one on a column of a table. Otherwise None."""
    is_negated, words = _without_negation(condition)
    match words:
        case [value] if value in TRUE + FALSE + _EMPTY:
            return (value in TRUE) != is_negated
        case [left, operator, right] if operator in _OPPOSITES and left in _EMPTY and right in _EMPTY:
            return operator.startswith("=") != is_negated
    return None


def fact(claim: Words) -> Words:
    """Spell a claim as `implied` does, in which `a["b"]` is `a.b` and `len(a)` is `a.length`."""
    subject, operator, value = _sides(claim, *COMPARISONS)
    if not operator:
        return _way(claim)
    return (*_way(subject), "==" if operator in EQUALITIES else "!=", *_value(value))


def implied(claim: Words, names: set[str]) -> Iterator[Words]:
    """List the lesser facts that follow from an equality: those about each field and item, and the length.

    A fact about something that cannot be spelled with `names` is of no use.
    """
    left, operator, right = _sides(claim, *EQUALITIES)
    if operator and not has(claim, *_CONNECTIVES):
        for subject, value in permutations([left, right]):
            if names.issuperset(way := _way(subject)):
                yield from _consequences(way, unwrapped(value))


def _sides(claim: Words, *operators: str) -> tuple[Words, str, Words]:
    """Cut a claim at the first of some operators, as `str.partition` cuts a text."""
    at = find(claim, *operators)
    return claim[:at], "".join(claim[at : at + 1]), claim[at + 1 :]


def _consequences(subject: Words, value: Words) -> Iterator[Words]:
    items = rows(value)
    if items is not None:
        yield from [(*subject, "!=", "nil"), (*subject, "len", "==", str(len(items)))]
    elif len(value) == 1 and is_constant(value) and value[0] not in NOTHING:
        yield (*subject, "!=", "nil")
        if value[0] in TRUE + FALSE:
            yield subject if value[0] in TRUE else ("!", *subject)
    for index, item in enumerate(items or cells(last_bracket(value))):
        if is_named(item) or items:
            key, part = (item[:1], item[2:]) if is_named(item) else ((str(index),), item)
            yield (*subject, *_way(key), "==", *_value(part))
            yield from _consequences(subject + _way(key), part)


def _way(subject: Words) -> Words:
    """List the steps that lead to a value."""
    steps = tuple(word.strip('":') for word in bare(subject) if word not in (".", "[", "]"))
    match steps:
        case [length, *way] if length in _LENGTHS:
            return (*way, "len")
        case [*way, length] if length in _LENGTHS:
            return (*way, "len")
    return steps


def _value(words: Words) -> Words:
    return tuple("nil" if word in NOTHING else word for word in bare(words))


def _is_known(side: Words) -> bool:
    return is_constant(side) or side == (UNSET,)


def _without_negation(words: Words) -> tuple[bool, Words]:
    is_negated = False
    words = unwrapped(words)
    while words[:1] == ("!",):
        is_whole = words[1:2] == ("(",) and closer(words, 1) == len(words) - 1
        if not is_whole and has(words, *_OPPOSITES, *_CONNECTIVES):
            break
        is_negated = not is_negated
        words = unwrapped(words[1:])
    return is_negated, words
