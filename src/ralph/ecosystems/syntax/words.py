"""Code as a flat run of words, in which layout and comments no longer show."""

import functools
import re
from collections.abc import Iterable
from itertools import pairwise

Words = tuple[str, ...]
OPENERS, CLOSERS = ("(", "[", "{"), (")", "]", "}")

WORD = re.compile(
    r"""\d\w*(?:\.\d\w*)?|[\w$]+|"(?:\\.|[^"\\\n])*+"|[=!]==?|=>|->|:=|::|&&|\|\||[-+*/<>]=|\+\+|--|\?\.|\S"""
)
STRING = r""""(?:\\.|[^"\\\n])*+"|(?<!\w)'(?:\\.|[^'\\\n])*+'"""
TRUE, FALSE = ("true", "True"), ("false", "False")
NOTHING = ("nil", "null", "None", "undefined")

_ANY_WORD = re.compile(f"(?P<string>{STRING})|{WORD.pattern}")
_KEYWORDS = {"let", "const", "var", "val", "static", "mut", "ref", "auto", "final"}
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_AFTER_TABLE = re.compile(
    r"(?: \. (?:iter|into_iter|items|copied|cloned|stream|iterator|freeze|toList|ToList)(?: \( \))?| as const)*$"
)
_MAKES_TABLE = {"of", "asList", "listOf", "arrayOf", "setOf", "mapOf", "sequenceOf", "Values", "values", "entries"}
_ESCAPE = re.compile(r"""\\(?:(['"`\\])|x[\dA-Fa-f]{2}|u[\dA-Fa-f]{4})""")
_QUOTED = re.compile(r"""(?s)(?P<prefix>[A-Za-z@$]*8?)#*(?P<quote>"{3}|'{3}|["'`])(?P<text>.*)(?P=quote)#*""")


def split_line(row: str) -> Words:
    """Cut a line of any language into words."""
    return tuple(plain_string(match[0]) if match["string"] else match[0] for match in _ANY_WORD.finditer(row))


@functools.lru_cache(maxsize=4096)
def is_name(word: str) -> bool:
    return word.isidentifier() or word.lstrip("@").replace("$", "_").isidentifier()


def is_string(word: str) -> bool:
    return len(word) > 1 and word[-1] == '"'


def is_named(cell: Words) -> bool:
    """Tell whether an argument or an entry has a name, as in `a: 1`, `a=1` or `a => 1`."""
    return len(cell) > 1 and cell[1] in (":", "=", "=>")


def plain_string(literal: str) -> str:
    """Spell a string in one way, whichever quotes and escapes a formatter chose."""
    match = _QUOTED.fullmatch(literal)
    if not match:
        return f'"{literal}"'
    prefix, text = match["prefix"], match["text"]
    if "\\" in text and not re.search("[rR@`]", prefix + match["quote"]):  # it is not raw
        text = _ESCAPE.sub(lambda escape: escape[1] or escape[0].lower(), text)
    return f'{prefix.strip("rR@uf")}"{text}"'


def plain_number(word: str) -> str:
    """Spell a number in one way: without separators, capitals or zeros at the end of a fraction."""
    if not word[:1].isdigit():
        return word
    word = word.lower().replace("_", "").replace("0o", "0")
    return re.sub(r"(\.\d+?)0+$", r"\1", word) if "." in word else word


def find(words: Words, *wanted: str) -> int:
    """Find the first of `wanted` outside brackets. Without one, the answer is the length of `words`."""
    depth = 0
    for index, word in enumerate(words):
        if depth <= 0 and word in wanted:
            return index
        if word in _DEPTH:
            depth += _DEPTH[word]
    return len(words)


def has(words: Words, *wanted: str) -> bool:
    """Tell whether one of `wanted` stands outside brackets."""
    return not set(wanted).isdisjoint(words) and find(words, *wanted) < len(words)


def split(words: Words, separator: str = ",") -> list[Words]:
    """Cut the words at each separator outside brackets. Empty parts are left out."""
    parts, start, depth = [], 0, 0
    for index, word in enumerate(words):
        if word in _DEPTH:
            depth += _DEPTH[word]
        elif word == separator and depth <= 0:
            parts.append(words[start:index])
            start = index + 1
    return list(filter(None, [*parts, words[start:]]))


def closer(words: Words, start: int = 0) -> int:
    """Find where the bracket at `start` is closed."""
    depth = 0
    for index in range(start, len(words)):
        if words[index] in _DEPTH:
            depth += _DEPTH[words[index]]
        if not depth:
            return index
    return len(words)


def cells(words: Words, start: int = 0) -> list[Words]:
    """List what lies between the commas of the bracket at `start`."""
    return split(words[start + 1 : closer(words, start)])


def last_bracket(words: Words) -> Words:
    """Give the bracket that ends the words, as in `(1, 2)` or `Row.of(1, 2)`, if one does."""
    return words[-1 - closer(words[::-1]) :] if words and words[-1] in CLOSERS else ()


def joined(parts: list[Words], brackets: str = "[]") -> Words:
    """Write parts as the cells of a bracket."""
    inside = [word for part in parts for word in (*part, ",")]
    return (brackets[0], *inside[:-1], brackets[1])


def unwrapped(words: Words) -> Words:
    """Take off the parentheses around the whole."""
    while len(words) > 2 and words[0] == "(" and closer(words) == len(words) - 1 and not has(words[1:-2], ","):
        words = words[1:-1]
    return words


def without_text(words: Words) -> str:
    """Join the words with spaces and leave the strings empty, for a pattern that is about code."""
    return " ".join(['""' if word[-1] == '"' else word for word in words])


def is_within(needed: Iterable[str], words: Iterable[str]) -> bool:
    """Tell whether some words stand among others, in the same order."""
    remaining = iter(words)
    return all(word in remaining for word in needed)


def negated(condition: Words) -> Words:
    return ("!", "(", *condition, ")")


def callees(words: Words) -> set[str]:
    """Name the functions and methods that words call."""
    return {word for word, after in pairwise(words) if after == "(" and is_name(word)}


def is_constant(words: Words) -> bool:
    """Tell whether words hold only literals and names with a capital, and call nothing."""
    for word in words:
        if is_name(word) and not word[0].isupper() and word not in (*TRUE, *FALSE, *NOTHING):
            return False
    return not callees(words)


def declared_names(words: Words) -> Words:
    """Name the variables in `a`, `List<B> a`, `a: B = 1`, `a, b` or `[a, b]`."""
    words = words[: find(words, ":", "=")]
    names = tuple(word for word in words if is_name(word) and word not in _KEYWORDS)
    if len(names) < 2 or any(word in OPENERS and after != "]" for word, after in pairwise(words)):
        return names
    if "<" in words or not has(words, ","):
        return names[-1:]
    return sum(map(declared_names, split(words)), ())


def rows(words: Words) -> list[Words] | None:
    """List the rows of a table that is written out, such as `[(1, 2), (3, 4)]`, `listOf(1, 2)` or `[]int{1, 2}`."""
    adapters = _AFTER_TABLE.findall(" ".join(words[-12:]))[0]
    words = words[: len(words) - adapters.count(" ")]
    bracket = last_bracket(words)
    head = ("", *words[: -len(bracket)])
    is_call = is_name(head[-1]) or head[-1] in CLOSERS
    if not bracket or (is_call and bracket[0] != "{" and head[-1] not in _MAKES_TABLE):
        return None
    found = cells(bracket)
    if is_call and len(found) == 1 and found[0][0] == "new" and bracket[0] == "(":  # `asList(new Object[][] {…})`
        return rows(found[0]) or found
    is_computed = "if" in head or (found and has(found[0], "for"))
    return None if is_computed else found
