"""A commit's CI on GitLab: its branch pipelines, its merge request's pipeline, and their children."""

from collections.abc import Iterator

from msgspec import Struct

from ralph.forges.gitlab import GitLab
from ralph.forges.model import Builds, Check, CheckState, Failure, PullRequest

_STATES: dict[str, CheckState] = {
    "success": "passed",
    "skipped": "skipped",
    "failed": "failed",
    "canceled": "broken",
    "manual": "approval",
}
_INFRASTRUCTURE = {
    "api_failure",
    "data_integrity_failure",
    "runner_system_failure",
    "runner_unsupported",
    "scheduler_failure",
    "stale_schedule",
    "stuck_or_timeout_failure",
    "unknown_failure",
}


class _Pipeline(Struct):
    id: int
    project_id: int
    status: str
    sha: str = ""
    ref: str = ""
    source: str = ""
    web_url: str = ""
    yaml_errors: str | None = None

    @property
    def path(self) -> str:
        return f"projects/{self.project_id}/pipelines/{self.id}"


class _MergeRequest(Struct):
    head_pipeline: _Pipeline | None = None


class _Commit(Struct):
    parent_ids: list[str]


class _Job(Struct):
    id: int
    name: str
    status: str
    web_url: str = ""
    allow_failure: bool = False
    failure_reason: str | None = None
    downstream_pipeline: _Pipeline | None = None


class _Case(Struct):
    status: str
    name: str
    classname: str | None = None
    system_output: str | None = None


class _Suite(Struct):
    name: str
    test_cases: list[_Case] = []


class _Report(Struct):
    test_suites: list[_Suite] = []


class GitLabPipelines(Builds):
    def __init__(self, forge: GitLab) -> None:
        self._client, self._project = forge.client, forge.project

    def checks(self, pull: PullRequest, commit: str) -> list[Check]:
        listed = self._client.every(f"{self._project}/pipelines", list[_Pipeline], sha=commit, per_page=100)
        head = self._client.get(f"{self._project}/merge_requests/{pull.number}", _MergeRequest).head_pipeline
        if head and self._tests(head, commit):
            listed.append(head)
        newest = {(each.ref, each.source): each for each in sorted(listed, key=lambda each: each.id)}
        return [check for pipeline in newest.values() for check in self._checks(pipeline)]

    def failure(self, check: Check) -> Failure:
        project, _, _ = check.details.partition("/pipelines/")
        if check.id.startswith("pipeline"):
            return Failure(self._client.get(check.details, _Pipeline).yaml_errors or "")
        report = self._client.optional(f"{check.details}/test_report", _Report) or _Report()
        tests = tuple(
            f"{case.classname or ''} {case.name}: {case.system_output or case.status}".strip()
            for suite in report.test_suites
            if check.name.startswith(suite.name)
            for case in suite.test_cases
            if case.status in ("failed", "error")
        )
        return Failure(self._client.download(f"{project}/jobs/{check.id}/trace").decode(errors="replace"), "", tests)

    def rerun(self, handle: str) -> None:
        self._client.tell("POST", f"{handle}/retry")

    def _tests(self, pipeline: _Pipeline, commit: str) -> bool:
        """A merged-results pipeline runs on a merge of the commit, and after a push the old one lingers as head."""
        if pipeline.sha == commit or not pipeline.ref.endswith(("/merge", "/train")):
            return pipeline.sha == commit
        return commit in self._client.get(f"{self._project}/repository/commits/{pipeline.sha}", _Commit).parent_ids

    def _checks(self, pipeline: _Pipeline) -> list[Check]:
        state = _STATES.get(pipeline.status, "running")
        checks = [
            Check(
                job.name,
                _state(job, state),
                str(job.id),
                job.web_url,
                job.failure_reason or "",
                pipeline.path,
                f"projects/{pipeline.project_id}/jobs/{job.id}",
            )
            for job in self._client.every(f"{pipeline.path}/jobs", list[_Job], per_page=100)
        ]
        for bridge in self._bridges(pipeline):
            if bridge.downstream_pipeline and not bridge.allow_failure:
                checks += self._checks(bridge.downstream_pipeline)
        explained = {"failed": ("failed", "broken")}.get(state, (state,))
        if any(check.state in explained for check in checks):
            return checks
        name, summary = f"pipeline {pipeline.id}", f"The pipeline's status is {pipeline.status}."
        return [*checks, Check(name, state, name, pipeline.web_url, summary, pipeline.path, pipeline.path)]

    def _bridges(self, pipeline: _Pipeline) -> Iterator[_Job]:
        for name in ("bridges", "trigger_jobs"):  # the second is the newer name
            if pages := list(self._client.pages(f"{pipeline.path}/{name}", list[_Job], optional=True, per_page=100)):
                yield from (job for page in pages for job in page)
                return


def _state(job: _Job, pipeline: CheckState) -> CheckState:
    state = _STATES.get(job.status, "running")
    if job.allow_failure and state in ("failed", "broken", "approval"):
        return "skipped"
    if job.status == "created" and pipeline != "running":
        return "skipped"  # it waits behind a job that failed or needs approval
    return "broken" if state == "failed" and job.failure_reason in _INFRASTRUCTURE else state
