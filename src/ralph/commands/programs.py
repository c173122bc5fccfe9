"""What a single command is for, and why it must not be a gate, going by its words."""

import functools
import posixpath
import re
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from ralph.commands.patterns import Alternatives
from ralph.commands.shell import unquoted

FIXES = "writes fixes"
DEPLOYS = "deploys or publishes"
SECRET = "needs a secret"
INSTALLS = "installs packages"

Kind = Literal["tests", "lint", "security", "other"]
_Pairs = list[tuple[str, str]]

_SECRET_NAME = re.compile(r"(?i)(?:^|_)(?:token|secrets?|passw(?:or)?d|(?:api|access|private)_?key|credentials)(?:_|$)")
_PATH = re.compile(r"[\w*.][\w*./-]*")


class Programs(Struct, frozen=True, forbid_unknown_fields=True, eq=False):
    """The tables of `programs.toml` and of each ecosystem's `commands.toml`, joined. That file explains them."""

    launchers: Alternatives
    wrappers: Alternatives
    launcher_options: Alternatives
    interpreters: Alternatives
    purposes: list[tuple[str, str, str]]
    script_names: _Pairs
    other_purposes: list[str]
    includes: _Pairs
    machine_bound: list[str]
    formatters: Alternatives
    checking_options: Alternatives
    fixing_options: Alternatives
    objections: _Pairs
    test_words: Alternatives
    lint_words: Alternatives
    security_words: Alternatives
    other_check_words: Alternatives
    flags: Alternatives
    narrowing_options: Alternatives
    ci_options: Alternatives
    ci_variables: Alternatives
    ci_secrets: Alternatives
    steering_variables: Alternatives
    neutral_options: Alternatives
    stricter_options: Alternatives
    choosing_options: Alternatives
    spellings: _Pairs

    @classmethod
    def load(cls, files: Iterable[Path]) -> "Programs":
        """Read the general tables, and append those of these files."""
        tables: dict[str, list[Any]] = {name: [] for name in cls.__struct_fields__}
        for file in Path(__file__).with_suffix(".toml"), *files:
            for name, rows in tomllib.loads(file.read_text(encoding="utf-8")).items():
                tables[name] += rows
        return msgspec.convert(tables, cls, dec_hook=Alternatives.decode)

    def core(self, words: Sequence[str], *, exact: bool = False) -> list[str]:
        """Give a command from the program that does the work: `pytest -q` of `uv run --locked python -m pytest -q`.

        With `exact`, what may change the result stays, such as `timeout 1` or `sh -n`.
        """
        starters = self.launchers if exact else f"{self.launchers}|{self.wrappers}"
        rest = [unquoted(word) for word in words]
        while rest and (starter := _match(starters, " ".join([posixpath.basename(rest[0]), *rest[1:]]))):
            inner = rest[len(starter[0].split()) :]
            while inner and (inner[0].startswith("-") or re.fullmatch(r"[\d.]+[sm]?", inner[0])):
                if exact and not re.fullmatch(r"-[IBumyeax]+|--(?!help|version).*", inner[0]):
                    return rest
                has_value = re.fullmatch(self.launcher_options, inner[0]) and not starter[0].endswith("sh")
                inner = inner[2 if has_value else 1 :]
            rest = inner
        return rest

    def file_run_by(self, words: Sequence[str]) -> str:
        """Name the file that a command runs as a script, such as that of `./check.sh` or `python check.py`."""
        core = self.core(words)
        program = core[0] if core else ""
        if re.fullmatch(self.interpreters, program):
            file = next((word for word in core[1:] if not word.startswith("-")), "")
            return file if _PATH.fullmatch(file) else ""
        is_launched = len(core) < len(words) and "-m" not in words
        return program if "/" in program or (is_launched and "." in program) else ""

    def purpose(self, words: Sequence[str]) -> tuple[str, str]:
        """Give the family of a command and its tool. Both are empty for a command that is not known."""
        text = self._text(words)
        for family, tool, pattern in self.purposes:
            if _match(pattern, text):
                return family, tool
        return "", ""

    def kind_named_in(self, text: str) -> Kind:
        """Say which kind of check a name or a command speaks of. The name of a folder in a path says nothing."""
        kinds: dict[Kind, str] = {
            "security": self.security_words,
            "lint": self.lint_words,
            "tests": self.test_words,
        }
        for kind, words in kinds.items():
            if has_word(rf"{words}(?![\w.-]*/)", text.lower()):
                return kind
        return "other"

    def speaks_of_checks(self, text: str) -> bool:
        """Tell whether a text has a word for a check. An option with a value, such as `--format=zip`, is none."""
        words = f"(?:{self.security_words}|{self.lint_words}|{self.test_words}|{self.other_check_words})(?!=)"
        return has_word(words, text.lower())

    def tools_named_in(self, name: str) -> set[tuple[str, str]]:
        """Find the family and tool of all that an action such as `astral-sh/ruff-action` is named after."""
        return {(family, tool) for family, tool, _ in self.purposes if tool and has_word(tool, name)}

    def objection(self, words: Sequence[str]) -> str:
        """Say why a command must not run as a gate, if there is a reason."""
        text = self._text(words)
        rewrites = _match(self.formatters, text) and not _match(f".* {self.checking_options}", text)
        if rewrites or _match(f".* {self.fixing_options}", text):
            return FIXES
        for reason, pattern in self.objections:
            if _match(pattern, text):
                return reason
        return SECRET if not text.startswith("echo") and holds_secret(words) else ""

    def without_fixes(self, words: Sequence[str]) -> tuple[str, ...]:
        """Give the form of a linter's or formatter's command that only reports, as far as an option decides that."""
        kept = [word for word in words if not re.fullmatch(rf"{self.fixing_options}|-[aAw]", word)]
        return (*kept, "--check") if self.purpose(words)[1] == "prettier" else tuple(kept)

    def covers(self, new: Sequence[str], old: Sequence[str]) -> bool:
        """Tell whether `new` runs the check `old`: perhaps started in another way, stricter, or on more paths."""
        before = _essence(self, tuple(old))
        after = _essence(self, tuple(new))
        if after[:1] != before[:1]:
            return False
        after = [word for word in after if word in before or not re.fullmatch(self.stricter_options, word)]
        start, more = after[: len(before)], after[len(before) :]
        if start != before or not more:
            return start == before
        takes_paths = len(before) > 1 and re.search(r"[./]|^(?:src|lib|tests)$", before[-1])
        return bool(takes_paths) and all(map(_PATH.fullmatch, [before[-1], *more]))

    def unusual_options(self, words: Sequence[str]) -> list[str]:
        """List the options of a task runner that may change how its task runs, as `-n` does for make."""
        usual = f"{self.stricter_options}|{self.choosing_options}"
        return [word for word in _essence(self, tuple(words)) if word[0] == "-" and not re.fullmatch(usual, word)]

    def _text(self, words: Sequence[str]) -> str:
        program, *arguments = self.core(words) or ["true"]
        return " ".join([re.sub(r"\.(?:[cm]?js|phar)$", "", posixpath.basename(program) or program), *arguments])


@functools.lru_cache(maxsize=4096)  # each old command is compared with each new one
def _essence(programs: Programs, words: tuple[str, ...]) -> list[str]:
    """Reduce a command to the words that decide what it checks."""
    command = " ".join(programs.core(words, exact=True))
    if "grep" not in words:
        command = re.sub(rf" {programs.neutral_options}(?!\S)", "", command)
    for pattern, replacement in programs.spellings:
        command = re.sub(pattern, replacement, command)
    return [word.rstrip("/") or word for word in command.split() if word != "--"]


def holds_secret(texts: Iterable[str]) -> bool:
    """Tell whether a text uses a variable whose name says that it holds a secret."""
    return any(_SECRET_NAME.search(name) for text in texts for name in re.findall(r"\$[{(]?(\w+)", text))


def has_word(pattern: str, name: str) -> bool:
    return bool(re.search(rf"(?<![a-z])(?:{pattern})(?![a-z])", name))


def _match(pattern: str, text: str) -> re.Match[str] | None:
    """Match whole words at the start of a command."""
    return re.match(rf"(?:{pattern})(?!\S)", text[:1000])
