"""A commit's CI on GitLab: its branch pipelines, its merge request's pipeline, and their children."""

from collections.abc import Iterator
from functools import partial

from msgspec import Struct

from ralph.delivery.forges.gitlab import GRANT, GitLab
from ralph.delivery.forges.http import unless_refused
from ralph.delivery.forges.model import Builds, CheckFailure, CheckState, CiCheck, Permission, PullRequest, Pushed

_STATES: dict[str, CheckState] = {
    "success": "passed",
    "skipped": "skipped",
    "failed": "failed",
    "canceled": "broken",
    "manual": "approval",
}
# GitLab keeps adding reasons of its own, so any that is not listed here counts as the infrastructure's.
_FAULTS_OF_THE_CODE = {
    "script_failure",
    "job_execution_timeout",
    "job_execution_server_timeout",
    "server_timeout_running",
    "trace_size_exceeded",
    "missing_dependency_failure",
    "invalid_bridge_trigger",
    "downstream_pipeline_creation_failed",
    "pipeline_loop_detected",
    "reached_max_descendant_pipelines_depth",
    "reached_max_pipeline_hierarchy_size",
}
_NEED_A_PERSON = {"ci_quota_exceeded", "no_matching_runner", "builds_disabled", "user_blocked", "deployment_rejected"}
_FILE = ".gitlab-ci.yml"
_EXTERNAL = "external"  # the source of a pipeline that only holds other services' statuses


class _GitLabPipeline(Struct):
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


class _TestedRequest(Struct):
    head_pipeline: _GitLabPipeline | None = None


class _MergeCommit(Struct):
    parent_ids: list[str]


class _GitLabJob(Struct):
    id: int
    name: str
    status: str
    web_url: str = ""
    allow_failure: bool = False
    failure_reason: str | None = None
    downstream_pipeline: _GitLabPipeline | None = None


class _TestCase(Struct):
    status: str
    name: str
    classname: str | None = None
    system_output: object = None  # text, or the attributes of an element such as `<skipped message=…/>`


class _Suite(Struct):
    name: str
    test_cases: list[_TestCase] = []


class _Report(Struct):
    test_suites: list[_Suite] = []


class GitLabPipelines(Builds):
    def __init__(self, forge: GitLab) -> None:
        self._forge, self._client, self._project = forge, forge.client, forge.project

    def permissions(self, base: str) -> list[Permission]:
        get = partial(self._client.get, shape=object, per_page=1)
        return [
            Permission("read pipelines", GRANT, partial(get, f"{self._project}/pipelines")),
            Permission("read jobs", GRANT, lambda: get(f"{self._forge.source_project}/jobs")),
        ]

    def checks(self, pull: PullRequest, commit: str) -> list[CiCheck]:
        listed = []
        for project in dict.fromkeys([self._project, self._forge.source_project]):
            listed += self._client.every(f"{project}/pipelines", list[_GitLabPipeline], sha=commit, per_page=100)
        head = self._client.get(f"{self._project}/merge_requests/{pull.number}", _TestedRequest).head_pipeline
        if head and self._tests(head, commit):
            listed.append(head)
        newest = {(each.ref, each.source): each for each in sorted(listed, key=lambda each: each.id)}
        return [check for pipeline in newest.values() for check in self._checks(pipeline)]

    def unreported(self, pull: PullRequest, pushed: Pushed, checks: list[CiCheck]) -> list[CiCheck]:
        """Expect a pipeline of GitLab's own where there is a file for one. Its rules decide which jobs it has."""
        if _FILE in pushed.ci_files and all(check.workflow == _EXTERNAL for check in checks):
            return [CiCheck(_FILE, "expected", summary="it started no pipeline")]
        return []

    def failure(self, check: CiCheck) -> CheckFailure:
        if not check.details:
            return CheckFailure(withheld="It failed in another project's pipeline, which this token may not read.")
        project, _, _ = check.details.partition("/pipelines/")
        if check.id.startswith("pipeline"):
            return CheckFailure(self._client.get(check.details, _GitLabPipeline).yaml_errors or "")
        report = self._client.if_allowed(f"{check.details}/test_report", _Report) or _Report()
        tests = tuple(
            f"{case.classname or ''} {case.name}: {case.system_output or case.status}".strip()
            for suite in report.test_suites
            if check.name.startswith(suite.name)
            for case in suite.test_cases
            if case.status in ("failed", "error")
        )
        return CheckFailure(
            self._client.download(f"{project}/jobs/{check.id}/trace").decode(errors="replace"), "", tests
        )

    def rerun(self, handle: str) -> None:
        self._client.tell("POST", f"{handle}/retry")

    def _tests(self, pipeline: _GitLabPipeline, commit: str) -> bool:
        """Tell whether a pipeline tests the commit, or a merge of it. After a push the old one lingers as head."""
        if pipeline.sha == commit or not pipeline.ref.endswith(("/merge", "/train")):
            return pipeline.sha == commit
        merge = self._client.get(f"{self._project}/repository/commits/{pipeline.sha}", _MergeCommit)
        return commit in merge.parent_ids

    def _checks(self, pipeline: _GitLabPipeline) -> list[CiCheck]:
        state = _STATES.get(pipeline.status, "running")
        in_pipeline = partial(CiCheck, details=pipeline.path, workflow=pipeline.source)
        checks = []
        for job in self._client.every(f"{pipeline.path}/jobs", list[_GitLabJob], per_page=100):
            rerun = f"projects/{pipeline.project_id}/jobs/{job.id}"
            reason = job.failure_reason or ""
            checks.append(in_pipeline(job.name, _state(job, state), str(job.id), job.web_url, reason, rerun=rerun))
        for bridge in self._bridges(pipeline):
            if not bridge.allow_failure:
                checks += self._downstream(pipeline, bridge)
        explained = ("failed", "broken", "blocked") if state == "failed" else (state,)
        if any(check.state in explained for check in checks):
            return checks
        name, summary = f"pipeline {pipeline.id}", f"The pipeline's status is {pipeline.status}."
        return [*checks, in_pipeline(name, state, name, pipeline.web_url, summary, rerun=pipeline.path)]

    def _downstream(self, pipeline: _GitLabPipeline, bridge: _GitLabJob) -> list[CiCheck]:
        """List the checks behind a trigger job. Another project's count only if the job waits for them and fails."""
        downstream = bridge.downstream_pipeline
        if downstream and downstream.project_id == pipeline.project_id:
            return self._checks(downstream)
        state = _state(bridge, _STATES.get(pipeline.status, "running"))
        if state in ("passed", "skipped"):
            return []  # it has only started something
        if downstream and bridge.status == "failed":
            with unless_refused(403, 404):
                return self._checks(downstream)
            return [CiCheck(bridge.name, "failed", str(bridge.id), bridge.web_url, downstream.web_url)]
        return [CiCheck(bridge.name, state, str(bridge.id), bridge.web_url, bridge.failure_reason or "", pipeline.path)]

    def _bridges(self, pipeline: _GitLabPipeline) -> Iterator[_GitLabJob]:
        for name in ("bridges", "trigger_jobs"):  # the second is the newer name
            if pages := list(
                self._client.pages(f"{pipeline.path}/{name}", list[_GitLabJob], optional=True, per_page=100)
            ):
                yield from (job for page in pages for job in page)
                return


def _state(job: _GitLabJob, pipeline: CheckState) -> CheckState:
    state = _STATES.get(job.status, "running")
    if job.allow_failure and state in ("failed", "broken", "approval"):
        return "skipped"
    if job.status == "created" and pipeline != "running":
        return "skipped"  # it waits behind a job that failed or needs approval
    if state != "failed" or not job.failure_reason or job.failure_reason in _FAULTS_OF_THE_CODE:
        return state
    return "blocked" if job.failure_reason in _NEED_A_PERSON else "broken"
