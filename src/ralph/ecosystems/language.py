"""What Ralph needs to know of a programming language."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec import Struct

from ralph.commands.patterns import NEVER, Alternatives
from ralph.ecosystems.syntax import lines, reader, trees
from ralph.ecosystems.syntax.build_files import BuildFile
from ralph.ecosystems.syntax.captures import Code
from ralph.ecosystems.syntax.mutation import Mutations
from ralph.ecosystems.syntax.outline import Body
from ralph.ecosystems.syntax.spelling import spell
from ralph.ecosystems.syntax.trees import Grammar, ParseError, Tree
from ralph.ecosystems.syntax.words import Words

if TYPE_CHECKING:
    from tree_sitter import Node

_INERT = r"(?:\w*comment|(?:future_)?import(?:_from)?(?:_statement|_declaration)?|\w*use_declaration|using_directive) "
_VERSION = re.compile(r"""(?i)(\b_*version(?:_info)?_*\b[\w :&]*=) *(?:["']v?\d+\.\d[\w.+-]*["']|\([\d, ]+\))""")
_LARGEST_ERROR = 4  # in lines; with a larger one the tree cannot be trusted


class Tool(Struct, frozen=True, forbid_unknown_fields=True):
    """A test runner or a linter, whose settings the diff rules compare."""

    name: str
    files: str = ""  # a pattern for the files that hold its settings and nothing else
    runs_tests: bool = False  # its settings decide which tests run
    sways_tests: bool = False  # its settings can make a run of the tests pass or fail in another way


class Language(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    """One language, as a table in a `language.toml`. What is no data is in the subclass that its `class` names.

    A pattern for paths matches the end of a path, from a slash on.
    """

    name: str
    suffixes: tuple[str, ...]
    test_modules: Alternatives  # the files that a runner collects by default
    test_support: Alternatives = NEVER  # test code outside the usual test folders
    run_wide: Alternatives = NEVER  # test code whose skips apply to the tests of other files
    impostors: Alternatives = NEVER  # files that are loaded in place of a runner, or before it, just by being there
    grammar: Grammar | None = None  # from tree-sitter
    dialects: tuple[Grammar, ...] = ()  # other grammars, each for some of the suffixes
    mutations: Mutations = Mutations()
    synonyms: Mapping[str, str] = {}  # runs of words, each with the one to read in its place
    redefinable: tuple[str, ...] = ()  # how the names of tests begin, where a second definition replaces the first
    stricter: Mapping[str, str] = {}  # words of an assertion, each with one that can only ask for more
    inert: Alternatives = NEVER  # the nodes that do nothing when they run: a type, a space and the start of the text
    type_files: tuple[str, ...] = ()  # the suffixes of files that only a type checker reads
    unfinished: Alternatives = NEVER  # code that stands in for missing code
    suppressions: Alternatives = NEVER  # comments and annotations that silence a tool
    reaching_out: Alternatives = NEVER  # test code that can change what happens in other test files
    manifests: Mapping[str, tuple[str, ...]] = {}  # files that list dependencies, each with its keys for test runners
    build_files: tuple[BuildFile, ...] = ()
    tools: tuple[Tool, ...] = ()
    sections: Mapping[str, str] = {}  # patterns for `file:key` in files that tools share, each with its tool
    reviewed_as: Mapping[str, str] = {}  # the globs that each name in a reviewer's `languages` stands for
    has_inline_tests: bool = False  # tests may stand in the source file that they test
    tests_live_with_code: bool = False  # a test file works only in the folder of its code
    imports_helpers: bool = False  # a function of another test file is out of sight unless it is imported
    has_bare_keys: bool = True  # in `{a: 1}`, `a` is a label and not a variable

    def parse(self, path: str, text: str) -> Tree | None:
        """Parse a file, unless there is no grammar for it or it is too large."""
        grammar = next((each for each in self.dialects if path.endswith(each.suffixes)), self.grammar)
        return trees.parse(grammar, text, self.mask) if grammar and len(text) <= trees.LARGEST else None

    def mask(self, data: bytes) -> bytes:
        """Hide from the parser what it cannot follow. Everything must keep its place."""
        return data

    def syntax_error(self, path: str, text: str) -> ParseError | None:
        """Find the first place at which a file does not parse."""
        tree = self.parse(path, text)
        error = tree and next(trees.errors(tree), None)
        return trees.describe(error) if error else None

    def without(self, path: str, text: str, *kinds: str) -> str:
        """Blank out each `comment`, each `string` or all other `code`. The rest stays on its line."""
        tree = self.parse(path, text)
        if tree is None:
            return lines.without(text, *kinds)
        return trees.blanked(tree.data, trees.spans(tree), kinds)[:-1]

    def outline(self, path: str, text: str) -> Body | None:
        """Reduce test code to the statements that decide what it checks. None leaves it to the line rule."""
        tree = self.parse(path, text)
        if tree is None or any(len(trees.lines_of(error)) > _LARGEST_ERROR for error in trees.errors(tree)):
            return None
        return reader.outline(tree, self)

    def behaviour(self, path: str, text: str) -> Words:
        """Reduce a file to what it does when it runs. Layout, comments, imports, types and its version are left out."""
        text = "" if path.endswith(self.type_files) else _VERSION.sub(r"\1 0", text)
        tree = self.parse(path, text)
        if tree is None:
            return tuple(lines.without(text, "comment").split())
        return tuple(trees.tokens(tree, f"{_INERT}|{self.inert}"))

    def respell(self, capture: Code) -> Words:
        """Spell a node that the query captures as `@custom`, because no template can say how it is read."""
        return spell(capture, capture)

    def reaches_out(self, text: str, added: str) -> bool:
        """Tell whether the lines added to a test file can change what happens in other test files."""
        return bool(re.search(self.reaching_out, added, re.MULTILINE))

    def is_test_code(self, node: Node) -> bool:
        """Tell whether a node of a source file holds inline tests."""
        return False
