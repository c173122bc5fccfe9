"""One spelling for what an assertion claims, whichever way round it is written, and what follows from a claim."""

from collections.abc import Iterator

from ralph.ecosystems.syntax.words import (
    FALSE,
    NOTHING,
    TRUE,
    Words,
    closer,
    find,
    is_constant,
    last_cells,
    negated,
    rows,
    split,
    unwrapped,
)
from ralph.verify.rules.assertions.values import UNSET, Value, Variables, bare, literal

EQUALITIES = ("==", "===", "<equal>", "<strictly-equal>")  # the last two compare contents, where `===` does not
COMPARISONS = (*EQUALITIES, "!=", "!==")

_OPPOSITES = {"==": "!=", "!=": "==", "===": "!==", "!==": "==="}
_AND, _OR = ("&&", "and"), ("||", "or")
_CONNECTIVES = (*_AND, *_OR, "?", "if", "with", "=>", "->")
_UNTRUE = (*FALSE, UNSET)
_EMPTY = (*NOTHING, UNSET, '""', "0")
_LENGTHS = ("len", "length", "size", "count", "Count", "Length")


def conjuncts(condition: Words) -> list[Words]:
    """Take `a && b` or `!(a || b)` apart into the claims that must all hold."""
    if not any(word in condition for word in (*_AND, *_OR)):
        return [condition]
    is_negated, words = _without_negation(condition)
    found = {word for word in _CONNECTIVES if find(words, word) < len(words)}
    if len(found) != 1 or not found.issubset(_OR if is_negated else _AND):
        return [condition]
    return [each for part in split(words, *found) for each in conjuncts(negated(part) if is_negated else part)]


def spell(words: Words, variables: Variables) -> Value:
    """Spell a claim with its values. A comparison has its constant side last, and needs no `== true`."""
    is_negated, words = _without_negation(words)
    at = find(words, *(_OPPOSITES if is_negated else COMPARISONS))
    is_compound = find(words, *_CONNECTIVES) < len(words)
    if at == len(words) or is_compound:
        sign = ("not" if is_compound else "!",)  # parentheses will not tell `!(a || b)` from `!a || b`
        return literal(sign if is_negated else ()).followed_by(variables.spell(words))
    operator = _OPPOSITES[words[at]] if is_negated else words[at]
    sides = [(side, variables.spell(side)) for side in (words[:at], words[at + 1 :])]
    (subject, left), (_, right) = sorted(sides, key=lambda side: is_constant(side[1].full) or side[1].full == (UNSET,))
    constant = " ".join(unwrapped(right.full[:9]))
    if operator in ("==", "!=") and constant in (*TRUE, *_UNTRUE) and (constant != UNSET or _compares(subject)):
        holds = (constant in TRUE) == (operator == "==")
        return spell(subject if holds else negated(subject), variables)
    if operator not in _OPPOSITES and len(unwrapped(right.full)) == 1 and is_constant(right.full):
        operator = "==="  # a plain value has no contents
    return left.followed_by(literal((operator,))).followed_by(right)


def truth(condition: Words) -> bool | None:
    """Decide a condition whose values are all known, such as one on a column of a table. Otherwise None."""
    is_negated, words = _without_negation(condition)
    if len(words) == 1 and words[0] in (*TRUE, *FALSE, *_EMPTY):
        return (words[0] in TRUE) != is_negated
    if len(words) == 3 and words[1] in _OPPOSITES and words[2] in _EMPTY and words[0] in _EMPTY:
        return words[1].startswith("=") != is_negated
    return None


def fact(claim: Words) -> Words:
    """Spell a claim as `implied` does, in which `a["b"]` is `a.b` and `len(a)` is `a.length`."""
    at = find(claim, *COMPARISONS)
    subject = tuple(word.strip('":') for word in bare(claim[:at]) if word not in (".", "[", "]"))
    if subject and subject[0] in _LENGTHS:
        subject = (*subject[1:], "len")
    elif subject and subject[-1] in _LENGTHS:
        subject = (*subject[:-1], "len")
    operator = () if at == len(claim) else ("==" if claim[at] in EQUALITIES else "!=",)
    return (*subject, *operator, *("nil" if word in NOTHING else word for word in bare(claim[at + 1 :])))


def implied(claim: Words) -> Iterator[Words]:
    """List the lesser facts that follow from an equality: those about each field and item, and the length."""
    at = find(claim, *EQUALITIES)
    if at == len(claim) or find(claim, *_CONNECTIVES) < len(claim):
        return
    one, other = unwrapped(claim[:at]), unwrapped(claim[at + 1 :])
    for subject, value in ((one, other), (other, one)):
        yield from map(fact, _consequences(subject, value))


def _consequences(subject: Words, value: Words) -> Iterator[Words]:
    items = rows(value)
    if len(value) == 1 and value[0] in (*TRUE, *FALSE):
        yield subject if value[0] in TRUE else ("!", *subject)
    if items is not None or (is_constant(value) and len(value) == 1 and value[0] not in NOTHING):
        yield (*subject, "!=", "nil")
    if items is not None:
        yield (*subject, "len", "==", str(len(items)))
    for index, item in enumerate(items or last_cells(value)):
        is_field = item[1:2] in ((":",), ("=",), ("=>",))
        if is_field or items:
            key, part = (item[0], item[2:]) if is_field else (str(index), item)
            yield (*subject, key, "==", *part)
            yield from _consequences((*subject, key), part)


def _without_negation(words: Words) -> tuple[bool, Words]:
    is_negated, words = False, unwrapped(words)
    while words[:1] == ("!",):
        is_whole = words[1:2] == ("(",) and closer(words, 1) == len(words) - 1
        if not is_whole and (_compares(words) or find(words, *_CONNECTIVES) < len(words)):
            break
        is_negated, words = not is_negated, unwrapped(words[1:])
    return is_negated, words


def _compares(words: Words) -> bool:
    words = unwrapped(words)
    return find(words, *_OPPOSITES) < len(words)
