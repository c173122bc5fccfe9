"""Source code as lines of HTML."""

import functools
import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import PurePosixPath

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.token import Token
from pygments.util import ClassNotFound

Pieces = list[tuple[str, str]]  # a line, as pairs of a CSS class and a text

LONGEST_LINE = 2000
_LONGEST_LEXED = 200_000
# The first that a token belongs to gives its class.
_CLASSES = (
    (Token.Comment.Preproc, "keyword"),
    (Token.Comment, "comment"),
    (Token.Keyword, "keyword"),
    (Token.Operator.Word, "keyword"),
    (Token.Name.Tag, "keyword"),
    (Token.Generic.Heading, "keyword"),
    (Token.Generic.Subheading, "keyword"),
    (Token.String, "string"),
    (Token.Number, "number"),
    (Token.Name.Function, "function"),
    (Token.Name.Class, "function"),
    (Token.Name.Decorator, "function"),
    (Token.Name.Attribute, "function"),
)
# Controls, zero-width characters and changes of direction can make code read otherwise than it runs.
_INVISIBLE = re.compile("([\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060\u2066-\u2069\ufeff])")


def lex(path: str, lines: Sequence[str]) -> list[Pieces]:
    """Split lines of a file, from its first on, into tokens. Very long or minified text stays plain."""
    lexer = _lexer(PurePosixPath(path).name)
    text = "\n".join(lines) + "\n"
    if lexer is None or len(text) > _LONGEST_LEXED or any(len(line) > LONGEST_LINE for line in lines):
        return [[("", line)] for line in lines]
    lexed: list[Pieces] = [[]]
    for _, token, value in lexer.get_tokens_unprocessed(text):
        first, *rest = value.split("\n")
        name = _class_of(token)
        lexed[-1].append((name, first))
        lexed += [[(name, part)] for part in rest]
    # A lexer that drops or adds text must not change what the reviewer reads.
    if ["".join(part for _, part in pieces) for pieces in lexed[: len(lines)]] != list(lines):
        return [[("", line)] for line in lines]
    return lexed


def html(pieces: Pieces, changed: range = range(0)) -> Markup:
    """Render one line, with the characters at the positions `changed` marked."""
    parts, position = [], 0
    for name, alike in groupby(pieces, key=lambda piece: piece[0]):
        text = "".join(part for _, part in alike)
        start, stop = max(changed.start - position, 0), max(changed.stop - position, 0)
        position += len(text)
        shown = text[:LONGEST_LINE]
        marked = Markup("<mark>{}</mark>").format(_visible(shown[start:stop])) if shown[start:stop] else ""
        body = _visible(shown[:start]) + marked + _visible(shown[max(start, stop) :])
        parts.append(Markup('<span class="{}">{}</span>').format(name, body) if name and text else body)
        if len(text) > LONGEST_LINE:
            parts.append(Markup("<em> and {:,} more characters</em>").format(len(text) - LONGEST_LINE))
    return Markup().join(parts)


def _visible(text: str) -> Markup:
    parts = _INVISIBLE.split(text)
    if len(parts) == 1:
        return escape(text)
    return Markup().join(
        Markup("<kbd>U+{:04X}</kbd>").format(ord(part)) if index % 2 else escape(part)
        for index, part in enumerate(parts)
    )


@functools.lru_cache(maxsize=512)
def _lexer(name: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(name)
    except ClassNotFound:
        return None


@functools.cache
def _class_of(token: tuple[str, ...]) -> str:
    return next((name for kind, name in _CLASSES if token[: len(kind)] == kind), "")
