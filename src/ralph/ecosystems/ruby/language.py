"""Ruby."""

from __future__ import annotations

import re
import textwrap
from typing import TYPE_CHECKING

from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax import trees
from ralph.ecosystems.syntax.build_files import (
    BuildFile,
    line_entries,
    option_entries,
)
from ralph.ecosystems.syntax.captures import Capture
from ralph.ecosystems.syntax.mutation import Mutations, pairs
from ralph.ecosystems.syntax.spelling import Spell
from ralph.ecosystems.syntax.trees import Grammar, text_of
from ralph.ecosystems.syntax.words import Words, joined

if TYPE_CHECKING:
    from tree_sitter import Node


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


def _heredoc(beginning: Node) -> str:
    """Find the text of a heredoc, which stands after the line that uses it."""
    name, node = text_of(beginning).lstrip("<~-").strip("'\"`"), beginning
    while node.parent:
        node = node.parent
        for body in trees.walk(node):
            if body.type == "heredoc_body" and body.start_byte > beginning.start_byte and text_of(body).endswith(name):
                return text_of(body).rpartition("\n")[0]
    return ""


class Ruby(Language):
    name = "ruby"
    suffixes = (".rb",)
    grammar = Grammar("tree_sitter_ruby", ("ruby/ruby.scm",))
    mutations = Mutations(
        swaps=pairs("min max, any? all?, upcase downcase, floor ceil, start_with? end_with?") | {"strip": "lstrip"},
        counts=("size", "length", "count", "sum", "abs", "round"),
        returns_last_value=True,
    )
    synonyms = {**dict.fromkeys(("self .", "RSpec .", ". freeze"), ""), "is_expected": "subject", "to_not": "not_to"}
    redefinable = ("test_",)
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

    def respell(self, capture: Capture, spell: Spell) -> Words:
        """Read `@name` as one word, `%w[a b]` as a list, and a heredoc where it is used, without its indentation."""
        node, text = capture.node, text_of(capture.node)
        if node.type == "instance_variable":
            return (text,)
        if node.type == "string_array":
            return joined([(f'"{item}"',) for item in text[3:-1].split()])
        return (f'"{textwrap.dedent(_heredoc(node))}"',)


LANGUAGES = (Ruby(),)
