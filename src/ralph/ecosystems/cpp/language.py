"""What `language.toml` and the queries cannot say of C and C++."""

import re

from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax import trees
from ralph.ecosystems.syntax.trees import ParseError

_STRING = rb'"(?:\\.|[^"\\\n])*+"'
_ARGUMENTS = rb"\((?:%b|[^(){};\"]|\((?:%b|[^(){};\"])*+\))*+\)" % (_STRING, _STRING)
_MACRO = rb"(?!TEST_METHOD)[A-Z][A-Z_\d]{2,}|Test|\w+(?i:for_?each)\w*"
_MACRO_WITH_BLOCK = re.compile(rb"(?m)(?:^|(?<=[{}]))[ \t]*+((?:%b)[ \t]*%b)(?=\s*\{)" % (_MACRO, _ARGUMENTS))
_LONE_MACRO = re.compile(rb"(?m)^(?:\} *)?([A-Z]+(?:_[A-Z\d]+)+)[ \t]*\r?$")
_PREPROCESSED = re.compile(
    r"(?m)\b[A-Z][A-Z\d]*_\w*|\b[A-Z]{3,}|\b_\w|[@^]|^\s*#|\btemplate\b|\boperator\b|\b(?:asm|va_arg|typeof)\b"
)


class Cpp(Language, frozen=True):
    def mask(self, data: bytes) -> bytes:
        """Show the parser `if(0) {` for `TEST(a, b) {`, and nothing for a macro that stands alone on its line."""
        masked = bytearray(data)
        for pattern, shown in (_MACRO_WITH_BLOCK, b"if(0)"), (_LONE_MACRO, b""):
            for match in pattern.finditer(data):
                masked[slice(*match.span(1))] = shown + match[1].translate(trees.BLANKS)[len(shown) :]
        return bytes(masked)

    def syntax_error(self, path: str, text: str) -> ParseError | None:
        """Find an error that no macro can explain: braces that do not pair, or an error with no macro near it."""
        tree = self.parse(path, text)
        if tree is None or not tree.root.has_error:
            return None
        lines = text.split("\n")
        code = self.without(path, text, "comment", "string")
        is_unpaired = code.count("{") != code.count("}") and not re.search(r"(?m)^\s*#\s*(?:el|define.*[{}\\])", code)
        error = next(trees.errors(tree))
        nearby = "\n".join(lines[max(error.start_point[0] - 2, 0) : error.end_point[0] + 2])
        return trees.describe(error) if is_unpaired or not _PREPROCESSED.search(nearby) else None
