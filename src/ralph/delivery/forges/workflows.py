"""Which workflows a push to a pull request starts, in the format of GitHub, Gitea and Forgejo Actions.

Where a trigger is in doubt, the workflow is not expected: one that never runs must not hold a pull request up.
"""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

import msgspec
import yaml
from msgspec import Struct

from ralph.delivery.forges.model import PullRequest, Pushed

_MOST_FILTERED_PATHS = 300  # GitHub applies a path filter to no more
_FILTER_TOKEN = re.compile(r"\*\*/|\*\*|(?P<class>\[[^]]+\])|\\.|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": "(?:.*)", "*": "(?:[^/]*)", "?": "?", "+": "+"}

Patterns = list[str] | str | None


class Workflow(Struct, frozen=True):
    path: str
    file: str
    name: str  # as the file states it, or else the file's name


class _WorkflowFile(Struct):
    name: str = ""
    on: dict[str, object] | Patterns = None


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
        document = msgspec.convert(yaml.load(pushed.ci_files[str(file)], yaml.BaseLoader), _WorkflowFile)
        by_pull = _fires(document, "pull_request", pull.base, pushed.changed)
        # A fork's own pushes are built in the fork, if at all.
        by_push = not from_fork and _fires(document, "push", pull.branch, pushed.last_changed)
    except (yaml.YAMLError, msgspec.ValidationError, RecursionError, re.error):
        return None  # the service reports a file that it cannot use
    return Workflow(str(file), file.name, document.name or file.name) if by_pull or by_push else None


def _fires(document: _WorkflowFile, event: str, branch: str, paths: Sequence[str]) -> bool:
    if not isinstance(document.on, dict):
        return event in _listed(document.on)
    if not isinstance(given := document.on.get(event), dict):
        return event in document.on
    trigger = msgspec.convert(given, _Trigger)
    if trigger.types and not {"opened", "synchronize"} <= set(_listed(trigger.types)):
        return False
    if (trigger.tags or trigger.tags_ignore) and not (trigger.branches or trigger.branches_ignore):
        return False
    if not _passes(branch, trigger.branches, trigger.branches_ignore):
        return False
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
        if re.fullmatch(_FILTER_TOKEN.sub(_as_regex, pattern.removeprefix("!")), name):
            return not pattern.startswith("!")
    return False


def _as_regex(part: re.Match[str]) -> str:
    """Translate a part of a filter. Unlike in a glob, `?` and `+` repeat the character before them."""
    return part["class"] or _WILDCARDS.get(part[0]) or re.escape(part[0][-1])


def _listed(patterns: Patterns) -> list[str]:
    return [patterns] if isinstance(patterns, str) else patterns or []
