"""Source code as lines of HTML."""

import functools
import re
from itertools import chain, groupby, islice, repeat
from pathlib import PurePosixPath

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.util import ClassNotFound

Tags = list[str]  # for each character of a line, the HTML that goes around it

LONGEST_LINE = 2000
_LONGEST_LEXED = 200_000
_PLAIN = "{}"
_MARKED = "<mark>{}</mark>"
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


def lex(path: str, lines: list[str]) -> list[Tags]:
    """Colour lines of a file, from its first on. Very long or minified text stays plain.

    Only the lengths of the tokens are used, so a lexer that drops or adds text cannot change what the reviewer reads.
    """
    text = "\n".join(lines) + "\n"
    tags: Tags = []
    if len(text) <= _LONGEST_LEXED and all(len(line) <= LONGEST_LINE for line in lines):
        for _, token, value in _lexer(PurePosixPath(path).name).get_tokens_unprocessed(text):
            tags += [_tag_of(token)] * len(value)
    remaining = chain(tags, repeat(_PLAIN))
    return [list(islice(remaining, len(line) + 1)) for line in lines]


def html(text: str, tags: Tags, changed: range) -> Markup:
    """Render one line, with the characters at the positions `changed` marked."""
    tags[changed.start : changed.stop] = [_MARKED] * len(changed)
    line, rest = "", text[:LONGEST_LINE]
    for tag, alike in groupby(tags):
        length = len(list(alike))
        if rest:
            line += tag.format(escape(rest[:length]))
        rest = rest[length:]
    if left_out := len(text[LONGEST_LINE:]):
        line += f"<em> and {left_out:,} more characters</em>"
    return Markup(_INVISIBLE.sub(lambda found: f"<kbd>U+{ord(found[0]):04X}</kbd>", line))


@functools.lru_cache(maxsize=512)
def _lexer(name: str) -> Lexer:
    try:
        return get_lexer_for_filename(name)
    except ClassNotFound:
        return get_lexer_by_name("text")


@functools.cache
def _tag_of(token: tuple[str, ...]) -> str:
    for name, kinds in _CLASSES.items():
        if ".".join(token).startswith(kinds):
            return f'<span class="{name}">{{}}</span>'
    return _PLAIN
