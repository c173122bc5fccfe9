"""The checks as they were before a change, to be laid over the new code."""

import configparser
import io
import json
import tomllib
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from ralph import ecosystems
from ralph.commands.shell import Call
from ralph.commands.trace import Trace
from ralph.ecosystems import vocabulary
from ralph.gates import definitions
from ralph.gates.detection.coverage import traces_of
from ralph.gates.gate import Gate
from ralph.system.repo.checkout import Entry
from ralph.system.repo.trees import Entries
from ralph.verify.compare.tree_diff import TreeDiff
from ralph.verify.rules import paths

_RUNNERS = {tool.name for tool in ecosystems.TOOLS.values() if tool.runs_tests or tool.sways_tests}

Table = dict[str, Any]


def settings(diff: TreeDiff, gates: Sequence[Gate]) -> Entries:
    """Give the files that undo the change to the scripts and runner settings that the gates read.

    Dependencies and versions stay.
    """
    scripts = {diff.checkout.relative(script) for gate in gates for script in gate.scripts}
    old = _GateCalls(diff, diff.base, gates)
    entries: dict[str, Entry | None] = {}
    for change in diff.changes:
        path = change.path
        tool = paths.tool(change.path)
        if paths.is_makefile(path):
            is_read = change.old and change.new and old.has_source(diff.old_text(path))
            if is_read and old.test_steps() != _GateCalls(diff, diff.tree, gates).test_steps():
                entries[path] = change.old
        elif paths.is_manifest(path):
            if change.new and (merged := _with_old_settings(diff, path, old)) is not None:
                entries[path] = diff.checkout.store(path, merged.encode())
        elif (tool in _RUNNERS and old.may_read(tool)) or (path in scripts and change.old):
            entries[path] = change.old
        elif paths.is_named_like_runner(path) and not change.old:
            entries[path] = None
    return entries


class _GateCalls:
    """All that the gates run in one tree."""

    def __init__(self, diff: TreeDiff, tree: str, gates: Sequence[Gate]) -> None:
        self._tracer = vocabulary.tracer(definitions.survey_of(diff.checkout, tree))
        self._gates = gates

    @cached_property
    def _traces(self) -> list[Trace]:
        return [each for gate in self._gates for trace in traces_of(self._tracer, gate) for each in trace.walk()]

    def has_source(self, text: str) -> bool:
        """Tell whether a gate runs a script that was read from this text."""
        return any(text.replace("\r\n", "\n") in each.script.source for each in self._traces if each.script)

    def test_scripts(self) -> set[str]:
        """Name the scripts of manifests that run tests."""
        scripts = [each.script for each in self._traces if each.script and each.family == "tests"]
        return {script.name for script in scripts if not script.source}

    def test_steps(self) -> list[Call]:
        return [part.call for each in self._traces if each.family == "tests" for part in each.parts]

    def may_read(self, tool: str) -> bool:
        """Tell whether a gate may read a tool's settings. A command that Ralph cannot see into may read any."""
        if any(each.family in ("", "other", "tests") and not (each.tool or each.parts) for each in self._traces):
            return True
        is_shared = ecosystems.TOOLS[tool].sways_tests  # as tox.ini may hold the settings of pytest
        names = [each.name for each in ecosystems.of_tool(tool).tools if each.name in _RUNNERS] if is_shared else [tool]
        return any(name in f"{each.tool} {each.call.text}" for each in self._traces for name in names)


def _with_old_settings(diff: TreeDiff, path: str, gates: _GateCalls) -> str | None:
    """Give a manifest with its old settings and test scripts, or None if those did not change."""
    name = PurePosixPath(path).name
    old, new = diff.old_text(path), diff.text(path)
    language = next(each for each in ecosystems.LANGUAGES if name in each.manifests)
    runners = [tool.name for tool in language.tools if tool.name in _RUNNERS]
    is_read = not runners or any(map(gates.may_read, runners))
    keys = list(language.manifests[name]) if is_read else []
    keys += [f"scripts.{hook}{script}" for script in gates.test_scripts() for hook in ("", "pre", "post")]
    try:
        if name.endswith(".cfg"):
            return _merge_ini(old, new) if is_read else None
        if name.endswith(".json"):
            return _merge(json.loads(old or "{}"), json.loads(new), keys, json.dumps)
        return _merge(tomllib.loads(old), tomllib.loads(new), keys, _toml)
    except (ValueError, TypeError, AttributeError, configparser.Error):  # the gates will say what is wrong with it
        return None


def _merge(old: Table, new: Table, keys: Iterable[str], dump: Callable[[Table], str]) -> str | None:
    changed = False
    for key in keys:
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
