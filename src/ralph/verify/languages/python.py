"""Python."""

import re
from pathlib import PurePosixPath

from ralph.verify.languages.model import Language, Tool
from ralph.verify.languages.toolchains.python import PYTHON
from ralph.verify.syntax import python_reader
from ralph.verify.syntax.outline import Keys, Statement

_PATCHES_FOR_GOOD = re.compile(r"(?<![.\w])setattr\(|sys\.(?:modules|path)|patch.*\.start\(\)")
_ASSIGNS_INTO = re.compile(r"(?:^|;)\s*(\w+)(?:\.\w+|\[.*\])+\s*=(?!=)", re.MULTILINE)


class Python(Language):
    name = "python"
    suffixes = (".py", ".pyi")
    toolchains = (PYTHON,)
    test_modules = r"test_[^/]*\.py|tests?\.py|[^/]*_test\.py"
    test_support = run_wide = r"conftest\.py"
    impostors = r"(?:_?pytest|unittest|mypy|ruff|(?:site|user)customize)(?:\.py|/__(?:init|main)__\.py)"
    manifests = {"pyproject.toml": ("tool.pytest", "tool.coverage", "tool.tox"), "setup.cfg": ()}
    tools = (
        Tool("pytest", r"\.?pytest\.(?:ini|toml)", runs_tests=True),
        Tool("tox", r"tox\.(?:ini|toml)", sways_tests=True),
        Tool("coverage", r"\.coveragerc", sways_tests=True),
        Tool("ruff", r"\.?ruff\.toml"),
        Tool("mypy", r"\.?mypy\.ini"),
        Tool("pyright", r"pyrightconfig\.json"),
        Tool("flake8", r"\.flake8"),
        Tool("pylint", r"\.?pylintrc"),
        Tool("bandit", r"\.bandit"),
    )
    reviewed_as = {"python": "*.py *.pyi pyproject.toml requirements*.txt"}
    imports_helpers = True
    has_bare_keys = False

    def outline(self, path: str, text: str) -> list[Statement] | None:
        return python_reader.parse(text)

    def reaches_out(self, text: str, added: str) -> bool:
        imported = set(re.findall(r"\w+", " ".join(re.findall(r"\bimport (.*)", text)))) - {"os"}
        return bool(_PATCHES_FOR_GOOD.search(added) or imported.intersection(_ASSIGNS_INTO.findall(added)))

    def owner(self, path: str, keys: Keys) -> tuple[str, Keys] | None:
        name = PurePosixPath(path).name
        if name == "pyproject.toml" and len(keys) > 1 and keys[0] == "tool":
            return keys[1], keys[2:]
        if name not in ("setup.cfg", "tox.ini") or not keys:
            return None
        section = keys[0].removeprefix("tool:")
        tool = re.split(r"[:.-]", section)[0]
        if tool == "tox":  # its commands are compared as commands
            return "", keys
        return tool, (section.split(":")[-1], *keys[1:])
