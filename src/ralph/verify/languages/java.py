"""Java."""

from ralph.verify.languages.model import Language
from ralph.verify.languages.toolchains.jvm import JVM
from ralph.verify.syntax.mutation import Mutations, pairs
from ralph.verify.syntax.trees import Grammar


class Java(Language):
    name = "java"
    suffixes = (".java",)
    grammar = Grammar("tree_sitter_java")
    mutations = Mutations(
        swaps=pairs("min max, anyMatch allMatch, toUpperCase toLowerCase, floor ceil, startsWith endsWith"),
        counts=("size", "length", "count", "sum"),
    )
    toolchains = (JVM,)
    test_modules = r"[^/]*(?:Tests?|_test|_spec)\.java"
