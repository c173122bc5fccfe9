"""Elixir."""

from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax.build_files import BuildFile, line_entries
from ralph.ecosystems.syntax.mutation import Mutations
from ralph.ecosystems.syntax.trees import Grammar


class Elixir(Language):
    name = "elixir"
    suffixes = (".ex", ".exs")
    grammar = Grammar("tree_sitter_elixir", ("elixir/elixir.scm",))
    mutations = Mutations(concatenation="<>")
    test_modules = r"[^/]*_test\.exs"
    run_wide = r"test_helper\.exs"
    build_files = (
        BuildFile(
            r"mix\.exs", line_entries, excluding=r"\btest_(?:paths|pattern|\w+_filters):.*|--(?:exclude|only) \w+"
        ),
    )
    stricter = {"==": "==="}
    reviewed_as = {"elixir": "*.ex *.exs"}


LANGUAGES = (Elixir(),)
