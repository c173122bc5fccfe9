"""Spells the nodes of a syntax tree as words, so that two ways to write the same thing give the same words."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from ralph.ecosystems.syntax.captures import Capture, Captures
from ralph.ecosystems.syntax.outline import FUNCTION
from ralph.ecosystems.syntax.trees import parts
from ralph.ecosystems.syntax.words import (
    WORD,
    Words,
    cells,
    is_string,
    joined,
    plain_number,
    plain_string,
    split_line,
    unwrapped,
    without_text,
)

if TYPE_CHECKING:
    from tree_sitter import Node

    from ralph.ecosystems.language import Language

ROLES = frozenset(("ignore", "string", "hole", "format", "spell", "claim", "custom", "lambda"))
Spell = Callable[["Node | None"], Words]

_WORD = re.compile(WORD)
_MESSAGE = re.compile(rf'""|{FUNCTION}|(?i:msg|message|name|desc|reason|because)')
_HOLE = "\0"
_PLACEHOLDER = re.compile(r"%([sdr])|\{(\d?)(?:!([rs]))?\}")


def applies(capture: Capture) -> bool:
    """Tell whether a capture changes how its node is spelled. One with a `@key` needs a template for that key."""
    return capture.role in ROLES and ("key" not in capture.parts or _template(capture) is not None)


class Speller(NamedTuple):
    data: bytes
    captures: Captures
    language: Language
    function_words: Callable[[Capture], Words]  # spells a function that is written inside an expression

    def words(self, node: Node | None, first: int = 0) -> Words:
        """Spell a node, with the captures from number `first` on."""
        words = self.between(node.start_byte, node.end_byte, first) if node else ()
        return words[:-1] if words[-1:] == (";",) else words

    def between(self, start: int, end: int, first: int = 0) -> Words:
        """Spell the code between two bytes. Strings that stand side by side are one."""
        found: list[str] = []
        for index, capture in self.captures.between(start, end, ROLES, first):
            found += self._plain(start, capture.node.start_byte)
            words = self._respelled(capture, index + 1)
            if capture.role == "string" and found and is_string(found[-1]) and is_string(words[0]):
                words = (found.pop()[:-1] + words[0].partition('"')[2], *words[1:])
            found += words
            start = capture.node.end_byte
        return (*found, *self._plain(start, end))

    def _plain(self, start: int, end: int) -> list[str]:
        if start == end:
            return []
        found = _WORD.findall(self.data[start:end].decode(errors="replace"))
        words = [plain_number(word) if word[0].isdigit() else word for word in found]
        synonyms = self.language.synonyms
        if _first_words(self.language).isdisjoint(words):
            return words
        return _any_phrase(self.language).sub(lambda phrase: synonyms[phrase[0]], " ".join(words)).split()

    def _respelled(self, capture: Capture, first: int) -> Words:
        match capture.role:
            case "ignore":
                return ()
            case "string":
                return self._string(capture.node, first)
            case "lambda":
                return self.function_words(capture)
            case "custom":
                return self.language.respell(capture, lambda node: self.words(node, first))
            case "spell" if "extract" in capture.settings and "key" not in capture.parts:
                return split_line(" ".join(capture.texts(capture.node)))
        arguments = cells(self.words(capture.part("arguments"), first))
        words = (self._format if capture.role == "format" else self._filled)(capture, arguments, first)
        return self.words(capture.node, first) if words is None else words

    def _filled(self, capture: Capture, arguments: list[Words], first: int) -> Words | None:
        """Fill a template with the arguments of a call. None if they do not fit it."""
        template = (_template(capture) or "").split()
        needed = len({word for word in template if word[1:-1].isdigit() and word[0] == "{"})
        is_claim = capture.role == "claim"
        has_extra = len(arguments) > needed and "{*}" not in template
        if has_extra and "message-first" in capture.settings and _only_first_is_text(arguments):
            arguments = arguments[1:]
        if len(arguments) < needed or (has_extra and needed and not is_claim):
            return None
        found: list[str] = []
        for word in template:
            if word[0] != "{" or len(word) == 1:
                found.append(word)
            else:
                filling = self._placeholder(word[1:-1], capture, arguments, first)
                found += ("(", *filling, ")") if is_claim else filling
        if not is_claim:
            return tuple(found)
        # What follows the operands and is no message may be a tolerance.
        more = list(takewhile(_is_operand, arguments[needed:]))
        return ("(", *found, *(("with", *joined(more)) if more else ()), ")")

    def _placeholder(self, name: str, capture: Capture, arguments: list[Words], first: int) -> Words:
        if name == "*":
            return joined(arguments)[1:-1]
        if name == "key":
            return (_key(capture),)
        if name.isdigit():
            return arguments[int(name)]
        return self.words(capture.node if name == "self" else capture.part(name), first)

    def _string(self, node: Node, first: int) -> Words:
        """Spell a string. One with holes is a sum, so that its variables are words like any other."""
        text, values, start = "", [], node.start_byte
        for index, hole in self.captures.between(start, node.end_byte, ("hole",), first):
            if hole.role == "hole" and parts(hole.node):
                text += self.data[start : hole.node.start_byte].decode(errors="replace") + _HOLE
                values.append(self.between(parts(hole.node)[0].start_byte, hole.node.end_byte - 1, index + 1))
                start = hole.node.end_byte
        text += self.data[start : node.end_byte].decode(errors="replace")
        if node.type.endswith("_text"):  # a formatter may break the lines of markup anywhere
            text = " ".join(text.split())
        return _sum(plain_string(text), values) if values else (plain_string(text),)

    def _format(self, capture: Capture, arguments: list[Words], first: int) -> Words | None:
        """Spell `"{}".format(a)` or `"%s" % a` as a string with holes. None if it is not that simple."""
        template, *rest = unwrapped(self.words(capture.part("left"), first)) or ("",)
        if rest or not is_string(template):
            return None
        given = arguments or [self.words(capture.part("right"), first)]
        values = []
        for position, hole in enumerate(_PLACEHOLDER.finditer(template)):
            index = int(hole[2] or position)
            if index >= len(given):
                return None
            values.append((*given[index], "!", "r") if "r" in (hole[1], hole[3]) else given[index])
        text = _PLACEHOLDER.sub(_HOLE, template)
        return None if re.search("[%{}]", text) else _sum(text, values)


def _template(capture: Capture) -> str | None:
    return capture.settings.get(_key(capture))


def _key(capture: Capture) -> str:
    """Name the setting that holds a capture's template."""
    return "".join(capture.texts(capture.parts["key"][0])) if "key" in capture.parts else "read-as"


def _sum(string: str, values: list[Words]) -> Words:
    """Write a string with holes as the sum of its texts and its values."""
    texts = string.partition('"')[2][:-1].split(_HOLE)
    found: list[str] = []
    for text, value in zip(texts, [*values, ()], strict=False):
        found += (f'"{text}"', "+") if text else ()
        found += ("str", "(", *value, ")", "+") if value else ()
    return tuple(found[:-1]) or ('""',)


def _is_operand(argument: Words) -> bool:
    """Tell an assertion's further operand from its message. A named argument goes by its name."""
    is_named = argument[1:2] in ((":",), ("=",), ("=>",))
    return not _MESSAGE.search(argument[0] if is_named else without_text(argument))


def _only_first_is_text(arguments: list[Words]) -> bool:
    return is_string(arguments[0][0]) and not is_string(arguments[-1][0])


@functools.cache
def _first_words(language: Language) -> frozenset[str]:
    return frozenset(phrase.split()[0] for phrase in language.synonyms)


@functools.cache
def _any_phrase(language: Language) -> re.Pattern[str]:
    phrases = sorted(language.synonyms, key=len, reverse=True)
    return re.compile(rf"(?<!\S)(?:{'|'.join(map(re.escape, phrases))})(?!\S)")
