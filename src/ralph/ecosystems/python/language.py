"""What `language.toml` and the queries cannot say of Python."""

import ast
import re
import warnings

from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax.trees import ParseError

_ASSIGNS_INTO = re.compile(r"(?:^|;)\s*(\w+)(?:\.\w+|\[.*\])+\s*=(?!=)", re.MULTILINE)
_NEWER_SYNTAX = re.compile(
    r"""^\s*(?:type \w+|(?:async def|def|class) \w+\[|except\*? [\w.]+,|lazy )|\b(?i:r?[ft]r?)["']"""
)


class Python(Language, frozen=True):
    def syntax_error(self, path: str, text: str) -> ParseError | None:
        """Ask Python itself. The project's Python may be newer than Ralph's, so the grammar can overrule it."""
        try:
            with warnings.catch_warnings(action="ignore"):  # such as for a stray backslash
                ast.parse(text)
        except SyntaxError as error:
            may_be_newer = _NEWER_SYNTAX.search(error.text or "") or "f-string" in error.msg
            if may_be_newer and not super().syntax_error(path, text):
                return None
            return ParseError(error.lineno or 1, error.msg)
        except (ValueError, RecursionError, MemoryError):  # too much for the parser, which says nothing of the text
            pass
        return None

    def reaches_out(self, text: str, added: str) -> bool:
        imported = set(re.findall(r"\w+", " ".join(re.findall(r"\bimport (.*)", text)))) - {"os"}
        return super().reaches_out(text, added) or not imported.isdisjoint(_ASSIGNS_INTO.findall(added))
