"""Source code as tokens: enough to tell code from comments and strings, and to see through formatting."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

_SLASHES = r"//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"
_DOUBLE, _SINGLE = r'"(?:\\[\s\S]|[^"\\\n])*+"', r"'(?:\\[\s\S]|[^'\\\n])*+'"
_TRIPLE = r'"""(?:\\[\s\S]|[^\\])*?"""' + r"|'''(?:\\[\s\S]|[^\\])*?'''"
_TEMPLATE = r"`(?:\\[\s\S]|\$\{(?:[^{}`]|`[^`]*+`)*+\}|[^`\\])*+`"
_REGEX = (  # a slash starts one only where no operand comes before it
    r"(?:(?<=[(,=:\[!&|?])|(?<=[(,=:\[!&|?>] )|(?<=  )|(?<=return ))"
    r"/(?![/>* ])(?:\\.|\[(?:\\.|[^\]\\\n])*+\]|[^/\\\n\[])++/"
)
_RUST_TEXT = r"""b?r(?P<fence>#*)"[\s\S]*?"(?P=fence)|"(?:\\[\s\S]|[^"\\])*+"|'(?:\\.[^'\n]{0,8}|[^'\\\n])'"""
_COMMENTS_AND_STRINGS = {
    "python": (r"#[^\n]*", rf"(?i:[rbfu]{{0,2}})(?:{_TRIPLE}|{_DOUBLE}|{_SINGLE})"),
    "javascript": (_SLASHES, f"{_DOUBLE}|{_SINGLE}|{_TEMPLATE}|{_REGEX}"),
    "go": (_SLASHES, f"{_DOUBLE}|{_SINGLE}|`[^`]*+`"),
    "rust": (_SLASHES, _RUST_TEXT),
    "": (r"(?<!\S)(?:(?:#|//|-- )[^\n]*|/\*[\s\S]*?(?:\*/|\Z))|<!--[\s\S]*?(?:-->|\Z)", f"{_DOUBLE}|{_SINGLE}"),
}
_CODE = r"\d[\w.]*|[\w$]+|[=!]==?|=>|->|:=|::|&&|\|\||[-+*/<>]=|\+\+|--|\?\.|\S"


class Token(NamedTuple):
    kind: str  # comment, string or code
    text: str
    line: int


def tokens(text: str, language: str) -> Iterator[Token]:
    line, position = 1, 0
    for match in _pattern(language).finditer(text):
        line += text.count("\n", position, match.start())
        position = match.start()
        yield Token(str(match.lastgroup), match[0], line)


def without(text: str, language: str, *kinds: str) -> str:
    """The text with some kinds of token blanked out. Everything else stays where it is."""

    def blank(match: re.Match[str]) -> str:
        return re.sub(r"[^\n]", " ", match[0]) if match.lastgroup in kinds else match[0]

    return _pattern(language).sub(blank, text)


@functools.cache
def _pattern(language: str) -> re.Pattern[str]:
    comment, string = _COMMENTS_AND_STRINGS.get(language, _COMMENTS_AND_STRINGS[""])
    return re.compile(f"(?P<comment>{comment})|(?P<string>{string})|(?P<code>{_CODE})")
