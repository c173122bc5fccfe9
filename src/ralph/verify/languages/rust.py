"""Rust."""

import re
from pathlib import PurePosixPath

from ralph.verify.languages.model import Language, Tool
from ralph.verify.languages.toolchains.cargo import CARGO
from ralph.verify.syntax import braces
from ralph.verify.syntax.outline import Keys, Statement


class Rust(Language):
    name = "rust"
    suffixes = (".rs",)
    toolchains = (CARGO,)
    test_modules = r"(?:tests/(?:[^/]+/)*[^/]+|tests?|[^/]*_tests?)\.rs"
    manifests = {"Cargo.toml": ("package.autotests", "lib.test", "lib.doctest", "lib.harness", "test", "profile.test")}
    tools = (
        Tool("cargo", r"\.cargo/config(?:\.toml)?", runs_tests=True),
        Tool("nextest", r"\.config/nextest\.toml", runs_tests=True),
        Tool("clippy", r"\.?clippy\.toml"),
    )
    reviewed_as = {"rust": "*.rs cargo.toml"}
    has_inline_tests = True

    def outline(self, path: str, text: str) -> list[Statement] | None:
        return braces.parse(text, self.name)

    def owner(self, path: str, keys: Keys) -> tuple[str, Keys] | None:
        if PurePosixPath(path).name != "Cargo.toml":
            return None
        is_setting = not re.search("dependencies|features|metadata|patch", ".".join(keys[:-1]))
        return "cargo" if is_setting else "", keys
