"""PHP."""

from ralph.verify.languages.model import Language
from ralph.verify.languages.toolchains.composer import COMPOSER
from ralph.verify.syntax.mutation import Mutations, pairs
from ralph.verify.syntax.trees import Grammar


class Php(Language):
    name = "php"
    suffixes = (".php",)
    grammar = Grammar("tree_sitter_php", "language_php")
    mutations = Mutations(
        swaps=pairs("min max, strtoupper strtolower, floor ceil, str_starts_with str_ends_with") | {"trim": "ltrim"},
        counts=("count", "strlen", "array_sum", "abs", "round"),
        concatenation=".",
    )
    toolchains = (COMPOSER,)
    test_modules = r"[^/]*(?:Tests?|_test|_spec)\.php"
