"""A commit's CI on GitLab: its branch pipelines, its merge request's pipeline, and their children."""

from msgspec import Struct

from ralph.delivery.forges.adapters import Builds
from ralph.delivery.forges.gitlab import GitLab
from ralph.delivery.forges.http import unless_refused
from ralph.delivery.forges.model import (
    CheckFailure,
    CiCheck,
    Execution,
    PullRequest,
    Pushed,
    ReportedTest,
    failed_tests,
    oldest_first,
)
from ralph.delivery.forges.services import FACTS, CheckState

_FILE = ".gitlab-ci.yml"
_EXTERNAL = "external"  # the source of a pipeline that only holds other services' statuses


class _GitLabPipeline(Execution):
    project_id: int
    sha: str = ""
    ref: str = ""
    source: str = ""
    yaml_errors: str = ""

    @property
    def path(self) -> str:
        return f"/projects/{self.project_id}/pipelines/{self.id}"


class _TestedRequest(Struct):
    head_pipeline: _GitLabPipeline | None = None


class _GitLabJob(Execution):
    allow_failure: bool = False
    downstream_pipeline: _GitLabPipeline | None = None


class _Suite(Struct):
    name: str
    test_cases: list[ReportedTest] = []


class GitLabPipelines(Builds):
    def __init__(self, forge: GitLab) -> None:
        self.forge = forge
        self.client = forge.client

    def checks(self, pull: PullRequest, commit: str) -> list[CiCheck]:
        listed: list[_GitLabPipeline] = []
        for project in {self.client.scope, self.forge.source_project}:
            listed += self.client.each(f"{project}/pipelines", _GitLabPipeline, sha=commit)
        head = self.client.get(f"merge_requests/{pull.number}", _TestedRequest).head_pipeline
        if head and self._tests(head, commit):
            listed.append(head)
        newest = {(each.ref, each.source): each for each in oldest_first(listed)}
        return [check for pipeline in newest.values() for check in self._checks(pipeline)]

    def unreported(self, pull: PullRequest, pushed: Pushed, checks: list[CiCheck]) -> list[CiCheck]:
        """Expect a pipeline of GitLab's own where there is a file for one. Its rules decide which jobs it has."""
        if _FILE in pushed.ci_files and all(check.workflow == _EXTERNAL for check in checks):
            return [CiCheck(_FILE, "expected", summary="it started no pipeline")]
        return []

    def failure(self, check: CiCheck) -> CheckFailure:
        if not check.details:
            return CheckFailure(withheld="It failed in another project's pipeline, which this token may not read.")
        if check.id.startswith("pipeline"):
            return CheckFailure(self.client.get(check.details, _GitLabPipeline).yaml_errors)
        suites = self.client.each(f"{check.details}/test_report", _Suite, "test_suites", absent=(403, 404))
        tests = failed_tests(case for suite in suites if check.name.startswith(suite.name) for case in suite.test_cases)
        project = check.details.partition("/pipelines/")[0]
        return CheckFailure(self.client.download(f"{project}/jobs/{check.id}/trace"), tests=tests)

    def _tests(self, pipeline: _GitLabPipeline, commit: str) -> bool:
        """Tell whether a pipeline tests the commit, or a merge of it. After a push the old one lingers as head."""
        if pipeline.sha != commit and pipeline.ref.endswith(("/merge", "/train")):
            return commit in self.client.get(f"repository/commits/{pipeline.sha}", list[str], "parent_ids")
        return pipeline.sha == commit

    def _checks(self, pipeline: _GitLabPipeline) -> list[CiCheck]:
        path = pipeline.path
        in_pipeline = {"details": path, "workflow": pipeline.source}
        checks = []
        for job in self.client.each(f"{path}/jobs", _GitLabJob):
            rerun = f"/projects/{pipeline.project_id}/jobs/{job.id}/retry"
            checks.append(job.as_check(state=_state(job, pipeline), rerun=rerun, **in_pipeline))
        for name in "bridges", "trigger_jobs":  # the second is the newer name
            if bridges := list(self.client.each(f"{path}/{name}", _GitLabJob, absent=(404,))):
                break
        for bridge in bridges:
            if not bridge.allow_failure:
                checks += self._downstream(pipeline, bridge)
        name = f"pipeline {pipeline.id}"
        return pipeline.with_jobs(checks, name=name, id=name, rerun=f"{path}/retry", **in_pipeline)

    def _downstream(self, pipeline: _GitLabPipeline, bridge: _GitLabJob) -> list[CiCheck]:
        """List the checks behind a trigger job. Another project's count only if the job waits for them and fails."""
        downstream = bridge.downstream_pipeline
        if downstream and downstream.project_id == pipeline.project_id:
            return self._checks(downstream)
        state = _state(bridge, pipeline)
        if state in ("passed", "skipped"):
            return []  # it has only started something
        if downstream and bridge.status == "failed":
            with unless_refused(403, 404):
                return self._checks(downstream)
            return [bridge.as_check(summary=downstream.url)]
        return [bridge.as_check(state=state, details=pipeline.path)]


def _state(job: _GitLabJob, pipeline: _GitLabPipeline) -> CheckState:
    if job.allow_failure and job.state in ("failed", "broken", "approval"):
        return "skipped"
    if job.status == "created" and pipeline.state != "running":
        return "skipped"  # it waits behind a job that failed or needs approval
    if job.state == "failed" and job.summary:
        return FACTS.failure_reasons.get(job.summary, "broken")
    return job.state
