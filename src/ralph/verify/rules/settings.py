"""The settings of test runners, linters and type checkers. They may get stricter, and most decide nothing."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from ralph import ecosystems
from ralph.ecosystems import TOOLS, Language
from ralph.ecosystems.syntax.outline import Keys
from ralph.system import artifacts
from ralph.system.repo.diff import Edit, File
from ralph.text import one_line
from ralph.verify.rules import documents, paths
from ralph.verify.rules.weakening import Weakening

_WRAPPERS = ("tool", "top", "ini_options", "lint", "compilerOptions", "test")

# Keys, joined by dots and in lower case, where a new value lets more through
_LOOSENING = re.compile(
    r"ignore|exclu|skip|disable|(?<!dis)allow|omit|norecursedirs|passwithnotests|namepattern|grep|runner$"
    r"|script-shell|default-filter|follow_imports|nocheck|^alias\.(?:test|clippy)|python_(?:functions|classes)"
    r"|required-features"
)
# where a lost value or a switch turned off does
_DEMANDING = re.compile(
    r"(?:^|\.)(?:strict|disallow|warn|check|no_?(?:impl|unus|unch|fall)|(?:extend-)?select|extends|enable|rules|lints"
    r"|report[a-z]{5}"
    r"|typecheckingmode|xfail_strict|filterwarnings|(?:doc|auto)?tests?$|harness|include|files|packages"
    r"|(?:default-)?members|$)"
)
_NEUTRAL = re.compile(
    r"allow(?:js|importing|synthetic|arbitrary)|skiplibcheck|^overrides\..*(?:ignore_missing_imports|module)$"
    r"|^(?:format|isort|mypy-.*missing)"
    r"|watch|transformignore|version|languageoptions|plugins|^(?:package|workspace)\.(?:in|ex)clude"
)
_SELECTING = re.compile(r"testpaths|python_files|testmatch|testregex|roots|rootdir|testdir|include|spec|dir")
_AT_LEAST = re.compile(r"fail.under|threshold.*(?:lines|branches|functions|statements)")
_AT_MOST = re.compile(r"line-length|max|threshold")
_OFF = ("false", "off", "0", "allow", "none", "ignore")
_NARROWING = re.compile(
    r"-[kmoc]|-p ?no:(?!cache)|[^-]"
    r"|--(?:deselect|ignore|co\b|collect-only|lf|last-failed|no-cov|setup-|help|version|override)"
)
_REQUIRING = re.compile(r"--strict|-W ?error|--cov-fail-under|--doctest")

Settings = dict[str, set[str]]


def weakenings(
    edits: list[Edit], is_in_use: Callable[[str, Language, str], bool], tests: Callable[[str, Language], list[str]]
) -> Iterator[Weakening]:
    """Find the settings that let more through.

    `is_in_use(folder, language, linter)` asks about the old tree, and `tests(folder, language)` about the new one.
    A tool's settings are pooled by folder, so that they can move from one file to another.
    """
    pools: dict[tuple[str, str], tuple[Settings, Settings]] = defaultdict(lambda: (defaultdict(set), defaultdict(set)))
    origins = {}
    for edit in edits:
        folder = paths.folder_of_settings(edit.path)
        for side, file in enumerate((edit.old, edit.new)):
            if file and _has_settings(file.path):
                for tool, key, atom in _read(file):
                    pools[folder, tool][side][key].add(atom)
                    origins[folder, tool, key] = edit.path
    for (folder, tool), (old, new) in pools.items():
        language, runs_tests = ecosystems.of_tool(tool), TOOLS[tool].runs_tests
        for key in sorted(old.keys() | new.keys()):
            before, after = old.get(key, set()), new.get(key, set())
            if before == after or _NEUTRAL.search(key):
                continue
            what = ""
            if runs_tests and _SELECTING.fullmatch(key):
                if after and (not before or before - after):
                    what = _left_out(key, after, tests(folder, language))
            elif after or new.get("strict") != {"true"}:  # `strict` takes the place of many switches
                what = _loosened(key, before, after)
            if what and (old or is_in_use(folder, language, "" if runs_tests else tool)):
                setting = f"the {tool} setting `{key or 'presets'}`"
                yield Weakening(origins[folder, tool, key], f"{setting} {one_line(what, 150)}", f"{tool}.{key}")


def _left_out(key: str, patterns: set[str], tests: list[str]) -> str:
    for test in tests:
        if not selects(patterns, test, are_globs=key != "testregex"):
            return f"leaves out {test}"
    return ""


def _has_settings(path: str) -> bool:
    return paths.is_runner_config(path) and not paths.build_file(path)


def _loosened(key: str, before: set[str], after: set[str]) -> str:
    gained, lost = after - before, before - after
    if key == "addopts":
        gained = set(filter(_NARROWING.match, gained))
        lost = {flag for flag in filter(_REQUIRING.match, lost) if not any(_is_stricter(new, flag) for new in after)}
    elif _LOOSENING.search(key) and not key.startswith(("rules.", "lints.")):
        gained, lost = {atom for atom in gained if atom not in _OFF and not _is_output(atom)}, set()
    elif _AT_LEAST.search(key):
        return _went(before, after) if _number(after) < _number(before) else ""
    elif _AT_MOST.search(key) and all(map(str.isdigit, after)):
        return _went(before, after) if 0 < _number(before) < _number(after) else ""
    elif _DEMANDING.search(key):
        gained = {atom for atom in gained if atom.lower() in _OFF}
        lost = {atom for atom in lost if atom.lower() not in _OFF and not any(_is_stricter(new, atom) for new in after)}
    else:
        return ""
    if gained:
        return f"gained `{min(gained)}`"
    return f"lost `{min(lost)}`" if lost else ""


def _is_output(pattern: str) -> bool:
    """Tell whether a glob or a regular expression stands for one folder that tools make."""
    name = re.fullmatch(r"(?:<rootDir>|[*./\\^])*([\w-]+)[*/$]*", pattern)
    if not name:
        return False
    return name[1] in ("out", "coverage", "git") or any(artifacts.is_foreign(dot + name[1]) for dot in ("", "."))


def _went(before: set[str], after: set[str]) -> str:
    return f"went from {min(before)} to {min(after, default='nothing')}"


def _is_stricter(new: str, old: str) -> bool:
    if old.startswith("--cov-fail-under") and new.startswith("--cov-fail-under"):
        return _number({new}) >= _number({old})
    is_wider = old.startswith((f"{new}/", *(f"{new}{digit}" for digit in range(10)))) or new in ("ALL", "strict", ".")
    return is_wider or (old in ("warn", "1") and new in ("error", "2", "deny", "forbid"))


def _number(atoms: set[str]) -> float:
    return float(match[0]) if (match := re.search(r"\d+(?:\.\d+)?", " ".join(atoms))) else 0


def selects(patterns: set[str], test: str, *, are_globs: bool = True) -> bool:
    """Tell whether a runner's globs or regular expressions take in a test file. It errs towards yes."""
    for pattern in patterns:
        if not are_globs:
            pattern = pattern.replace("\\\\", "\\")
        else:
            pattern = re.sub(r"^(?:<rootDir>|\.(?=/|$))/?", "", pattern).rstrip("/").replace(".", r"\.")
            pattern = re.sub(r"\{(.*?)\}", lambda choice: f"({choice[1].replace(',', '|')})", pattern)
            pattern = re.sub(
                r"([?+@*])(\(.*?\))", lambda group: group[2] + group[1].strip("@").replace("*", "?"), pattern
            )
            pattern = "(?:^|/)" + re.sub(r"\*\*/|\*+", ".*", pattern) + ("(?:/|$)" if pattern else "")
        try:
            if re.search(pattern, "/" + test):
                return True
        except re.error:
            continue
    return False


def _read(file: File) -> Iterator[tuple[str, str, str]]:
    """The tool, key and value of each setting. A list gives one for each item."""
    document = documents.load(file)
    is_ini = not re.search(r"\.(?:toml|jsonc?|ya?ml|[cm]?[jt]sx?)$|ignore$", file.path)
    for keys, value in documents.leaves(_by_module(document)):
        tool, keys = _owner(file.path, keys)
        while len(keys) > 1 and keys[0] in (tool, *_WRAPPERS):
            keys = keys[1:]
        key = ".".join(keys).lower()
        if tool in TOOLS and key == "addopts":
            yield from ((tool, key, flag.strip()) for flag in re.split(r"\s+(?=-)", value) if flag.strip())
        elif tool in TOOLS:
            atoms = re.split(r"[\s,]+", value.strip()) if is_ini or tool == "pytest" else [value]
            yield from ((tool, key, atom.lower() if atom in ("True", "False") else atom) for atom in atoms if atom)


def _owner(path: str, keys: Keys) -> tuple[str, Keys]:
    for language in ecosystems.LANGUAGES:
        if owner := language.owner(path, keys):
            return owner
    return paths.tool(path), keys


def _by_module(node: object) -> object:
    """Mypy's overrides by the module that each is for, as its ini file has them."""
    if isinstance(node, dict) and isinstance(overrides := node.get("overrides"), list):
        tables = [table for table in overrides if isinstance(table, dict)]
        named = [{module: table} for table in tables for module in documents.atoms(table.get("module", ""))]
        return node | {"overrides": named}
    return {key: _by_module(value) for key, value in node.items()} if isinstance(node, dict) else node
