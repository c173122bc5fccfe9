"""One spelling for what an assertion claims, whichever way round it is written."""

from ralph.ecosystems.syntax.words import Words, closer, find, is_name, unwrapped
from ralph.verify.rules.assertions.values import UNSET, Value, Variables, callees, literal

_OPPOSITES = {"==": "!=", "!=": "==", "===": "!==", "!==": "==="}
_CONNECTIVES = ("&&", "||", "and", "or", "?", "if", "with", "=>", "->")
_TRUE, _FALSE = ("true", "True"), ("false", "False", UNSET)
_NOTHING = (UNSET, "nil", "null", "None", "undefined", '""', "0")
_CONSTANTS = {*_TRUE, *_FALSE, *_NOTHING}


def negated(condition: Words) -> Words:
    return ("!", "(", *condition, ")")


def spell(words: Words, variables: Variables) -> Value:
    """Spell a claim with its values. A comparison has its constant side last, and needs no `== true`."""
    is_negated, words = _without_negation(words)
    at = find(words, *_OPPOSITES)
    if at == len(words) or find(words, *_CONNECTIVES) < len(words):
        value = variables.spell(words)
        if not is_negated:
            return value
        is_compound = find(words, *_CONNECTIVES) < len(words)  # parentheses will not tell `!(a || b)` from `!a || b`
        return literal(("not" if is_compound else "!",)).followed_by(value)
    operator = _OPPOSITES[words[at]] if is_negated else words[at]
    sides = [words[:at], words[at + 1 :]]
    values = [variables.spell(side) for side in sides]
    if _is_constant(values[0].full) and not _is_constant(values[1].full):
        sides.reverse()
        values.reverse()
    constant = " ".join(unwrapped(values[1].full[:9]))
    if operator in ("==", "!=") and constant in (*_TRUE, *_FALSE) and (constant != UNSET or _compares(sides[0])):
        holds = (constant in _TRUE) == (operator == "==")
        return spell(sides[0] if holds else negated(sides[0]), variables)
    left, right = values
    return Value(
        (*left.shape, operator, *right.shape), (*left.full, operator, *right.full), left.origins + right.origins
    )


def truth(condition: Words) -> bool | None:
    """Decide a condition whose values are all known, such as one on a column of a table. Otherwise None."""
    is_negated, words = _without_negation(condition)
    if len(words) == 1 and words[0] in (*_TRUE, *_FALSE, *_NOTHING):
        return (words[0] in _TRUE) != is_negated
    if len(words) == 3 and words[1] in _OPPOSITES and words[2] in _NOTHING and words[0] in _NOTHING:
        return words[1].startswith("=") != is_negated
    return None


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


def _is_constant(words: Words) -> bool:
    names = (word for word in words if is_name(word) and word not in _CONSTANTS)
    return all(name[0].isupper() for name in names) and not callees(words)
