"""How a language and its test frameworks spell things. The reader is the same for all."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ralph.ecosystems.syntax.trees import Tree
from ralph.ecosystems.syntax.words import Words, cells, closer, find, is_name, is_string, joined, without_text

if TYPE_CHECKING:
    from tree_sitter import Node

_T = TypeVar("_T")

NOTHING = "(?!)"
FUNCTION = "<function>"  # stands for a function that is written inside an expression
EQUAL, UNEQUAL = "( {0} ) == ( {1} )", "( {0} ) != ( {1} )"
EXPECTED_FIRST, UNEXPECTED_FIRST = "( {1} ) == ( {0} )", "( {1} ) != ( {0} )"
TRUE, FALSE = "{0}", "! ( {0} )"
# Names that mark an assertion in any language
ASSERTION = r"(?:^|(?<!\.) )(?:\w*(?:assert|Assert)\w*|expect(?!ed)\w*|(?:check|verify)(?:[A-Z_]\w*)?) (?:[(!.<]|:: <)"
SET_ASIDE = r"(?i:skip|ignore|disable|flaky|broken|quarantine|manual|wip\b)"  # a tag that builds often leave out

_INSIDE = "[^()]*+"
for _ in range(4):
    _INSIDE = rf"(?:[^()]++|\({_INSIDE}\))*+"
# A pattern sees one run of words with spaces between. These keep a string from looking like code.
_HIDE, _SHOW = str.maketrans(" \n\t(),", "\1\2\3\4\5\6"), str.maketrans("\1\2\3\4\5\6", " \n\t(),")
_QUOTE = '"'
_MESSAGE = re.compile(rf'""|{FUNCTION}|(?i:msg|message|name|desc|reason)')


class Piece(NamedTuple):
    """The words to read in place of some bytes of a file."""

    start: int
    end: int
    words: Words


@dataclass(frozen=True, eq=False)
class Dialect:
    """Each text is a regular expression. It sees a statement's words, joined by spaces, with its strings empty."""

    # The syntax tree
    roles: Mapping[str, str] = field(default_factory=dict)  # node types beyond `reader.ROLES`, by role
    respellings: Mapping[str, Callable[[Tree, Node], Iterable[Piece]]] = field(default_factory=dict)  # by node type
    # Spellings that mean the same, each with the one to read. These see strings.
    # `…` matches all that a pair of parentheses holds, and `<argument>` one argument.
    rewrites: Mapping[str, str] = field(default_factory=dict)

    # Statements
    assertion: str = ASSERTION
    forms: Mapping[str, str] = field(default_factory=dict)  # by function name, what an assertion's arguments claim
    has_leading_messages: bool = False  # an assertion's message may come before its operands
    needs_await: str = NOTHING  # an assertion that cannot fail its test unless it is awaited
    failure: str = r"throw |fail \("
    skip: str = NOTHING
    focus: str = NOTHING
    stub: str = NOTHING
    in_place: str = NOTHING  # a call that surely runs the function that it is given, such as a set-up hook
    each: str = r"forEach"  # the methods that run a function for each item

    # Tests that a call declares, as in `it("adds", …)`
    declaration: str = NOTHING  # has the group `test` or `suite`
    skipped: str = NOTHING  # sees the declaration without its title, its table and its body
    focused: str = NOTHING
    table: str = NOTHING  # the method of a declaration that takes the rows

    # Tests that an annotation marks. These see one annotation with its strings, as in `Tag ( "slow" )`.
    test_mark: str = NOTHING
    skip_mark: str = NOTHING
    set_up_mark: str = NOTHING
    throws_mark: str = NOTHING
    row_mark: str = NOTHING  # its arguments are one row
    table_mark: str = NOTHING  # it lists the rows
    provider_mark: str = NOTHING  # it names a function that gives the rows

    def matches(self, pattern: str, text: str) -> re.Match[str] | None:
        """Match one of the patterns at the start of a text."""
        return _compiled(pattern).match(text)

    def finds(self, pattern: str, text: str) -> bool:
        """Look for one of the patterns anywhere in a text."""
        return bool(_compiled(pattern).search(text))

    def rewritten(self, words: Words) -> Words:
        """Apply the rewrites, in their order."""
        text = before = f" {' '.join([word.translate(_HIDE) if word[-1] == _QUOTE else word for word in words])} "
        for needed, pattern, replacement in self._rewrites:
            if needed in text:
                text = pattern.sub(replacement, text)
        if text == before:
            return words
        return tuple([word.translate(_SHOW) if word[-1] == _QUOTE else word for word in text.split(" ") if word])

    def claim(self, words: Words) -> Words:
        """Spell an assertion as what it claims, without its message, if it is a call with a known form."""
        start = find(words, "(")
        callee = [word for word in words[:start] if is_name(word)]
        form = self.forms.get(callee[-1]) if callee else None
        if not form or closer(words, start) != len(words) - 1:
            return words
        arguments, needed = cells(words, start), form.count("{")
        if self.has_leading_messages and len(arguments) > needed and _only_first_is_text(arguments):
            arguments = arguments[1:]
        if len(arguments) < needed:
            return words
        claimed: list[str] = []
        for word in form.split():
            claimed += arguments[int(word[1])] if word[0] == "{" else [word]
        if len(arguments) == needed:
            return tuple(claimed)
        # What is no message may be a tolerance.
        more = list(takewhile(lambda argument: not _MESSAGE.search(without_text(argument)), arguments[needed:]))
        return (*claimed, "with", *joined(more)) if more else tuple(claimed)

    @functools.cached_property
    def _rewrites(self) -> list[tuple[str, re.Pattern[str], str]]:
        return [(_needed_text(rule), _whole_words(rule), f" {spelling}") for rule, spelling in self.rewrites.items()]


def erased(tree: Tree, node: Node) -> list[Piece]:
    """Respell a node as nothing."""
    return [Piece(node.start_byte, node.end_byte, ())]


def each_of(names: str, value: _T) -> dict[str, _T]:
    """Give each of some names, with spaces between, the same value."""
    return dict.fromkeys(names.split(), value)


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def _whole_words(rule: str) -> re.Pattern[str]:
    """Compile a rewrite for a text that has a space before and after each word. A match takes the first space too."""
    rule = rule.replace("<argument>", r"(?:[^(),]|\(…\))*").replace("…", _INSIDE)
    start = "^ " if rule.startswith("^") else " "
    rule = re.sub(r"(?<!\\)\$", "(?= $)", rule.removeprefix("^"))
    return re.compile(f"{start}(?:{rule})(?= )")


def _needed_text(rule: str) -> str:
    """Find a name that any match of a rewrite holds, which is much quicker to look for than the rewrite."""
    outside = re.sub(r"\\.|\[.*?\]|<argument>|\w[?*]", " ", rule)
    for _ in range(4):
        outside = re.sub(r"\([^()]*\)", " ", outside)
    return "" if "|" in outside else max(re.findall(r"\w+", outside), key=len, default="")


def _only_first_is_text(arguments: list[Words]) -> bool:
    return is_string(arguments[0][0]) and not is_string(arguments[-1][0])
