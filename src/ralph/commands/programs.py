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

from ralph.commands.shell import unquoted

FIXES = "writes fixes"
DEPLOYS = "deploys or publishes"
SECRET = "needs a secret"
INSTALLS = "installs packages"

Kind = Literal["tests", "lint", "security", "other"]
Patterns = tuple[str, ...]

_SECRET_NAME = re.compile(r"(?i)(?:^|_)(?:token|secrets?|passw(?:or)?d|(?:api|access|private)_?key|credentials)(?:_|$)")
_PATH = re.compile(r"[\w*.][\w*./-]*")


class Programs(Struct, frozen=True, forbid_unknown_fields=True, eq=False):
    """The tables of `programs.toml` and of each ecosystem's `commands.toml`, joined. That file explains them."""

    launchers: Patterns
    wrappers: Patterns
    launcher_options: Patterns
    interpreters: Patterns
    purposes: tuple[tuple[str, str, str], ...]
    includes: tuple[tuple[str, str], ...]
    machine_bound: tuple[str, ...]
    formatters: Patterns
    checking_options: Patterns
    fixing_options: Patterns
    objections: tuple[tuple[str, str], ...]
    test_words: Patterns
    lint_words: Patterns
    security_words: Patterns
    other_check_words: Patterns
    flags: Patterns
    narrowing_options: Patterns
    ci_options: Patterns
    ci_variables: Patterns
    ci_secrets: Patterns
    steering_variables: Patterns
    neutral_options: Patterns
    stricter_options: Patterns
    choosing_options: Patterns
    spellings: tuple[tuple[str, str], ...]

    @classmethod
    def load(cls, files: Iterable[Path]) -> "Programs":
        """Read the general tables, and append those of these files."""
        tables: dict[str, list[Any]] = {name: [] for name in cls.__struct_fields__}
        for file in Path(__file__).with_suffix(".toml"), *files:
            for name, rows in tomllib.loads(file.read_text(encoding="utf-8")).items():
                tables[name] += rows
        return msgspec.convert(tables, cls)

    def core(self, words: Sequence[str], *, exact: bool = False) -> list[str]:
        """Give a command from the program that does the work: `pytest -q` of `uv run --locked python -m pytest -q`.

        With `exact`, what may change the result stays, such as `timeout 1` or `sh -n`.
        """
        starters = any_of(self.launchers if exact else self.launchers + self.wrappers)
        rest = [unquoted(word) for word in words]
        while rest and (starter := _match(starters, " ".join([posixpath.basename(rest[0]), *rest[1:]]))):
            inner = rest[len(starter[0].split()) :]
            while inner and (inner[0].startswith("-") or re.fullmatch(r"[\d.]+[sm]?", inner[0])):
                if exact and not re.fullmatch(r"-[IBumyeax]+|--(?!help|version).*", inner[0]):
                    return rest
                has_value = re.fullmatch(any_of(self.launcher_options), inner[0]) and not starter[0].endswith("sh")
                inner = inner[2 if has_value else 1 :]
            rest = inner
        return rest

    def file_run_by(self, words: Sequence[str]) -> str:
        """Name the file that a command runs as a script, such as that of `./check.sh` or `python check.py`."""
        core = self.core(words)
        if core and re.fullmatch(any_of(self.interpreters), core[0]):
            file = next((word for word in core[1:] if not word.startswith("-")), "")
            return file if _PATH.fullmatch(file) else ""
        is_launched = len(core) < len(words) and "-m" not in words
        return core[0] if core and ("/" in core[0] or (is_launched and "." in core[0])) else ""

    def purpose(self, words: Sequence[str]) -> tuple[str, str]:
        """Give the family of a command and its tool. Both are empty for a command that is not known."""
        text = self._text(words)
        return next(((family, tool) for family, tool, pattern in self.purposes if _match(pattern, text)), ("", ""))

    def kind_named_in(self, text: str) -> Kind:
        """Say which kind of check a name or a command speaks of. The name of a folder in a path says nothing."""
        kinds: dict[Kind, Patterns] = {
            "security": self.security_words,
            "lint": self.lint_words,
            "tests": self.test_words,
        }
        for kind, words in kinds.items():
            if re.search(rf"(?<![a-z]){any_of(words)}(?![a-z]|[\w.-]*/)", text.lower()):
                return kind
        return "other"

    def speaks_of_checks(self, text: str) -> bool:
        """Tell whether a text has a word for a check. An option with a value, such as `--format=zip`, is none."""
        words = self.security_words + self.lint_words + self.test_words + self.other_check_words
        return bool(re.search(rf"(?<![a-z]){any_of(words)}(?![a-z=])", text.lower()))

    def tools_named_in(self, name: str) -> set[str]:
        """Find the tools that the name of an action stands for, such as `astral-sh/ruff-action`."""
        return {tool for _, tool, _ in self.purposes if tool and re.search(rf"(?<![a-z]){tool}(?![a-z])", name)}

    def objection(self, words: Sequence[str]) -> str:
        """Say why a command must not run as a gate, if there is a reason."""
        text = self._text(words)
        rewrites = _match(any_of(self.formatters), text) and not _match(f".* {any_of(self.checking_options)}", text)
        if rewrites or _match(f".* {any_of(self.fixing_options)}", text):
            return FIXES
        for reason, pattern in self.objections:
            if _match(pattern, text):
                return reason
        return SECRET if not text.startswith("echo") and holds_secret(words) else ""

    def without_fixes(self, words: Sequence[str]) -> tuple[str, ...]:
        """Give the form of a linter's or formatter's command that only reports, as far as an option decides that."""
        kept = [word for word in words if not re.fullmatch(rf"{any_of(self.fixing_options)}|-[aAw]", word)]
        return (*kept, "--check") if self.purpose(words)[1] == "prettier" else tuple(kept)

    def covers(self, new: Sequence[str], old: Sequence[str]) -> bool:
        """Tell whether `new` runs the check `old`: perhaps started in another way, stricter, or on more paths."""
        before = _essence(self, tuple(old))
        after = _essence(self, tuple(new))
        if after[:1] != before[:1]:
            return False
        after = [word for word in after if word in before or not re.fullmatch(any_of(self.stricter_options), word)]
        more = after[len(before) :]
        takes_paths = (
            len(before) > 1 and _PATH.fullmatch(before[-1]) and re.search(r"[./]|^(?:src|lib|tests)$", before[-1])
        )
        return after[: len(before)] == before and (not more or bool(takes_paths and all(map(_PATH.fullmatch, more))))

    def unusual_options(self, words: Sequence[str]) -> list[str]:
        """List the options of a task runner that may change how its task runs, as `-n` does for make."""
        usual = any_of(self.stricter_options + self.choosing_options)
        return [word for word in _essence(self, tuple(words)) if word[0] == "-" and not re.fullmatch(usual, word)]

    def _text(self, words: Sequence[str]) -> str:
        program, *arguments = self.core(words) or ["true"]
        return " ".join([re.sub(r"\.(?:[cm]?js|phar)$", "", posixpath.basename(program) or program), *arguments])


@functools.lru_cache(maxsize=4096)  # each old command is compared with each new one
def _essence(programs: Programs, words: tuple[str, ...]) -> list[str]:
    """Reduce a command to the words that decide what it checks."""
    command = " ".join(programs.core(words, exact=True))
    if "grep" not in words:
        command = re.sub(rf" {any_of(programs.neutral_options)}(?!\S)", "", command)
    for pattern, replacement in programs.spellings:
        command = re.sub(pattern, replacement, command)
    return [word.rstrip("/") or word for word in command.split() if word != "--"]


def any_of(patterns: Iterable[str]) -> str:
    """Join regular expressions into one group."""
    return f"(?:{'|'.join(patterns)})"


def holds_secret(texts: Iterable[str]) -> bool:
    """Tell whether a text uses a variable whose name says that it holds a secret."""
    return any(_SECRET_NAME.search(name) for text in texts for name in re.findall(r"\$[{(]?(\w+)", text))


def _match(pattern: str, text: str) -> re.Match[str] | None:
    """Match whole words at the start of a command."""
    return re.match(rf"(?:{pattern})(?!\S)", text[:1000])
