"""Which workflows a push to a pull request starts, in the format of GitHub, Gitea and Forgejo Actions.

Where a trigger is in doubt, the workflow is not expected: one that never runs must not hold a pull request up.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
from posixpath import basename

import msgspec
import yaml
from msgspec import Struct

from ralph.delivery.forges.model import CiCheck, PullRequest, Pushed

_MOST_FILTERED_PATHS = 300  # GitHub applies a path filter to no more
_FILTER_TOKEN = re.compile(r"\*\*/|\*\*|(?P<class>\[[^]]+\])|\\.|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": "(?:.*)", "*": "(?:[^/]*)", "?": "?", "+": "+"}

Patterns = list[str] | str | None


class _WorkflowFile(Struct):
    name: str = ""
    on: dict[str, object] | Patterns = None


def started(folders: Sequence[str], pull: PullRequest, pushed: Pushed, *, from_fork: bool) -> Iterator[CiCheck]:
    """Expect a check of each workflow that the push should start. Only the first of `folders` that has any is read."""
    for folder in folders:
        if paths := [path for path in pushed.ci_files if re.fullmatch(rf"{re.escape(folder)}/[^/]+\.ya?ml", path)]:
            break
    for path in paths:
        # The service reports a file that it cannot use.
        with contextlib.suppress(yaml.YAMLError, msgspec.ValidationError, RecursionError, re.error):
            # This loader makes only strings. Any other would read the key `on` as true.
            document = msgspec.convert(yaml.load(pushed.ci_files[path], yaml.BaseLoader), _WorkflowFile)
            # A fork's own pushes are built in the fork, if at all.
            by_push = not from_fork and _fires(document, "push", pull.branch, pushed.last_changed)
            if by_push or _fires(document, "pull_request", pull.base, pushed.changed):
                yield CiCheck(document.name or basename(path), "expected", summary="its triggers fit", workflow=path)


def _fires(document: _WorkflowFile, event: str, branch: str, paths: Sequence[str]) -> bool:
    if not isinstance(document.on, dict):
        return event in _listed(document.on)
    if not isinstance(given := document.on.get(event), dict):
        return event in document.on
    filters = msgspec.convert(given, dict[str, Patterns])
    kinds = {key.removesuffix("-ignore") for key in filters if filters[key]}

    def passes(kind: str, name: str) -> bool:
        return _selects(filters.get(kind, "**"), name) and not _selects(filters.get(f"{kind}-ignore"), name)

    if "types" in kinds and not (passes("types", "opened") and passes("types", "synchronize")):
        return False
    if ("tags" in kinds and "branches" not in kinds) or not passes("branches", branch):
        return False
    return "paths" not in kinds or (len(paths) <= _MOST_FILTERED_PATHS and any(passes("paths", each) for each in paths))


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
