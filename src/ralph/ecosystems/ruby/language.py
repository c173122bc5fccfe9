"""Ruby."""

from __future__ import annotations

import functools
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax.build_files import BuildFile, line_entries, option_entries
from ralph.ecosystems.syntax.dialect import (
    EXPECTED_FIRST,
    FALSE,
    FUNCTION,
    TRUE,
    UNEXPECTED_FIRST,
    Dialect,
    Piece,
    each_of,
    erased,
)
from ralph.ecosystems.syntax.mutation import Mutations, pairs
from ralph.ecosystems.syntax.outline import Body, Statement
from ralph.ecosystems.syntax.reader import Reader
from ralph.ecosystems.syntax.trees import Grammar, Tree, field
from ralph.ecosystems.syntax.words import Words, is_name, joined, without_text

if TYPE_CHECKING:
    from tree_sitter import Node


def _parenthesized(tree: Tree, node: Node) -> Iterator[Piece]:
    """Put in the parentheses that a call may leave out."""
    first = node.child(0)
    if first and first.type != "(" and node.parent and node.parent.type == "call":
        yield Piece(node.start_byte, node.start_byte, ("(",))
        yield Piece(node.end_byte, node.end_byte, (")",))


def _braced(tree: Tree, node: Node) -> Iterator[Piece]:
    yield Piece(node.start_byte, node.start_byte + len("do"), ("{",))
    yield Piece(node.end_byte - len("end"), node.end_byte, ("}",))


def _one_word(tree: Tree, node: Node) -> Iterator[Piece]:
    yield Piece(node.start_byte, node.end_byte, (tree.text(node),))


def _word_array(tree: Tree, node: Node) -> Iterator[Piece]:
    items = tree.text(node)[3:-1].split()
    yield Piece(node.start_byte, node.end_byte, joined([(f'"{item}"',) for item in items]))


def _heredoc(tree: Tree, node: Node) -> Iterator[Piece]:
    """Read the text of a heredoc where it is used, without its indentation."""
    end = re.escape(tree.text(node).lstrip("<~-").strip("'\"`").encode())
    body = re.compile(rb"[^\n]*\n(.*?)^[ \t]*%b$" % end, re.DOTALL | re.MULTILINE).match(tree.data, node.end_byte)
    text = textwrap.dedent(body[1].decode()) if body else ""
    yield Piece(node.start_byte, node.end_byte, (f'"{text}"',))


_DIALECT = Dialect(
    roles={
        **each_of("block_body then else do ensure parenthesized_statements", "block"),
        **each_of("method singleton_method", "function"),
        **each_of("class module", "suite"),
        **each_of("if unless elsif while until", "conditional"),
        **each_of("if_modifier unless_modifier while_modifier until_modifier", "conditional"),
        **each_of("for", "loop"),
        **each_of("begin body_statement", "attempt"),
        **each_of("rescue", "handler"),
        **each_of("case case_match", "switch"),
        **each_of("when in_clause", "arm"),
        **each_of("operator_assignment", "binding"),
        **each_of("block do_block", "lambda"),
        **each_of("heredoc_body", "nothing"),
    },
    respellings={
        "argument_list": _parenthesized,
        "do_block": _braced,
        "instance_variable": _one_word,
        "string_array": _word_array,
        "heredoc_beginning": _heredoc,
        "heredoc_body": erased,
    },
    rewrites={
        r"(?:self|RSpec) \.": "",
        r": (\w+) =>": r"\1 :",
        r"\. freeze": "",
        r"to_not": "not_to",
        r"^is_expected": "expect ( subject )",
        r"^should(_not)? \(": r"subject . should\1 (",
        r"^(?!expect )(.+) \. should == (.+)$": r"expect ( \1 ) . to ( eq ( \2 ) )",
        r"^(?!expect )(.+) \. should \((…)\)$": r"expect ( \1 ) . to ( \2 )",
        r"^(?!expect )(.+) \. should_not \((…)\)$": r"expect ( \1 ) . not_to ( \2 )",
        r"(?:be|eq|equal) \( nil \)": "be_nil",
        r"eq \( (true|false) \)": r"be ( \1 )",
        r"^(?:_|value|expect) \((…)\)(?= \. (?:must|wont)_)": r"\1",
        r"^(.+) \. must_equal \((…)\)$": r"assert_equal ( \2 , \1 )",
        r"^(.+) \. must_be_nil$": r"assert_nil ( \1 )",
        r"^expect \((…)\) \. to \( eq \((…)\) \)$": r"assert_equal ( \2 , \1 )",
    },
    assertion=r"^(?:assert|refute|expect\b|verify|it_behaves_like|it_should_behave_like|include_examples|must_|wont_)"
    r"|\. (?:should|must|wont)(?:_\w+)?\b|\. (?:verify|expects)$|\. expects \(",
    forms={
        "assert_equal": EXPECTED_FIRST,
        **each_of("refute_equal assert_not_equal", UNEXPECTED_FIRST),
        "assert": TRUE,
        **each_of("refute assert_not", FALSE),
        "assert_nil": "( {0} ) == nil",
        **each_of("refute_nil assert_not_nil", "( {0} ) != nil"),
    },
    failure=r"(?:raise|fail|flunk)\b(?!.*Skip)",
    skip=r"(?:skip|pending|omit|pend|exit !?)(?:_\w+)?(?: \(|$| <)|exit$|raise .*Skip",
    focus=r"focus$|\w+ \. (?:filter_run_excluding|exclude_pattern =|failure_exit_code =|dry_run =)"
    r"|\w+ \. filter_run(?:_including|_when_matching)? (?!.*focus)",
    stub=r"allow(?:_any_instance_of)? \( (?:[A-Z]|described_class|subject)",
    in_place=r"(?:before|after|around|setup|teardown|aggregate_failures|configure) ",
    each=r"each(?:_pair|_with_index)?",
    declaration=r"[xf]?(?:(?P<test>it|its|specify|example|scenario|test|should|skip|pending|focus)"
    rf"|describe|context|feature|shared_examples(?:_for)?|shared_context)(?: \(.*\))? {FUNCTION}$",
    skipped=r"^(?:x|skip|pending)|: (?:skip|pending)\b|\b(?:skip|pending) : (?!false|nil)|\b(?:if|unless) :"
    r"|: (?:broken|wip|flaky)",
    focused=r"^f(?!eature)|: focus\b|\bfocus : (?!false)",
)


class _Reader(Reader):
    dialect = _DIALECT

    def expression(self, node: Node) -> Iterator[Statement]:
        """Read an expression as statements. `let` names a value, and a lone name calls a method."""
        first, block = self.source.first_word(node), field(node, "block")
        if first in ("let", "subject") and block and not field(node, "receiver"):
            names = [word for word in self.source.words(field(node, "arguments")) if is_name(word)]
            value = self.source.words(field(block, "body"))
            if first == "subject":
                names.append("subject")
            for name in names:
                yield replace(self.at("lazy", node, value), name=name)
            return
        for statement in super().expression(node):
            is_call = node.type == "identifier" and statement.kind in ("do", "assert")
            yield replace(statement, words=(*statement.words, "(", ")")) if is_call else statement

    def binding(self, node: Node) -> Iterator[Statement]:
        words = self.source.words(node)
        if self.dialect.matches(self.dialect.focus, without_text(words[:4])):
            yield self.at("focus", node, words)
        else:
            yield from super().binding(node)

    def replaced(self, words: Words) -> Words:
        return tuple(words[index + 3] for index, word in enumerate(words[:-3]) if word == "receive")

    def is_test_name(self, name: str, node: Node) -> bool:
        return name.startswith("test_") and node.type == "method"

    def hidden_by(self, node: Node, header: Words) -> str:
        if node.type == "class":
            return "" if field(node, "superclass") else "no test case"
        sections = self._sections.get(node.parent.id if node.parent else 0, [])
        earlier = [section for start, section in sections if start < node.start_byte]
        return "private" if node.type == "method" and earlier and earlier[-1] != "public" else ""

    @functools.cached_property
    def _sections(self) -> dict[int, list[tuple[int, str]]]:
        """Where `private`, `protected` and `public` stand, by the class body that holds them."""
        found = defaultdict(list)
        tree = self.source.tree
        for match in re.finditer(rb"(?m)^[ \t]*(private|protected|public)[ \t]*(?:#.*)?$", tree.data):
            node = tree.root.named_descendant_for_byte_range(*match.span(1))
            if node and node.parent:
                found[node.parent.id].append((node.start_byte, match[1].decode()))
        return found

    def read(self) -> Body:
        return _last_definitions(super().read())


def _last_definitions(statements: Body) -> Body:
    """A test method that is defined again loses its earlier definition."""
    last = {each.name: each for each in statements if each.kind == "test" and each.name.startswith("test_")}
    kept = (each for each in statements if each.kind != "test" or last.get(each.name, each) is each)
    return tuple(
        replace(each, body=_last_definitions(each.body)) if each.kind in ("suite", "guard") else each for each in kept
    )


_BUILD_FILES = (
    BuildFile(
        r"\.rspec(?:-local)?",
        option_entries,
        excluding=r"^(?:--exclude-pattern|--dry-run|--failure-exit-code[ =]0|--only-failures|(?:--tag|-t)[ =]~).*",
        globs=r"^(?:--pattern|-P|--default-path)[ =](.+)",
        tags=r"^((?:--tag|-t|--example(?:-matches)?|-e|-E)[ =][^~].*)",
    ),
    BuildFile(
        r"Rakefile|[^/]*\.rake",
        line_entries,
        excluding=r"\.(exclude_pattern\b.*|fail_on_error = false|test_files = (?:FileList)?\[\])|(?i:test"
        r"|spec).*\.(exclude\b.*)"
        r"|(?:rspec_opts|options|TESTOPTS).*?((?:--exclude|--tag|--name|--dry-run|-n )[^\"']*)",
        running=r"(?:Rake|Minitest)::TestTask|RSpec::Core::RakeTask|(?:^task.*default.*)(\btest\b|\bspec\b)",
        globs=r"(?:pattern|test_files|test_globs)\b[^\"']*[\"']([^\"']+)|(?:test_files|test_globs).*, *[\"']([^\"']+)",
    ),
)


class Ruby(Language):
    name = "ruby"
    suffixes = (".rb",)
    grammar = Grammar("tree_sitter_ruby")
    mutations = Mutations(
        swaps=pairs("min max, any? all?, upcase downcase, floor ceil, start_with? end_with?") | {"strip": "lstrip"},
        counts=("size", "length", "count", "sum", "abs", "round"),
        returns_last_value=True,
    )
    reader = _Reader
    test_modules = r"[^/]*(?:Tests?|_test|_spec)\.rb|(?:tests?|spec)/(?:.*/)?(?:test|spec|tc)_(?!helper)[^/]*\.rb"
    test_support = r"spec/.*\.rb"
    run_wide = r"(?:spec|rails|test)_helper\.rb|spec/support/.*\.rb"
    build_files = _BUILD_FILES

    def reaches_out(self, text: str, added: str) -> bool:
        """Any file can open a class again, and change it for all."""
        return bool(
            re.search(
                r"(?m)^\s*(?:class|module) (?!.*(?:Test|Spec))|_eval\b|define_method|\.prepend\b|RSpec\.configure",
                added,
            )
        )
