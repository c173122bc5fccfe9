"""The scripts behind a gate's command: their text, and the steps that they come to."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from ralph.verify.gates.gate import Gate
from ralph.verify.gates.survey import Survey, as_list, as_table

_SCRIPT_LIMIT = 2**20
_MOST_EXPANSIONS = 200
_SETTINGS = {
    "make": ("GNUmakefile", "Makefile", "makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    "tox": ("tox.ini", "tox.toml", "pyproject.toml", "setup.cfg"),
    "nox": ("noxfile.py",),
    "rake": ("Rakefile",),
}
# For each program that runs scripts by name: its files, and their table of scripts.
_SCRIPT_TABLES = {
    r"\b(?:npm|pnpm|yarn|bun(?! test)|run-s|npm-run-all|turbo|lerna)\b": (("package.json",), "scripts"),
    r"\bcomposer\b|^@": (("composer.json",), "scripts"),
    r"\bdeno task\b": (("deno.json", "deno.jsonc"), "tasks"),
}
_EVERY_PACKAGE = re.compile(r"\b(?:pnpm|npm|bun)\b.* (?:-r|--recursive|-F|--filter|-ws?|--workspaces?)\b")
_STOPS_AT_A_PACKAGE = re.compile(r"\byarn workspaces\b|\blerna\b(?!.*--no-bail)|\bturbo\b(?!.*--continue)")
_SEPARATOR = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|((?<!\S)#.*|&&|;|\n)""")
_NO_CHECK = re.compile(
    r"(?:echo|printf|cd|pushd|popd|set|export|unset|source|exit|true|trap|rm|mkdir|cp|mv|fi|esac|else|if|for|\.)(?:\s|$)"
    r"|\w+=\S*$|\W*$"
)


class Scripts:
    """Follows a command through Makefiles, package scripts and shell scripts, as far as their text tells."""

    def __init__(self, gate: Gate, folder: Path) -> None:
        self._gate = gate
        self._root = folder
        self._folder = folder / gate.folder

    @cached_property
    def text(self) -> str:
        """The command, and all the text that may decide what it runs."""
        parts = [self._gate.command, *(_start_of(self._root / script) for script in self._gate.scripts)]
        for program, names in _SETTINGS.items():
            if re.search(rf"\b{program}\b", "\n".join(parts)):
                parts += [_start_of(self._folder / name) for name in names]
        text = "\n".join([*parts, *self.steps])
        for folder in self._package_folders(text):
            waiting = _named_scripts(text, folder)
            while called := waiting.keys() & set(re.findall(r"[\w:.-]+", text)):
                text += "".join(f"\n{waiting.pop(name)}" for name in sorted(called))
        return text

    @cached_property
    def steps(self) -> list[str]:
        """The simple commands that may check something, in their order. A loop ends in the step `done`."""
        return list(self._expand(self._gate.command, self._root, set()))

    def _package_folders(self, text: str) -> list[Path]:
        if not (_EVERY_PACKAGE.search(text) or _STOPS_AT_A_PACKAGE.search(text)):
            return [self._folder]
        manifests = Survey.of_folder(self._folder).find(r"(?:.*/)?package\.json")
        return [(self._folder / path).parent for path in manifests]

    def _expand(self, script: str, folder: Path, seen: set[tuple[Path, str]]) -> Iterator[str]:
        for step in _split(script):
            if moved := re.fullmatch(r"\(?cd ['\"]?([\w@+./ -]+)['\"]?", step):
                folder = folder / moved[1]
            if _NO_CHECK.match(step):
                continue
            is_new = (folder, step) not in seen and len(seen) < _MOST_EXPANSIONS
            seen.add((folder, step))
            if is_new and _EVERY_PACKAGE.search(step):
                yield from self._expand(_longest_script(step, folder), folder, seen)
            elif _STOPS_AT_A_PACKAGE.search(step):
                yield from (step, "the remaining packages")
            elif is_new and (called := _called_by(step, folder)):
                yield from self._expand(called, folder, seen)
            else:
                yield step


def _split(script: str) -> list[str]:
    """Split at `&&`, `;` and line ends, but not inside quotes. Comments are left out."""
    marked = _SEPARATOR.sub(lambda found: "\0" if found[1] else found[0], script.replace("\\\n", " "))
    return [re.sub(r"^(?:then|do)\b", "", step.strip()).strip() for step in marked.split("\0")]


def _called_by(step: str, folder: Path) -> str:
    """The script that a step runs, if it can be found."""
    words = re.findall(r"[\w:./-]+", step)
    if recipes := re.match(r"(?:\w+=\S* )*(make|just)\b(?: -C (\S+))?", step.replace("$(MAKE)", "make")):
        names = _SETTINGS[recipes[1]]
        text = "\n".join(_start_of(folder / (recipes[2] or "") / name) for name in names)
        return _recipes(text, words[1:])
    if named := _named_scripts(step, folder):
        wanted = [f"{when}{word}" for word in words[step[0] != "@" :] for when in ("pre", "", "post")]
        return "\n".join(named[name] for name in wanted if name in named)
    if file := re.match(r"(?:(?:ba|z)?sh +(?:-\w+ +)*|(?=[\w.-]+/))([\w./-]+)", step):
        text = _start_of(folder / file[1])
        is_shell = file[1].endswith(".sh") or re.match(r"#!.*sh\b", text)
        return text if is_shell and not file[1].endswith(("mvnw", "gradlew")) else ""
    return ""


def _recipes(makefile: str, words: list[str]) -> str:
    """The lines that make or just runs for the targets among some words, with those of their prerequisites first."""
    rule = re.compile(r"^@?(\w[\w./-]*)[^\n:=]*:(?!=)([^\n#]*).*((?:\n(?:[ \t].*|#.*|$))*)", re.MULTILINE)
    variables = dict(re.findall(r"^(\w+)\s*[:?]?=[ \t]*(.*)", makefile, re.MULTILINE))
    makefile = re.sub(r"\$[({](\w+)[)}]", lambda use: variables.get(use[1], use[0]), makefile)
    rules = {name: (needs.split(), recipe) for name, needs, recipe in rule.findall(makefile)}
    lines = []

    def visit(target: str) -> None:
        needs, recipe = rules.pop(target, ([], ""))
        for need in needs:
            visit(need)
        lines.append(re.sub(r"(?m)^\s+[@+-]*", "", recipe))

    for target in [word for word in words if word in rules] or list(rules)[:1]:
        visit(target)
    return "\n".join(lines).strip()


def _longest_script(step: str, folder: Path) -> str:
    """Of the scripts that a step runs in the packages of a workspace, the one with the most steps."""
    manifests = Survey.of_folder(folder).find(r".*/package\.json")
    scripts = [_called_by(step, (folder / path).parent) for path in manifests]
    return max(scripts, key=lambda script: len(_split(script)), default="") or step


def _named_scripts(text: str, folder: Path) -> dict[str, str]:
    """The scripts in a folder's manifests, for the programs that a text names."""
    scripts = {}
    for program, (names, key) in _SCRIPT_TABLES.items():
        if not re.search(program, text):
            continue
        for name in names:
            try:
                table = as_table(as_table(json.loads(_start_of(folder / name))).get(key))
            except (ValueError, RecursionError):
                continue
            for script, lines in table.items():
                scripts[script] = "\n".join(map(str, as_list(as_table(lines).get("command", lines))))
    return scripts


def _start_of(file: Path) -> str:
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            return stream.read(_SCRIPT_LIMIT)
    except (OSError, ValueError):
        return ""
