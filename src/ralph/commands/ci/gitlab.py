"""GitLab CI."""

import fnmatch
import itertools
import re
from collections.abc import Callable, Iterator

from ralph.commands.ci.model import SECRET, CiJob, Step, conditions, variables
from ralph.commands.survey import Survey, Table, as_list, as_table
from ralph.system.loose_json import at

_FILE = ".gitlab-ci.yml"
FILES = re.escape(_FILE)
_DEEPEST = 4
_MOST_LINES = 500


def jobs(project: Survey) -> Iterator[CiJob]:
    """Yield the jobs, with what they inherit and the local files that are included."""

    def included(table: Table) -> Iterator[Table]:
        for entry in as_list(table, "include")[:50]:
            pattern = str(at(entry, "local") or entry).lstrip("/")
            yield from map(project.table, fnmatch.filter(project.find(r".*\.ya?ml"), pattern))

    def extended(job: Table) -> Iterator[Table]:
        return (as_table(document, str(name)) for name in as_list(job, "extends")[:10])

    document = _inheriting(project.table(_FILE), included, 2)
    defaults = {key: document[key] for key in ("before_script", "services") if key in document}
    for name in document:
        job = defaults | as_table(document, "default") | _inheriting(as_table(document, name), extended, _DEEPEST)
        if name.startswith(".") or "script" not in job:
            continue
        lines = _lines(document, [job.get("before_script"), job["script"]], 0)
        secrets = dict.fromkeys(as_table(job, "secrets"), SECRET)
        yield CiJob(
            file=_FILE,
            name=name,
            steps=[Step(script="\n".join(itertools.islice(lines, _MOST_LINES)), env=secrets)],
            env=document["variables"] | job["variables"] | {"CI_PROJECT_DIR": "."},
            conditions=conditions(job),
            is_required=not _is_left_out(job),
            services=tuple(str(at(each, "name") or each).partition(":")[0] for each in as_list(job, "services")),
        )


def _inheriting(own: Table, parents: Callable[[Table], Iterator[Table]], depth: int) -> Table:
    """Lay a file or a job over its parents. Their `variables` are merged, and all else is replaced."""
    tables = [_inheriting(parent, parents, depth - 1) for parent in parents(own)] if depth else []
    merged: Table = {"variables": {}}
    for table in *tables, own:
        merged |= table | {"variables": merged["variables"] | variables(table, "variables")}
    return merged


def _is_left_out(job: Table) -> bool:
    """Tell whether a job may fail, deploys, or does not run for an ordinary change."""
    if job.get("allow_failure") == "true" or job.get("when") in ("manual", "never") or "environment" in job:
        return True
    if (only := as_list(job, "only")) and all(each in ("tags", "schedules") for each in only):
        return True
    rules = as_list(job, "rules")
    return bool(rules) and all(
        at(rule, "when") in ("manual", "never") or at(rule, "if") == "$CI_COMMIT_TAG" for rule in rules
    )


def _lines(document: Table, node: object, depth: int) -> Iterator[str]:
    """Yield the lines of a script. Lists nest through anchors, and `!reference [.job, key]` arrives as a plain list."""
    if isinstance(node, str):
        yield node
    elif isinstance(node, list) and depth <= _DEEPEST:
        match node:
            case [str(job), str(key)] if key in as_table(document, job):
                node = [document[job][key]]
        for item in node:
            yield from _lines(document, item, depth + 1)
