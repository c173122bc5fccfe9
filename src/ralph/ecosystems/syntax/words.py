"""Code as a flat run of words, in which layout and comments no longer show."""

import re
from itertools import pairwise

Words = tuple[str, ...]
OPENERS, CLOSERS = ("(", "[", "{"), (")", "]", "}")

WORD = r"""\d\w*(?:\.\d\w*)?|[\w$]+|"(?:\\.|[^"\\\n])*+"|[=!]==?|=>|->|:=|::|&&|\|\||[-+*/<>]=|\+\+|--|\?\.|\S"""
STRING = r""""(?:\\.|[^"\\\n])*+"|(?<!\w)'(?:\\.|[^'\\\n])*+'"""
TRUE, FALSE = ("true", "True"), ("false", "False")
NOTHING = ("nil", "null", "None", "undefined")

_ANY_WORD = re.compile(f"(?P<string>{STRING})|{WORD}")
_KEYWORDS = {"let", "const", "var", "val", "static", "mut", "ref", "auto", "final"}
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_AFTER_TABLE = re.compile(
    r"(?: \. (?:iter|into_iter|items|copied|cloned|stream|iterator|freeze|toList|ToList)(?: \( \))?| as const)*"
)
_MAKES_TABLE = {"of", "asList", "listOf", "arrayOf", "setOf", "mapOf", "sequenceOf", "Values", "values", "entries"}
_QUOTED = re.compile(r"""(?s)(?P<prefix>[A-Za-z@$]*8?)#*(?P<quote>"{3}|'{3}|["'`])(?P<text>.*)(?P=quote)#*""")


def split_line(row: str) -> Words:
    """Cut a line of any language into words."""
    return tuple(plain_string(match[0]) if match["string"] else match[0] for match in _ANY_WORD.finditer(row))


def is_name(word: str) -> bool:
    return word.isidentifier() or word.lstrip("@").replace("$", "_").isidentifier()


def is_string(word: str) -> bool:
    return len(word) > 1 and word[-1] == '"'


def plain_string(literal: str) -> str:
    """Spell a string in one way, whichever quotes and escapes a formatter chose."""
    match = _QUOTED.fullmatch(literal)
    if not match:
        return f'"{literal}"'
    prefix, text = match["prefix"], match["text"]
    is_raw = match["quote"] == "`" or any(letter in prefix for letter in "rR@")
    if not is_raw and "\\" in text:
        text = re.sub(r"""\\(['"`\\])""", r"\1", text)
    return f'{prefix.strip("rR@uf")}"{text}"'


def plain_number(word: str) -> str:
    """Spell a number in one way: without separators, capitals or zeros at the end of a fraction."""
    word = word.lower().replace("_", "")
    if word.startswith("0o"):
        return "0" + word[2:]
    return re.sub(r"(\.\d+?)0+$", r"\1", word) if "." in word else word


def find(words: Words, *wanted: str) -> int:
    """Find the first of `wanted` outside brackets. Without one, the answer is the length of `words`."""
    if set(wanted).isdisjoint(words):  # much quicker than the search
        return len(words)
    depth = 0
    for index, word in enumerate(words):
        if depth <= 0 and word in wanted:
            return index
        if word in _DEPTH:
            depth += _DEPTH[word]
    return len(words)


def split(words: Words, separator: str = ",") -> list[Words]:
    """Cut the words at each separator outside brackets. Empty parts are left out."""
    parts, start, depth = [], 0, 0
    for index, word in enumerate(words):
        if word in _DEPTH:
            depth += _DEPTH[word]
        elif word == separator and depth <= 0:
            if index > start:
                parts.append(words[start:index])
            start = index + 1
    if start < len(words):
        parts.append(words[start:])
    return parts


def closer(words: Words, start: int) -> int:
    """Find where the bracket at `start` is closed."""
    depth = 0
    for index in range(start, len(words)):
        if words[index] in _DEPTH:
            depth += _DEPTH[words[index]]
        if not depth:
            return index
    return len(words)


def opener(words: Words, end: int) -> int:
    """Find where the bracket at `end` was opened."""
    depth = 0
    for index in range(end, -1, -1):
        depth += _DEPTH.get(words[index], 0)
        if not depth:
            return index
    return 0


def cells(words: Words, start: int = 0) -> list[Words]:
    """List what lies between the commas of the bracket at `start`."""
    return split(words[start + 1 : closer(words, start)])


def last_cells(words: Words) -> list[Words]:
    """List the cells of the bracket that ends the words, as in `(1, 2)` or `Row.of(1, 2)`."""
    if not words or words[-1] not in CLOSERS:
        return []
    return cells(words, opener(words, len(words) - 1))


def joined(parts: list[Words], brackets: str = "[]") -> Words:
    """Write parts as the cells of a bracket."""
    inside = [word for part in parts for word in (*part, ",")]
    return (brackets[0], *inside[:-1], brackets[1])


def unwrapped(words: Words) -> Words:
    """Take off the parentheses around the whole."""
    while len(words) > 2 and words[0] == "(" and closer(words, 0) == len(words) - 1:
        if "," in words and len(split(words[1:-1])) > 1:
            break
        words = words[1:-1]
    return words


def without_text(words: Words) -> str:
    """Join the words with spaces and leave the strings empty, for a pattern that is about code."""
    return " ".join(['""' if word[-1] == '"' else word for word in words])


def is_balanced(words: Words) -> bool:
    """Tell whether as many brackets are closed as were opened."""
    return sum(_DEPTH.get(word, 0) for word in words) <= 0


def negated(condition: Words) -> Words:
    return ("!", "(", *condition, ")")


def callees(words: Words) -> set[str]:
    """Name the functions and methods that words call."""
    return {word for word, after in pairwise(words) if after == "(" and is_name(word)} if "(" in words else set()


def is_constant(words: Words) -> bool:
    """Tell whether words hold only literals and names with a capital, and call nothing."""
    names = (word for word in words if is_name(word) and word not in (*TRUE, *FALSE, *NOTHING))
    return all(name[0].isupper() for name in names) and not callees(words)


def is_member(target: Words) -> bool:
    """Tell whether an assignment is to a part of something, as in `a.b` or `a[1]`."""
    is_item = target[-1:] == ("]",) and target[-2:-1] != ("[",) and is_name(target[0])
    return is_item or find(target, ".", "->") < len(target)


def declared_names(words: Words) -> Words:
    """Name the variables in `a`, `List<B> a`, `a: B = 1`, `a, b` or `[a, b]`."""
    words = words[: find(words, ":", "=")]
    is_pattern = any(word in OPENERS and after != "]" for word, after in pairwise(words))
    groups = [words] if is_pattern or "<" in words else split(words)
    names = [[word for word in group if is_name(word) and word not in _KEYWORDS] for group in groups]
    return tuple(name for group in names for name in (group if is_pattern else group[-1:]))


def rows(words: Words) -> list[Words] | None:
    """List the rows of a table that is written out, such as `[(1, 2), (3, 4)]`, `listOf(1, 2)` or `[]int{1, 2}`."""
    start = find(words, *OPENERS)
    while start < len(words):
        end, before = closer(words, start), words[start - 1] if start else ""
        is_last = len(words) - end < 12 and _AFTER_TABLE.fullmatch("".join(f" {word}" for word in words[end + 1 :]))
        if is_last and (words[start] == "{" or before in _MAKES_TABLE or not (is_name(before) or before in CLOSERS)):
            found = cells(words, start)
            if before in _MAKES_TABLE and len(found) == 1 and found[0][0] == "new":  # `asList(new Object[][] {…})`
                return rows(found[0]) or found
            is_computed = "if" in words[:start] or any(find(row, "for") < len(row) for row in found[:1])
            return None if is_computed else found
        start = end + 1 + find(words[end + 1 :], *OPENERS)
    return None
