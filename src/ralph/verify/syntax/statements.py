"""JavaScript, Go and Rust as nested brackets, cut into statements wherever a formatter may have put the line breaks."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ralph.verify.syntax import lexer
from ralph.verify.syntax.outline import CLOSERS, OPENERS, Words

_JOINS_NEXT = {*".,=+-*/%?|&<", "?.", "=>", ":=", "==", "===", "!=", "!==", "<=", ">=", "&&", "||"}
_JOINS_LAST = {*_JOINS_NEXT, *":{>", "extends"}
_COMPOUND = {"if", "else", "for", "while", "try", "catch", "finally", "do", "loop", "match", "switch", "select"}
_DEFINITIONS = {"function", "class", "fn", "mod", "impl", "struct", "enum", "trait", "macro_rules", "{"}
_MODIFIERS = {"export", "default", "async", "await", "pub", "unsafe"}


@dataclass
class Item:
    """A word, or a pair of brackets with what it holds."""

    text: str
    line: int
    end: int
    inside: list["Item"] = field(default_factory=list)


Items = list[Item]


def nest(text: str, language: str) -> Items:
    stack = [Item("", 0, 0)]
    for kind, word, line in lexer.tokens(text, language):
        if kind == "comment":
            continue
        if word in CLOSERS and len(stack) > 1:
            stack.pop().end = line
            continue
        item = Item(_canonical(word), line, line + word.count("\n"))
        stack[-1].inside.append(item)
        if word in OPENERS:
            stack.append(item)
    if len(stack) > 1:
        raise SyntaxError("a bracket is left open")
    return stack[0].inside


def flat(items: Iterable[Item]) -> Words:
    words: list[str] = []
    for item in items:
        words.append(item.text)
        if item.text in OPENERS:
            words += [*flat(item.inside), CLOSERS[OPENERS.index(item.text)]]
    return tuple(words)


def find(items: Items, *texts: str) -> int:
    """The place of the first of `texts` outside brackets, or the end."""
    return next((index for index, item in enumerate(items) if item.text in texts), len(items))


def split(items: Items, separator: str = ",") -> list[Items]:
    parts: list[Items] = [[]]
    for item in items:
        if item.text == separator:
            parts.append([])
        else:
            parts[-1].append(item)
    return [part for part in parts if part]


def undecorated(items: Items) -> tuple[Items, Items]:
    """A statement's Rust attributes, and the rest of it without `pub`, `async` and the like."""
    attributes, index = [], 0
    while index < len(items):
        text, last = items[index].text, items[index - 1].text if index else ""
        if text == "[" and last in ("#", "!"):
            attributes.append(items[index])
        elif not (text in _MODIFIERS or text == "#" or (last, text) in (("#", "!"), ("pub", "("))):
            break
        index += 1
    return attributes, items[index:]


def statements(items: Items, language: str) -> Iterator[Items]:
    current: Items = []
    for item in items:
        if current and _ends_before(current, item, language):
            yield current
            current = []
        if item.text != ";" or (language == "go" and _is_header(current)):
            current.append(item)
        elif current:
            yield current
            current = []
    if current:
        yield current


def _is_header(items: Items) -> bool:
    """Go has semicolons before a block, as in `if x := f(); x != 1 {` and `if x := []int{1}; …`."""
    texts = [item.text for item in items]
    return bool(texts) and texts[0] in _COMPOUND and (texts[-1] != "{" or texts[-3:-2] == ["["])


def _ends_before(current: Items, item: Item, language: str) -> bool:
    last = current[-1]
    if last.text == "{" and item.text not in (*_JOINS_LAST, "in"):
        first = "".join(word.text for word in undecorated(current)[1][:1])
        if item.text == "else" and first in _COMPOUND:
            return True
        is_item = language == "rust" and item.line > last.end and item.text != "else"  # as after `const fn f() {…}`
        if language != "go" and (first in _COMPOUND or first in _DEFINITIONS or is_item):
            return True
    if language == "rust":
        return [word.text for word in current] == ["#", "!", "["]
    awaits_body = last.text == "else" or (
        last.text == "(" and len(current) > 1 and all(word.text in _COMPOUND for word in current[:-1])
    )
    joined = last.text in _JOINS_NEXT or (
        language == "javascript" and (item.text in _JOINS_LAST or last.text == ":" or awaits_body)
    )
    return item.line > last.end and not joined


def _canonical(word: str) -> str:
    """Formatters choose between kinds of quotes, and between ways to write a number."""
    if word[0].isdigit():
        return re.sub(r"(\.\d+?)0+$", r"\1", word.lower())
    is_string = len(word) > 1 and word[0] in "'\"`"
    return '"' + re.sub(r"\\(['\"`])", r"\1", word[1:-1]) + '"' if is_string else word
