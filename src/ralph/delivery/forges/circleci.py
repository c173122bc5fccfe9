"""A commit's CI on CircleCI."""

from collections.abc import Iterator
from itertools import islice
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from ralph.delivery.forges.http import ApiClient
from ralph.delivery.forges.model import Builds, CheckFailure, CheckState, CiCheck, Permission, PullRequest

T = TypeVar("T")

_RECENT_PIPELINES = 200
_BAD = ("failed", "broken", "blocked")
_STATES: dict[str, CheckState] = {
    "success": "passed",
    "not_run": "skipped",
    "failed": "failed",
    "timedout": "failed",
    "error": "broken",
    "canceled": "broken",
    "infrastructure_fail": "broken",
    "terminated-unknown": "broken",
    "unauthorized": "blocked",
    "on_hold": "approval",
}


class _CirclePage(Struct, Generic[T]):
    items: list[T]
    next_page_token: str | None = None


class _Source(Struct):
    revision: str | None = None
    checkout_sha: str | None = None


class _CircleTrigger(Struct):
    git: _Source | None = None
    github_app: _Source | None = None


class _Message(Struct):
    message: str


class _CirclePipeline(Struct):
    id: str
    state: str
    number: int = 0
    errors: list[_Message] = []
    vcs: _Source | None = None
    trigger_parameters: _CircleTrigger | None = None

    def builds(self, commit: str) -> bool:
        trigger = self.trigger_parameters or _CircleTrigger()
        return any(commit in (s.revision, s.checkout_sha) for s in (self.vcs, trigger.git, trigger.github_app) if s)


class _CircleWorkflow(Struct):
    id: str
    name: str
    status: str
    created_at: str = ""
    tag: str | None = None
    auto_rerun_number: int | None = None
    max_auto_reruns: int | None = None


class _CircleJob(Struct):
    name: str
    status: str
    job_number: int | None = None


class _CircleTest(Struct):
    name: str
    result: str
    classname: str | None = None
    message: str | None = None


class _Action(Struct):
    failed: bool | None = None
    status: str | None = None
    output_url: str | None = None


class _CircleStep(Struct):
    name: str
    actions: list[_Action] = []


class _Build(Struct):
    steps: list[_CircleStep] = []


class CircleCI(Builds):
    def __init__(self, client: ApiClient, slug: str, *, from_fork: bool) -> None:
        self.client = client
        self._slug = slug
        self._from_fork = from_fork

    def permissions(self, base: str) -> list[Permission]:
        grant = "to be a personal token for CircleCI, with `ci.project_slug` naming the project"
        return [Permission("read CircleCI's project", grant, lambda: self.client.get(f"v2/project/{self._slug}", dict))]

    def checks(self, pull: PullRequest, commit: str) -> list[CiCheck]:
        branch = f"pull/{pull.number}" if self._from_fork else pull.branch
        recent = self._items(f"v2/project/{self._slug}/pipeline", _CirclePage[_CirclePipeline], branch=branch)
        pipelines = [pipeline for pipeline in islice(recent, _RECENT_PIPELINES) if pipeline.builds(commit)]
        checks, workflows = [], []
        for pipeline in pipelines:
            own = list(self._items(f"v2/pipeline/{pipeline.id}/workflow", _CirclePage[_CircleWorkflow]))
            workflows += own
            name = f"pipeline {pipeline.number}"
            if pipeline.state == "errored":
                errors = "\n".join(error.message for error in pipeline.errors)
                checks.append(CiCheck(name, "failed", pipeline.id, summary=errors))
            elif pipeline.state != "created":
                checks.append(CiCheck(name, "running", pipeline.id))
            elif all(workflow.tag == "setup" for workflow in own):
                checks.append(CiCheck(f"the workflows of {name}", "missing", pipeline.id))
        newest = {workflow.name: workflow for workflow in sorted(workflows, key=lambda each: each.created_at)}
        return [*checks, *(check for workflow in newest.values() for check in self._checks(workflow))]

    def failure(self, check: CiCheck) -> CheckFailure:
        if not check.details:
            return CheckFailure()
        results = self._items(f"v2/project/{self._slug}/{check.details}/tests", _CirclePage[_CircleTest], optional=True)
        tests = tuple(
            f"{test.classname or ''} {test.name}: {test.message or test.result}".strip()
            for test in results
            if test.result in ("failure", "error")
        )
        kind, _, project = self._slug.partition("/")
        old_kind = {"gh": "github", "bb": "bitbucket"}.get(kind, kind)
        build = self.client.if_allowed(f"v1.1/project/{old_kind}/{project}/{check.details}", _Build) or _Build()
        for step in build.steps:
            # A step has one action for each parallel node.
            if failed := [action for action in step.actions if action.failed or action.status == "failed"]:
                return CheckFailure("\n".join(map(self._output, failed)), step.name, tests)
        return CheckFailure(tests=tests)

    def rerun(self, handle: str) -> None:
        self.client.tell("POST", f"v2/workflow/{handle}/rerun", from_failed=True)

    def _checks(self, workflow: _CircleWorkflow) -> list[CiCheck]:
        state = _STATES.get(workflow.status, "running")
        if workflow.status == "failed" and (workflow.auto_rerun_number or 0) < (workflow.max_auto_reruns or 0):
            state = "running"  # CircleCI is about to run it again by itself
        url = f"https://app.circleci.com/pipelines/workflows/{workflow.id}"
        jobs = self._items(f"v2/workflow/{workflow.id}/job", _CirclePage[_CircleJob]) if state in _BAD else ()
        culprits = [
            CiCheck(
                f"{workflow.name} / {job.name}",
                _STATES[job.status],
                f"{workflow.id}/{job.name}",
                url,
                f"The job's status is {job.status}.",
                str(job.job_number or ""),
                workflow.id,
            )
            for job in jobs
            if _STATES.get(job.status) in _BAD
        ]
        summary = f"The workflow's status is {workflow.status}."
        return culprits or [CiCheck(workflow.name, state, workflow.id, url, summary, rerun=workflow.id)]

    def _output(self, action: _Action) -> str:
        data = self.client.download_public(action.output_url) if action.output_url else b""
        try:
            return "".join(part.message for part in msgspec.json.decode(data, type=list[_Message]))
        except msgspec.DecodeError:
            return data.decode(errors="replace")  # expired, or so long that only its end was kept

    def _items(self, path: str, shape: type[_CirclePage[T]], optional: bool = False, **query: str) -> Iterator[T]:
        fetch = self.client.if_allowed if optional else self.client.get
        while page := fetch(path, shape, **query):
            yield from page.items
            if not page.next_page_token:
                return
            query["page-token"] = page.next_page_token
