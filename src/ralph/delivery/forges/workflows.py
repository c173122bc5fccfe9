"""Which workflows a push to a pull request starts, in the format of GitHub, Gitea and Forgejo Actions.

Where a trigger is in doubt, the workflow is not expected: one that never runs must not hold a pull request up.
"""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

import msgspec
import yaml
from msgspec import Struct

from ralph.delivery.forges.model import PullRequest, Pushed

_MOST_FILTERED_PATHS = 300  # GitHub applies a path filter to no more
_FILTER_TOKEN = re.compile(r"\*\*/|\*\*|\[[^]]+\]|\\.|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": "(?:.*)", "*": "(?:[^/]*)", "?": "?", "+": "+"}

Patterns = list[str] | str | None


class Workflow(Struct, frozen=True):
    path: str
    name: str  # as the file states it, or else the file's name

    @property
    def file(self) -> str:
        return PurePosixPath(self.path).name


class _Trigger(Struct, rename="kebab"):
    types: Patterns = None
    branches: Patterns = None
    branches_ignore: Patterns = None
    tags: Patterns = None
    tags_ignore: Patterns = None
    paths: Patterns = None
    paths_ignore: Patterns = None


def started(folders: Sequence[str], pull: PullRequest, pushed: Pushed, *, from_fork: bool) -> list[Workflow]:
    """List the workflows that the push should start. Only the first of `folders` that has any is read."""
    for folder in folders:
        paths = [path for path in map(PurePosixPath, pushed.ci_files) if str(path.parent) == folder]
        files = [path for path in paths if path.suffix in (".yml", ".yaml")]
        if files:
            found = (_if_started(file, pull, pushed, from_fork) for file in files)
            return [workflow for workflow in found if workflow]
    return []


def _if_started(file: PurePosixPath, pull: PullRequest, pushed: Pushed, from_fork: bool) -> Workflow | None:
    try:
        # This loader makes only strings. Any other would read the key `on` as true.
        document = msgspec.convert(yaml.load(pushed.ci_files[str(file)], yaml.BaseLoader), dict[str, Any])
        triggers = _triggers(document.get("on", []))
        by_pull = "pull_request" in triggers and _starts_on_pull(triggers["pull_request"], pull, pushed)
        # A fork's own pushes are built in the fork, if at all.
        by_push = "push" in triggers and not from_fork and _starts_on_push(triggers["push"], pull, pushed)
    except (yaml.YAMLError, msgspec.ValidationError, RecursionError, re.error):
        return None  # the service reports a file that it cannot use
    return Workflow(str(file), str(document.get("name") or file.name)) if by_pull or by_push else None


def _triggers(given: object) -> dict[str, _Trigger]:
    if isinstance(given, dict):
        events = given.keys() & {"push", "pull_request"}
        filters: dict[str, object] = {event: given[event] if isinstance(given[event], dict) else {} for event in events}
        return msgspec.convert(filters, dict[str, _Trigger])
    return {event: _Trigger() for event in _listed(msgspec.convert(given, Patterns))}


def _starts_on_pull(trigger: _Trigger, pull: PullRequest, pushed: Pushed) -> bool:
    if trigger.types and not {"opened", "synchronize"} <= set(_listed(trigger.types)):
        return False
    return _passes(pull.base, trigger.branches, trigger.branches_ignore) and _touches(trigger, pushed.changed)


def _starts_on_push(trigger: _Trigger, pull: PullRequest, pushed: Pushed) -> bool:
    if (trigger.tags or trigger.tags_ignore) and not (trigger.branches or trigger.branches_ignore):
        return False
    return _passes(pull.branch, trigger.branches, trigger.branches_ignore) and _touches(trigger, pushed.last_changed)


def _touches(trigger: _Trigger, paths: Sequence[str]) -> bool:
    if not (trigger.paths or trigger.paths_ignore):
        return True
    if len(paths) > _MOST_FILTERED_PATHS:
        return False
    return any(_passes(path, trigger.paths, trigger.paths_ignore) for path in paths)


def _passes(name: str, wanted: Patterns, ignored: Patterns) -> bool:
    return (wanted is None or _selects(wanted, name)) and not _selects(ignored, name)


def _selects(patterns: Patterns, name: str) -> bool:
    """Tell whether the last pattern that fits the name is one without `!`."""
    for pattern in reversed(_listed(patterns)):
        if re.fullmatch(_as_regex(pattern.removeprefix("!")), name):
            return not pattern.startswith("!")
    return False


def _as_regex(pattern: str) -> str:
    """Translate a filter. Unlike in a glob, `?` and `+` repeat the character before them."""
    parts = []
    for token in _FILTER_TOKEN.findall(pattern):
        if token in _WILDCARDS:
            parts.append(_WILDCARDS[token])
        elif token.startswith("[") and token.endswith("]"):
            parts.append(token)
        else:
            parts.append(re.escape(token[-1]))
    return "".join(parts)


def _listed(patterns: Patterns) -> list[str]:
    return [patterns] if isinstance(patterns, str) else patterns or []
