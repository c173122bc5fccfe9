"""A gate: a command whose result decides whether work is done."""

import functools
import posixpath
import re
from pathlib import Path

from ralph.commands import shell
from ralph.commands.programs import Kind
from ralph.commands.shell import Call
from ralph.commands.survey import Survey
from ralph.config.quality import Check
from ralph.ecosystems import vocabulary
from ralph.ecosystems.results import Result
from ralph.system import artifacts

_BUILT_INS = "set|source|exit|exec|eval|command|time|ulimit|umask|trap|shopt|type|read|builtin"
_calls = functools.lru_cache(maxsize=256)(shell.calls)


class Gate(Check, frozen=True):
    family: str = ""  # the built-in gate that it stands for
    missing: str = ""  # the tool that a built-in gate needs, if that is not installed

    @property
    def folder(self) -> str:
        """The folder that the command opens by changing into, as a package's gate does. Otherwise it is empty."""
        return shell.split_folder(self.command)[0]

    @property
    def body(self) -> str:
        """The command as it runs in `folder`."""
        return shell.split_folder(self.command)[1]

    @property
    def calls(self) -> list[Call]:
        return _calls(self.command)

    @property
    def words(self) -> list[str]:
        """The words of all its calls, without quotes."""
        return [shell.unquoted(word) for call in self.calls for word in call.words]

    @property
    def kind(self) -> Kind:
        """What the gate is for, going by its name and else by its command."""
        programs = vocabulary.programs()
        named = programs.kind_named_in(self._purpose)
        return programs.kind_named_in(self.body) if named == "other" else named

    @property
    def reads_only_code(self) -> bool:
        """Whether it runs tests or checks types. A linter or a formatter may read any file."""
        return self.kind == "tests" or self._purpose in ("types", "typecheck")

    @property
    def _purpose(self) -> str:
        return self.family or self.name.partition(" in ")[0]

    @property
    def lists_findings(self) -> bool:
        """Whether its findings are all there is to a failure. In a chain, the first to fail hides the others."""
        names = (posixpath.basename(word) for word in self.words if not word.startswith("-"))
        by_words = next((kind for kind in map(vocabulary.programs().kind_named_in, names) if kind != "other"), "")
        is_linter = {self.kind, by_words} & {"lint", "security"} or self.family == "docs"
        steps = {call.conditions or call for call in self.calls if call.words[0] not in ("set", "tee")}  # a pipe is one
        return bool(is_linter) and len(steps) == 1

    @property
    def scripts(self) -> list[str]:
        """The project's files that the command runs as programs, such as `./check.sh` or `python check.py`."""
        files = [(call.place, vocabulary.programs().file_run_by(call.words)) for call in self.calls]
        paths = [shell.moved(place, file) for place, file in files if file]
        return [path for path in paths if path != "$" and not _is_installed(path)]

    def missing_program(self, folder: Path) -> str:
        """Name the program that the command starts with, if it is not there."""
        call = next((call for call in self.calls if call.is_certain), None)
        if not call or call.env or not re.fullmatch(rf"(?!(?:{_BUILT_INS})$)[\w./+-]{{2,}}", call.words[0]):
            return ""
        place = folder / call.place  # a task may have yet to create the package
        return Survey.of_folder(place).lacks(call.words[0]) if place.is_dir() else ""


Results = dict[Gate, Result]  # on one tree


def required(results: Results) -> Results:
    return {gate: result for gate, result in results.items() if gate.required}


def _is_installed(path: str) -> bool:
    return "venv/" in path or any(artifacts.holds_packages(f"{name}/") for name in path.split("/")[:-1])
