"""Kotlin."""

from ralph.verify.languages.model import Language
from ralph.verify.languages.toolchains.jvm import JVM
from ralph.verify.syntax.mutation import Mutations, pairs
from ralph.verify.syntax.trees import Grammar


class Kotlin(Language):
    name = "kotlin"
    suffixes = (".kt", ".kts")
    grammar = Grammar("tree_sitter_kotlin")
    mutations = Mutations(
        swaps=pairs("minOf maxOf, min max, any all, uppercase lowercase, floor ceil, startsWith endsWith"),
        counts=("count", "sum"),
    )
    toolchains = (JVM,)
    test_modules = r"[^/]*(?:Tests?|_test|_spec)\.kt"
