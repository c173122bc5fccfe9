"""GitLab CI."""

import fnmatch
import itertools
import re
from collections.abc import Iterator

from ralph.commands.ci.model import SECRET, CiJob, Step, conditions, merged, variables
from ralph.commands.survey import Survey, Table, as_list, as_table, lookup

_FILE = ".gitlab-ci.yml"
FILES = re.escape(_FILE)
_DEEPEST = 4
_MOST_LINES = 500


def jobs(project: Survey) -> Iterator[CiJob]:
    """Yield the jobs, with what they inherit and the local files that are included."""
    document = _document(project, _FILE, 0)
    defaults: Table = {key: document[key] for key in ("before_script", "services") if key in document}
    defaults |= merged(document.get("default"))
    for name in document:
        job = defaults | _extended(document, name, 0)
        if name.startswith(".") or "script" not in job:
            continue
        lines = _lines(document, [job.get("before_script"), job["script"]], 0)
        env = variables(document.get("variables")) | variables(job.get("variables")) | {"CI_PROJECT_DIR": "."}
        secrets = dict.fromkeys(as_table(job, "secrets"), SECRET)
        services = [str(as_table(each).get("name", each)).partition(":")[0] for each in as_list(job, "services")]
        step = Step(script="\n".join(itertools.islice(lines, _MOST_LINES)), env=secrets)
        yield CiJob(
            file=_FILE,
            name=name,
            steps=[step],
            env=env,
            conditions=conditions(job),
            is_required=not _is_left_out(job),
            services=tuple(services),
        )


def _document(project: Survey, file: str, depth: int) -> Table:
    own = project.table(file)
    if depth >= 2:
        return own
    included: Table = {}
    for entry in as_list(own, "include")[:50]:
        pattern = entry if isinstance(entry, str) else str(lookup(entry, "local"))
        for path in fnmatch.filter(project.find(r".*\.ya?ml"), pattern.lstrip("/")):
            included |= _document(project, path, depth + 1)
    return included | own


def _extended(document: Table, name: str, depth: int) -> Table:
    job = merged(document.get(name))
    inherited: Table = {}
    if depth < _DEEPEST:
        for parent in as_list(job, "extends")[:10]:
            inherited |= _extended(document, str(parent), depth + 1)
    return inherited | job | {"variables": variables(inherited.get("variables")) | variables(job.get("variables"))}


def _is_left_out(job: Table) -> bool:
    """Tell whether a job may fail, deploys, or does not run for an ordinary change."""
    if job.get("allow_failure") == "true" or job.get("when") in ("manual", "never") or "environment" in job:
        return True
    if (only := as_list(job, "only")) and all(each in ("tags", "schedules") for each in only):
        return True
    rules = as_list(job, "rules")
    return bool(rules) and all(
        lookup(rule, "when") in ("manual", "never") or lookup(rule, "if") == "$CI_COMMIT_TAG" for rule in rules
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
