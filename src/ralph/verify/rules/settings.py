"""The settings of test runners, linters and type checkers. They may get stricter, and most decide nothing."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from ralph import ecosystems
from ralph.ecosystems import TOOLS
from ralph.system import artifacts
from ralph.system.repo.diff import Edit, File
from ralph.text import one_line
from ralph.verify.rules import documents, paths
from ralph.verify.rules.selection import glob_pattern
from ralph.verify.rules.surroundings import Surroundings
from ralph.verify.rules.weakening import Weakening

# Keys that only hold a tool's settings
_WRAPPERS = "tool|top|ini_options|lint|compilerOptions|eslintConfig|test|linters|formatters"
_SECTIONS = {pattern: tool for language in ecosystems.LANGUAGES for pattern, tool in language.sections.items()}

# Keys, joined by dots and in lower case, where a new value lets more through
_LOOSENING = re.compile(
    r"^(?!rules\.|lints\.).*(?:ignore|exclu|skip|disable|(?<!dis)allow|omit|norecursedirs|passwithnotests|namepattern"
    r"|grep|runner$|script-shell|default-filter|follow_imports|nocheck|^alias\.(?:test|clippy)"
    r"|python_(?:functions|classes)|required-features)"
)
# where a lost value or a switch turned off does
_DEMANDING = re.compile(
    r"(?:^|\.)(?:strict|disallow|warn|check|no_?(?:impl|unus|unch|fall)|(?:extend-)?select|extends|enable\b|rules|lints"
    r"|report[a-z]{5}"
    r"|typecheckingmode|xfail_strict|filterwarnings|(?:doc|auto)?tests?$|harness|include|files|packages"
    r"|(?:default-)?members|$)"
)
_NEUTRAL = re.compile(
    r"allow(?:js|importing|synthetic|arbitrary)|skiplibcheck|^overrides\..*(?:ignore_missing_imports|module)$"
    r"|^(?:format|isort|mypy-.*missing)"
    r"|reportunuseddisable|watch|transformignore|version|languageoptions|plugins|^(?:package|workspace)\.(?:in|ex)clude"
)
_SELECTING = re.compile(r"testpaths|python_files|testmatch|testregex|roots|rootdir|testdir|include|spec|dir")
_AT_LEAST = re.compile(r"fail.under|threshold.*(?:lines|branches|functions|statements)")
_AT_MOST = re.compile(r"line-length|max|threshold")
_OFF = re.compile(r"(?i)(?:false|off|0|allow|none|ignore)$")
_NARROWING = re.compile(
    r"-[kmoc]|-p ?no:(?!cache)|[^-]"
    r"|--(?:deselect|ignore|co\b|collect-only|lf|last-failed|no-cov|setup-|help|version|override)"
)
_REQUIRING = re.compile(r"--strict|-W ?error|--cov-fail-under|--doctest")


_Settings = dict[tuple[str, str, str], set[str]]  # the values, by folder, tool and key


def weakenings(edits: list[Edit], surroundings: Surroundings) -> Iterator[Weakening]:
    """Find the settings that let more through. A tool's are pooled by folder, so that they can move between files."""
    old: _Settings = defaultdict(set)
    new: _Settings = defaultdict(set)
    files = {}
    for edit in edits:
        for file, settings in zip(edit, (old, new), strict=True):
            for tool, key, atom in _read(file):
                setting = paths.folder_of_settings(edit.path), tool, key
                settings[setting].add(atom)
                files[setting] = edit.path
    configured = {(folder, tool) for folder, tool, _ in old}
    for setting, path in files.items():
        folder, tool, key = setting
        before, after = old[setting], new[setting]
        what = ""
        if TOOLS[tool].runs_tests and _SELECTING.fullmatch(key):
            if key != "testregex":
                before, after = set(map(glob_pattern, before)), set(map(glob_pattern, after))
            if test := surroundings.left_out(folder, before, after, ecosystems.of_tool(tool)):
                what = f"leaves out {test}"
        elif after or new[folder, tool, "strict"] != {"true"}:  # `strict` takes the place of many switches
            what = _loosened(key, before, after)
        if what and ((folder, tool) in configured or surroundings.is_in_use(folder, tool)):
            yield Weakening(path, f"the {tool} setting `{key or 'presets'}` {one_line(what, 150)}", f"{tool}.{key}")


def _loosened(key: str, before: set[str], after: set[str]) -> str:
    if before == after or _NEUTRAL.search(key):
        return ""
    gained = after - before
    lost = {old for old in before - after if not _OFF.match(old) and not any(_is_stricter(new, old) for new in after)}
    went = f"went from {min(before, default='')} to {min(after, default='nothing')}"
    if key == "addopts":
        gained = set(filter(_NARROWING.match, gained))
        lost = set(filter(_REQUIRING.match, lost))
    elif _LOOSENING.search(key):
        gained = {atom for atom in gained if not (_OFF.match(atom) or _is_output(atom))}
        lost = set()
    elif _AT_LEAST.search(key):
        return went if _number(*after) < _number(*before) else ""
    elif _AT_MOST.search(key) and all(map(str.isdigit, after)):
        return went if 0 < _number(*before) < _number(*after) else ""
    elif _DEMANDING.search(key):
        gained = set(filter(_OFF.match, gained))
    else:
        return ""
    if gained:
        return f"gained `{min(gained)}`"
    return f"lost `{min(lost)}`" if lost else ""


def _is_output(pattern: str) -> bool:
    """Tell whether a glob or a regular expression stands for one folder that tools make."""
    name = re.sub(r"^(?:<rootDir>|[*./\\^])*|[*/$]*$", "", pattern)
    is_made = name in ("out", "coverage", "git") or artifacts.is_foreign(name) or artifacts.is_foreign(f".{name}")
    return is_made and bool(re.fullmatch(r"[\w-]+", name))


def _is_stricter(new: str, old: str) -> bool:
    if old.startswith("--cov-fail-under") and new.startswith("--cov-fail-under"):
        return _number(new) >= _number(old)
    is_wider = re.match(rf"{re.escape(new)}[/\d]", old) or new in ("ALL", "strict", ".")
    return bool(is_wider or re.fullmatch("(?:warn|1) (?:error|2|deny|forbid)", f"{old} {new}"))


def _number(*atoms: str) -> float:
    return float(match[0]) if (match := re.search(r"\d+(?:\.\d+)?", " ".join(atoms))) else 0


def _read(file: File) -> Iterator[tuple[str, str, str]]:
    """Give the tool, key and value of each setting in a file. A list gives one for each item."""
    if not paths.is_runner_config(file.path) or paths.build_file(file.path):
        return
    for whole_key, value in documents.entries(file.path, file.text):
        tool = _owner(file.path, whole_key)
        if tool not in TOOLS:
            continue
        key = re.sub(f"^(?:(?:{tool}|{_WRAPPERS})[.:])+", "", whole_key).lower()
        # A value is cut alike in every format, so that it can move from an ini file to a list in another.
        atoms = re.split(r"\s+(?=-)" if key == "addopts" else r"[\s,]++(?![^{]*\})", value.strip())
        for atom in filter(None, atoms):
            yield tool, key, atom.lower() if atom in ("True", "False") else atom


def _owner(path: str, key: str) -> str:
    for pattern, tool in _SECTIONS.items():
        if section := re.match(pattern, f"{posixpath.basename(path)}:{key}"):
            return section.expand(tool)
    return paths.tool(path)
