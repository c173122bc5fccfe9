"""A gate: a command whose result decides whether work is done."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from ralph.config.quality import Check

Kind = Literal["tests", "lint", "security", "other"]

_KINDS: dict[Kind, str] = {
    "lint": r"e?s?lint\w*|ruff|flake8|pylint|mypy|pyright|tsc|types|type-?check|clippy|vet|format|(?:go)?fmt|prettier",
    "tests": r"(?:py|unit|vi|next|c)?tests?|r?specs?|jest|mocha|tox|nox|phpunit|e2e",
    "security": r"security|audit|bandit|govulncheck|gosec|semgrep|trivy",
}
_SHELL_WORD = re.compile(
    "cd|set|export|source|exit|exec|eval|if|for|while|until|case|command|time|unset|ulimit|umask|trap|pushd|shopt|type"
    "|read|function|builtin|declare"
)
_CHANGE_OF_FOLDER = re.compile(r"cd ('[^']+'|[\w@+./-]+) && ")


class Gate(Check, frozen=True):
    family: str = ""  # the built-in gate that it stands for
    missing: str = ""  # the tool that a built-in gate needs, if that is not installed

    @property
    def folder(self) -> str:
        """The folder that the command opens by changing into, as a package's gate does. Otherwise it is empty."""
        found = _CHANGE_OF_FOLDER.match(self.command)
        return found[1].strip("'") if found else ""

    @property
    def body(self) -> str:
        """The command as it runs in `folder`."""
        found = _CHANGE_OF_FOLDER.match(self.command)
        return self.command[found.end() :] if found else self.command

    @property
    def kind(self) -> Kind:
        """What the gate is for, going by its name and else by its command."""
        return _kind_of((self.family or self.name.partition(" in ")[0], self.body))

    @property
    def lists_findings(self) -> bool:
        """Whether its findings are all there is to a failure. In a chain, the first to fail hides the others."""
        kinds = (self.kind, _kind_of(word.rpartition("/")[2] for word in self.words if not word.startswith("-")))
        is_linter = "lint" in kinds or "security" in kinds or self.family == "docs"
        after_options = re.sub(r"^set [\w +-]+[;\n]", "", self.body)
        return is_linter and not re.search(r"&&|;|\n.", after_options)

    @property
    def words(self) -> list[str]:
        """The words of `body`."""
        try:
            return shlex.split(self.body, comments=True)
        except ValueError:
            return self.body.split()

    @property
    def scripts(self) -> list[str]:
        """The relative paths that the command runs as programs, such as `./check.sh` or `python check.py`."""
        program = r"(?:^|[;&|]\s*)(?=[\w.-]+/)|\b(?:(?:ba|z)?sh|python[\d.]*|node|ruby|perl)\s+(?:-[eux]+\s+)?"
        paths = re.findall(rf"(?:{program})([\w.][\w./-]*)", self.body)
        own = [path for path in paths if "venv/" not in path and "node_modules/" not in path]
        return [os.path.normpath(Path(self.folder, path)) for path in own]

    def missing_program(self, folder: Path) -> str:
        """The program that the command starts with, if it is not there."""
        first = self.words[0] if self.words else ""
        if _SHELL_WORD.fullmatch(first) or not re.fullmatch(r"[\w./+-]{2,}", first):
            return ""
        if not (folder / self.folder).is_dir():  # a task has yet to create the package
            return ""
        is_there = (folder / self.folder / first).exists() if os.sep in first else shutil.which(first)
        return "" if is_there else first


def _kind_of(texts: Iterable[str]) -> Kind:
    """The first text that names a kind decides. The name of a folder in a path says nothing."""
    for text in texts:
        for kind in ("security", "lint", "tests"):
            if re.search(rf"(?<![a-z])(?:{_KINDS[kind]})(?![a-z]|[\w.-]*/)", text.lower()):
                return kind
    return "other"
