"""Spells the nodes of a syntax tree as words, so that two ways to write the same thing give the same words."""

from __future__ import annotations

import functools
import re
from itertools import pairwise, takewhile, zip_longest
from typing import TYPE_CHECKING

from ralph.ecosystems.syntax.captures import SPELLINGS, Code, QueriedFile, captures_in
from ralph.ecosystems.syntax.outline import FUNCTION, as_function
from ralph.ecosystems.syntax.words import (
    WORD,
    Words,
    cells,
    declared_names,
    is_named,
    is_string,
    joined,
    plain_number,
    plain_string,
    split_line,
    unwrapped,
    without_text,
)
from ralph.text import single_spaced

if TYPE_CHECKING:
    from ralph.ecosystems.language import Language

_MESSAGE = re.compile(rf'""|{FUNCTION}|(?i:msg|message|name|desc|reason|because)')
_NUMBERED = re.compile(r"\{\d\}")  # in a template, the place of an argument
_HOLE = "\0"
_PLACEHOLDER = re.compile(r"%([sdr])|\{(\d?)(?:!([rs]))?\}")


def spell(code: Code | None, within: Code | None = None) -> Words:
    """Spell a node. `within` is the capture that is being spelled, which must not apply to its own parts again."""
    words = _between(code.source, code.start, code.end, within.number if within else -1) if code else ()
    return words[:-1] if words[-1:] == (";",) else words


def spell_until(code: Code, end: int) -> Words:
    """Spell the start of a node, up to a byte."""
    return _between(code.source, code.start, end, -1)


def parameters(function: Code) -> Words:
    """Name a function's parameters. A pattern such as `{a, b}` gives each of its names."""
    holder = function.part("parameters", "parameter")
    holder = holder or next((child for child in function.children if child.node.type.endswith("parameters")), None)
    if holder is None:
        return tuple(function.settings.get("implicit-parameter", "").split())
    names: Words = ()
    for each in holder.children or [holder]:
        if each.role != "prefix":
            for part in each.parts("name") or [each.part("pattern", "left") or each]:
                names += declared_names(spell(part))
    return names


def _between(source: QueriedFile, start: int, end: int, after: int) -> Words:
    """Spell the code between two bytes. Strings that stand side by side are one."""
    found: list[str] = []
    for capture in captures_in(source.spellings, start, end, SPELLINGS, after):
        found += _plain(source.language, source.data[start : capture.start])
        words = _respelled(capture)
        if capture.role == "string" and found and is_string(found[-1]) and is_string(words[0]):
            words = (found.pop()[:-1] + words[0].partition('"')[2], *words[1:])
        found += words
        start = capture.end
    return (*found, *_plain(source.language, source.data[start:end]))


@functools.lru_cache(maxsize=4096)
def _plain(language: Language, code: bytes) -> list[str]:
    """Spell code in which nothing is captured, with the language's synonyms."""
    words = [plain_number(word) for word in WORD.findall(code.decode(errors="replace"))]
    return _any_phrase(language).sub(lambda phrase: language.synonyms[phrase[0]], " ".join(words)).split()


@functools.cache
def _any_phrase(language: Language) -> re.Pattern[str]:
    phrases = sorted(map(re.escape, language.synonyms), key=len, reverse=True)
    return re.compile(rf"(?<!\S)(?:{'|'.join(phrases) or '(?!)'})(?!\S)")


def _respelled(capture: Code) -> Words:
    match capture.role:
        case "ignore" | "comment":
            return ()
        case "string":
            return _string(capture)
        case "lambda":
            return _function(capture)
        case "custom":
            return capture.source.language.respell(capture)
        case "format":
            return _format(capture) or spell(capture, capture)
        case "spell" if "extract" in capture.settings and "key" not in capture.captured:
            return split_line(" ".join(capture.extracted(capture.text)))
    return _filled(capture)


def _function(function: Code) -> Words:
    """Spell a function by what it does. Its parameters are numbered, so that their names make no difference."""
    numbers = {name: f"<{index}>" for index, name in enumerate(parameters(function))}
    words = as_function(function.inside)
    return tuple(word if before == "." else numbers.get(word, word) for before, word in pairwise(("", *words)))


def _filled(capture: Code) -> Words:
    """Fill a template with the arguments of a call. If they do not fit it, the call is spelled as it is."""
    template = capture.settings.get(capture.key, "")
    needed = len(set(_NUMBERED.findall(template)))
    is_claim = capture.role == "claim"
    arguments = cells(spell(capture.part("arguments"), capture)) if is_claim or needed or "{*}" in template else []
    has_extra = len(arguments) > needed and "{*}" not in template
    may_start_with_message = has_extra and "message-first" in capture.settings
    if may_start_with_message and is_string(arguments[0][0]) and not is_string(arguments[-1][0]):
        del arguments[0]
    if len(arguments) < needed or (has_extra and needed and not is_claim):
        return spell(capture, capture)
    found: list[str] = []
    for word in template.split():
        name = word[1:-1]
        if word[0] != "{" or not name:
            found.append(word)
            continue
        if name.isdigit():
            filling = arguments[int(name)]
        elif name == "*":
            filling = joined(arguments)[1:-1]
        elif name == "key":
            filling = (capture.key,)
        else:
            filling = spell(capture if name == "self" else capture.part(name), capture)
        found += ("(", *filling, ")") if is_claim else filling
    if not is_claim:
        return tuple(found)
    if more := list(takewhile(_is_operand, arguments[needed:])):  # what is no message may be a tolerance
        found += ("with", *joined(more))
    return ("(", *found, ")")


def _is_operand(argument: Words) -> bool:
    """Tell an assertion's further operand from its message. A named argument goes by its name."""
    return not _MESSAGE.search(argument[0] if is_named(argument) else without_text(argument))


def _string(string: Code) -> Words:
    """Spell a string. One with holes is a sum, so that its variables are words like any other."""
    source, start = string.source, string.start
    texts, values = [], []
    for hole in captures_in(source.spellings, start, string.end, ("hole",), string.number):
        if hole.role == "hole" and hole.children:
            texts.append(source.data[start : hole.start])
            values.append(_between(source, hole.children[0].start, hole.end - 1, hole.number))
            start = hole.end
    text = _HOLE.encode().join([*texts, source.data[start : string.end]]).decode(errors="replace")
    if string.node.type.endswith("_text"):  # a formatter may break the lines of markup anywhere
        text = single_spaced(text)
    return _sum(plain_string(text), values) if values else (plain_string(text),)


def _format(call: Code) -> Words:
    """Spell `"{}".format(a)` or `"%s" % a` as a string with holes. There are no words if it is not that simple."""
    template, *rest = unwrapped(spell(call.part("left"), call)) or ("",)
    text = _PLACEHOLDER.sub(_HOLE, template)
    if rest or not is_string(text) or re.search("[%{}]", text):
        return ()
    given = cells(spell(call.part("arguments"), call)) or [spell(call.part("right"), call)]
    values = []
    for position, hole in enumerate(_PLACEHOLDER.finditer(template)):
        index = int(hole[2] or position)
        if index >= len(given):
            return ()
        values.append((*given[index], "!", "r") if "r" in hole[0] else given[index])
    return _sum(text, values)


def _sum(string: str, values: list[Words]) -> Words:
    """Write a string with holes as the sum of its texts and its values."""
    found: list[str] = []
    for text, value in zip_longest(string.partition('"')[2][:-1].split(_HOLE), values):
        if text:
            found += (f'"{text}"', "+")
        if value:
            found += ("str", "(", *value, ")", "+")
    return tuple(found[:-1]) or ('""',)
