"""A commit's CI on CircleCI."""

from dataclasses import dataclass
from itertools import islice

import msgspec
from msgspec import Struct

from ralph.delivery.forges.adapters import Builds
from ralph.delivery.forges.http import ApiClient
from ralph.delivery.forges.model import BAD, CheckFailure, CiCheck, Execution, PullRequest, ReportedTest, failed_tests

_RECENT_PIPELINES = 200


class _Message(Struct):
    message: str


class _CirclePipeline(Struct):
    id: str
    state: str
    number: int = 0
    commit: str = ""
    errors: list[_Message] = []


class _CircleWorkflow(Execution):
    created_at: str = ""
    tag: str = ""
    auto_rerun_number: int = 0
    max_auto_reruns: int = 0


class _CircleJob(Execution):
    job_number: str = ""


class _Action(Struct):
    failed: bool = False
    status: str = ""
    output_url: str = ""


class _CircleStep(Struct):
    name: str
    actions: list[_Action] = []


@dataclass
class CircleCI(Builds):
    client: ApiClient
    slug: str
    from_fork: bool

    def checks(self, pull: PullRequest, commit: str) -> list[CiCheck]:
        branch = f"pull/{pull.number}" if self.from_fork else pull.branch
        recent = self.client.each(f"v2/project/{self.slug}/pipeline", _CirclePipeline, "items", branch=branch)
        checks = []
        workflows = []
        for pipeline in islice(recent, _RECENT_PIPELINES):
            if pipeline.commit != commit:
                continue
            own = list(self.client.each(f"v2/pipeline/{pipeline.id}/workflow", _CircleWorkflow, "items"))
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
        for workflow in newest.values():
            checks += self._checks(workflow)
        return checks

    def failure(self, check: CiCheck) -> CheckFailure:
        if not check.details:
            return CheckFailure()
        results = self.client.each(f"v2/project/{self.slug}/{check.details}/tests", ReportedTest, "items", (403, 404))
        tests = failed_tests(results)
        job = f"v1.1/project/{self.slug}/{check.details}"
        job = job.replace("project/gh/", "project/github/").replace("project/bb/", "project/bitbucket/")
        for step in self.client.each(job, _CircleStep, "steps", (403, 404)):
            # A step has one action for each parallel node.
            if failed := [action for action in step.actions if action.failed or action.status == "failed"]:
                return CheckFailure("\n".join(map(self._output, failed)), step.name, tests)
        return CheckFailure(tests=tests)

    def rerun(self, handle: str) -> None:
        self.client.send("POST", f"v2/workflow/{handle}/rerun", from_failed=True)

    def _checks(self, workflow: _CircleWorkflow) -> list[CiCheck]:
        if workflow.status == "failed" and workflow.auto_rerun_number < workflow.max_auto_reruns:
            workflow.status = "running"  # CircleCI is about to run it again by itself
        in_workflow = {"url": f"https://app.circleci.com/pipelines/workflows/{workflow.id}", "rerun": workflow.id}
        jobs = self.client.each(f"v2/workflow/{workflow.id}/job", _CircleJob, "items") if workflow.state in BAD else ()
        culprits = [
            job.as_check(
                name=f"{workflow.name} / {job.name}",
                id=f"{workflow.id}/{job.name}",
                summary=f"The job's status is {job.status}.",
                details=job.job_number,
                **in_workflow,
            )
            for job in jobs
            if job.state in BAD
        ]
        return workflow.with_jobs(culprits, **in_workflow)

    def _output(self, action: _Action) -> str:
        text = action.output_url and self.client.download_public(action.output_url)
        try:
            return "".join(part.message for part in msgspec.json.decode(text, type=list[_Message]))
        except msgspec.DecodeError:
            return text  # expired, or so long that only its end was kept
