"""Source code as lines of HTML."""

import functools
import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import PurePosixPath

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.util import ClassNotFound

Pieces = Sequence[tuple[str, str]]  # a line, as pairs of a CSS class and a text

LONGEST_LINE = 2000
_LONGEST_LEXED = 200_000
# For each CSS class, the kinds of token that have it. The first that fits counts.
_CLASSES = {
    "keyword": ("Comment.Preproc", "Keyword", "Operator.Word", "Name.Tag", "Generic.Heading", "Generic.Subheading"),
    "comment": ("Comment",),
    "string": ("Literal.String",),
    "number": ("Literal.Number",),
    "function": ("Name.Function", "Name.Class", "Name.Decorator", "Name.Attribute"),
}
# Controls, zero-width characters and changes of direction can make code read otherwise than it runs.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060\u2066-\u2069\ufeff]")


def lex(path: str, lines: list[str]) -> Sequence[Pieces]:
    """Split lines of a file, from its first on, into tokens. Very long or minified text stays plain."""
    text = "\n".join(lines) + "\n"
    lexed: list[list[tuple[str, str]]] = [[]]
    if len(text) <= _LONGEST_LEXED and all(len(line) <= LONGEST_LINE for line in lines):
        for _, token, value in _lexer(PurePosixPath(path).name).get_tokens_unprocessed(text):
            first, *rest = value.split("\n")
            name = _class_of(token)
            lexed[-1].append((name, first))
            lexed += [[(name, part)] for part in rest]
    lexed.pop()
    # A lexer that drops or adds text must not change what the reviewer reads.
    if ["".join(part for _, part in pieces) for pieces in lexed] != lines:
        return [[("", line)] for line in lines]
    return lexed


def html(pieces: Pieces, changed: range) -> Markup:
    """Render one line, with the characters at the positions `changed` marked."""
    line, position = "", 0
    for name, alike in groupby(pieces, key=lambda piece: piece[0]):
        text = "".join(part for _, part in alike)
        start, stop = max(changed.start - position, 0), max(changed.stop - position, 0)
        position += len(text)
        shown = text[:LONGEST_LINE]
        marked = shown[start:stop] and f"<mark>{escape(shown[start:stop])}</mark>"
        body = f"{escape(shown[:start])}{marked}{escape(shown[stop:])}"
        line += f'<span class="{name}">{body}</span>' if name and text else body
        if shown != text:
            line += f"<em> and {len(text) - LONGEST_LINE:,} more characters</em>"
    return Markup(_INVISIBLE.sub(lambda found: f"<kbd>U+{ord(found[0]):04X}</kbd>", line))


@functools.lru_cache(maxsize=512)
def _lexer(name: str) -> Lexer:
    try:
        return get_lexer_for_filename(name)
    except ClassNotFound:
        return get_lexer_by_name("text")


@functools.cache
def _class_of(token: tuple[str, ...]) -> str:
    return next((name for name, kinds in _CLASSES.items() if ".".join(token).startswith(kinds)), "")
