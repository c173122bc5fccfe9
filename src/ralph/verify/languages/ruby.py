"""Ruby."""

from ralph.verify.languages.model import Language
from ralph.verify.languages.toolchains.bundler import BUNDLER
from ralph.verify.syntax.mutation import Mutations, pairs
from ralph.verify.syntax.trees import Grammar


class Ruby(Language):
    name = "ruby"
    suffixes = (".rb",)
    grammar = Grammar("tree_sitter_ruby")
    mutations = Mutations(
        swaps=pairs("min max, any? all?, upcase downcase, floor ceil, start_with? end_with?") | {"strip": "lstrip"},
        counts=("size", "length", "count", "sum", "abs", "round"),
        returns_last_value=True,
    )
    toolchains = (BUNDLER,)
    test_modules = r"[^/]*(?:Tests?|_test|_spec)\.rb"
