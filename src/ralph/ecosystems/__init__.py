"""The languages that Ralph knows. Each is a table in the `language.toml` of its ecosystem's folder, with a query."""

import functools
from collections.abc import Collection

from ralph.ecosystems import catalog
from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax import data_files, mutation
from ralph.ecosystems.syntax.mutation import Mutant
from ralph.ecosystems.syntax.trees import ParseError

__all__ = ["LANGUAGES", "OTHER", "TOOLS", "Language", "mutants", "of", "of_tool", "syntax_error"]

*LANGUAGES, OTHER = catalog.load("language.toml", Language)
TOOLS = {tool.name: tool for language in LANGUAGES for tool in language.tools}


@functools.lru_cache(maxsize=1024)
def of(path: str) -> Language:
    """Find the language of a file. It is `OTHER` for any file that is in none of `LANGUAGES`."""
    return next((language for language in LANGUAGES if path.endswith(language.suffixes)), OTHER)


def of_tool(name: str) -> Language:
    """Find the language that one of `TOOLS` checks."""
    return next(language for language in LANGUAGES if TOOLS[name] in language.tools)


def syntax_error(path: str, text: str) -> ParseError | None:
    """Find where a source, JSON, TOML or YAML file first fails to parse. A file of any other kind has no error."""
    text = text.removeprefix("\ufeff")
    language = of(path)
    return data_files.syntax_error(path, text) if language is OTHER else language.syntax_error(path, text)


def mutants(path: str, text: str, lines: Collection[int]) -> list[Mutant]:
    """Make mutants of some lines of a source file, which count from 1: at most one a line, the most promising first."""
    language = of(path)
    tree = language.parse(path, text)
    return mutation.mutants(tree, lines, language) if tree else []
