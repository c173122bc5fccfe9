"""A commit's CI on Gitea and Forgejo. Their Actions report as commit statuses, like any other service."""

import re
from functools import partial

import msgspec
from msgspec import Struct

from ralph.delivery.forges import workflows
from ralph.delivery.forges.gitea import Gitea, every_page
from ralph.delivery.forges.http import Refused, segment
from ralph.delivery.forges.hub import Pull
from ralph.delivery.forges.model import (
    Builds,
    Check,
    CheckState,
    Failure,
    Permission,
    PullRequest,
    Pushed,
    absent_here,
    expecting,
)

_STATES: dict[str, CheckState] = {
    "success": "passed",
    "warning": "skipped",
    "skipped": "skipped",
    "failure": "failed",
    "error": "broken",
}
# Actions tell these from a failure and, on Forgejo, from a success only in words.
_DESCRIBED: dict[str, CheckState] = {"Has been cancelled": "broken", "Has been skipped": "skipped"}
_JOB_LINK = re.compile(r"(?P<run>.*/actions/runs/\d+)/jobs/(?P<job>\d+)(?:/attempt/\d+)?")
_FOLDERS: tuple[str, ...] = (".gitea/workflows", ".github/workflows")
_NO_RUNS = "Gitea lists a commit's runs only for an owner's token."
_NO_LOGS = "This server's API has no logs of jobs. Forgejo has them from version 16."


class _Status(Struct):
    id: int
    context: str
    status: str
    description: str = ""
    target_url: str = ""


class _Statuses(Struct):
    statuses: list[_Status] | None = None


class _Branch(Struct):
    enable_status_check: bool = False
    status_check_contexts: list[str] | None = None


class _Step(Struct):
    name: str
    conclusion: str = ""


class _Job(Struct):
    id: int
    html_url: str = ""
    steps: list[_Step] | None = None


class _Listing(Struct):
    workflow_runs: list[_Job] | None = None
    jobs: list[_Job] | None = None


class _Repository(Struct):
    has_actions: bool = False


class _Workflow(Struct):
    id: str  # the file's name
    state: str


class _Workflows(Struct):
    workflows: list[_Workflow] | None = None


class GiteaChecks(Builds):
    def __init__(self, forge: Gitea) -> None:
        self._forge, self._client, self._repo = forge, forge.client, forge.repo

    def permissions(self, base: str) -> list[Permission]:
        ask = partial(self._client.optional, shape=object, limit=1)
        statuses, runs = f"{self._repo}/commits/{segment(base)}/status", f"{self._repo}/actions/runs"
        return [
            Permission("read commit statuses", "the scope `write:repository`", partial(ask, statuses)),
            Permission("list workflow runs", "to be the owner's", partial(ask, runs), loss="the agent gets no logs"),
        ]

    def checks(self, pull: PullRequest, commit: str) -> list[Check]:
        branch = self._client.optional(f"{self._repo}/branches/{segment(pull.base)}", _Branch)
        required = branch.status_check_contexts if branch and branch.enable_status_check else None
        return expecting(self._statuses(commit), required or ())

    def unreported(self, pull: PullRequest, pushed: Pushed, checks: list[Check]) -> list[Check]:
        expected = [
            Check(workflow.name, "expected", summary="its triggers fit", workflow=workflow.path)
            for workflow in self._not_run(pull, pushed, checks)
        ]
        return [*expected, *absent_here(checks, self._usual(pushed.base_commit), pull.base)]

    def failure(self, check: Check) -> Failure:
        """Read a failed job's log. Only the forge's own Actions have one."""
        link = _JOB_LINK.fullmatch(check.url)
        if not link:
            return Failure()
        path = f"{self._repo}/actions/runs"
        runs = self._client.if_allowed(path, _Listing, head_sha=check.details, **Gitea.PAGE)
        if runs is None:
            return Failure(withheld=_NO_RUNS)
        run = next((run for run in runs.workflow_runs or () if run.html_url.endswith(link["run"])), None)
        job = self._job(run.id, link) if run else None
        log = self._client.download(f"{self._repo}/actions/jobs/{job.id}/logs") if job else b""
        if not (job and log):
            return Failure(withheld=_NO_LOGS)
        step = next((step.name for step in job.steps or () if step.conclusion == "failure"), "")
        return Failure(log.decode(errors="replace"), step)

    def rerun(self, handle: str) -> None:
        raise Refused("Gitea's API cannot run a job again.")

    def _statuses(self, commit: str) -> list[Check]:
        path = f"{self._repo}/commits/{commit}/status"
        statuses = every_page(lambda page: self._client.get(path, _Statuses, page=page, **Gitea.PAGE).statuses)
        return [Check(s.context, _state(s), str(s.id), s.target_url, s.description, commit) for s in statuses]

    def _job(self, run: int, link: re.Match[str]) -> _Job | None:
        """Find the job that a status links to: by its address, or by its place in the run where jobs have none."""
        answer = self._client.if_allowed(f"{self._repo}/actions/runs/{run}/jobs", object, **Gitea.PAGE)
        listed = answer.get("jobs") if isinstance(answer, dict) else answer  # Forgejo sends a bare array
        jobs = sorted(msgspec.convert(listed or [], list[_Job]), key=lambda job: job.id)
        for place, job in enumerate(jobs):
            own = _JOB_LINK.fullmatch(job.html_url)
            if int(link["job"]) == (int(own["job"]) if own else place):
                return job
        return None

    def _not_run(self, pull: PullRequest, pushed: Pushed, checks: list[Check]) -> list[workflows.Workflow]:
        folders = _FOLDERS
        if any(path.startswith(".forgejo/") for path in pushed.ci_files) and self._is_forgejo():
            folders = (".forgejo/workflows", *_FOLDERS)
        due = workflows.started(folders, pull, pushed, from_fork=bool(self._forge.fork))
        absent = [workflow for workflow in due if not any(_is_job_of(check, workflow) for check in checks)]
        if not (absent and self._client.get(self._repo, _Repository).has_actions):
            return []
        known = self._client.if_allowed(f"{self._repo}/actions/workflows", _Workflows) or _Workflows()
        disabled = {each.id for each in known.workflows or () if each.state != "active"}
        return [workflow for workflow in absent if workflow.file not in disabled]

    def _is_forgejo(self) -> bool:
        return self._client.optional("../forgejo/v1/version", object) is not None

    def _usual(self, base_commit: str) -> set[str]:
        """Name other services' checks on the base, less those that its last pull request lacked, as a deployment."""
        names = self._of_other_services(base_commit)
        merged = self._client.optional(f"{self._repo}/commits/{base_commit}/pull", Pull) if names else None
        return names & self._of_other_services(merged.head.sha) if merged else names

    def _of_other_services(self, commit: str) -> set[str]:
        return {check.name for check in self._statuses(commit) if not _JOB_LINK.fullmatch(check.url)}


def _is_job_of(check: Check, workflow: workflows.Workflow) -> bool:
    """Tell by the status's name, `WORKFLOW / JOB (EVENT)`. Some versions leave out a name that the file lacks."""
    if workflow.name == workflow.file and check.name.lstrip().startswith("/ "):
        return True
    return check.name.startswith(f"{workflow.name} / ")


def _state(status: _Status) -> CheckState:
    return _DESCRIBED.get(status.description) or _STATES.get(status.status, "running")
