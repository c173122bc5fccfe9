"""The checks as they were before a change, to be laid over the new code."""

import configparser
import io
import json
import re
import tomllib
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath
from typing import Any

from ralph import ecosystems
from ralph.gates.gate import Gate
from ralph.system.repo.checkout import Change, Entry
from ralph.verify.compare.tree_diff import TreeDiff
from ralph.verify.rules import paths

_RUNNER_KEYS = {name: keys for language in ecosystems.LANGUAGES for name, keys in language.manifests.items()}
_RUNNERS = {tool.name for tool in ecosystems.TOOLS.values() if tool.runs_tests or tool.sways_tests}
_CHECK_SCRIPT = re.compile(r"(?:pre|post)?(?:test|check|verify|ci)\b")
_CHECK_RULE = re.compile(
    r"^(?:[^\s#:=][^\n:=]*)?(?:test|check|verify)[^\n:=]*:(?!=).*(?:\n[ \t].*)*"
    r"|^(?:export|override|\.IGNORE|\.?SHELL|MAKEFLAGS|\w*TEST).*",
    re.MULTILINE,
)

Table = dict[str, Any]


def is_test_side(path: str) -> bool:
    return paths.is_test(path) or paths.is_fixture(path)


def settings(diff: TreeDiff, gates: Iterable[Gate]) -> dict[str, Entry | None]:
    """What undoes the change to runner settings and to the gates' own scripts. Dependencies and versions stay."""
    scripts = {diff.checkout.relative(script) for gate in gates for script in gate.scripts}
    entries: dict[str, Entry | None] = {}
    for change in diff.changes:
        path = change.path
        if paths.is_manifest(path) or paths.is_makefile(path):
            if change.new and (merged := _with_old_settings(diff, change)) is not None:
                entries[path] = diff.checkout.store(path, merged.encode())
        elif paths.tool(path) in _RUNNERS or (path in scripts and change.old):
            entries[path] = change.old
        elif paths.is_named_like_runner(path) and not change.old:
            entries[path] = None
    return entries


def _with_old_settings(diff: TreeDiff, change: Change) -> str | None:
    """None if the settings in the file did not change."""
    name = PurePosixPath(change.path).name
    old, new = diff.old_text(change.path), diff.text(change.path)
    try:
        if name.endswith(".cfg"):
            return _merge_ini(old, new)
        if name.endswith(".json"):
            return _merge(json.loads(old or "{}"), json.loads(new), _RUNNER_KEYS[name], json.dumps)
        if name in _RUNNER_KEYS:
            return _merge(tomllib.loads(old), tomllib.loads(new), _RUNNER_KEYS[name], _toml)
    except (ValueError, TypeError, AttributeError, configparser.Error):  # the gates will say what is wrong with it
        return None
    return old if old and _CHECK_RULE.findall(old) != _CHECK_RULE.findall(new) else None


def _merge(old: Table, new: Table, keys: Iterable[str], dump: Callable[[Table], str]) -> str | None:
    scripts = [f"scripts.{name}" for name in {**old.get("scripts", {}), **new.get("scripts", {})}]
    changed = False
    for key in (*keys, *(script for script in scripts if _CHECK_SCRIPT.match(script.removeprefix("scripts.")))):
        table, _, name = key.partition(".") if "." in key else ("", "", key)
        was = (old.get(table, {}) if table else old).get(name)
        if was != (new.get(table, {}) if table else new).get(name):
            holder = new.setdefault(table, {}) if table else new
            if was is None:
                del holder[name]
            else:
                holder[name] = was
            changed = True
    return dump(new) if changed else None


def _toml(table: Table) -> str:
    import tomlkit

    return tomlkit.dumps(table)


def _merge_ini(old: str, new: str) -> str | None:
    was, now = configparser.RawConfigParser(), configparser.RawConfigParser()
    was.read_string(old)
    now.read_string(new)
    before, after = (
        {name: dict(file[name]) for name in file.sections() if name.startswith(("tool:pytest", "coverage:"))}
        for file in (was, now)
    )
    if before == after:
        return None
    for name in after:
        now.remove_section(name)
    now.read_dict(before)
    text = io.StringIO()
    now.write(text)
    return text.getvalue()
