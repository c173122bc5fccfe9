"""A commit's CI on Gitea and Forgejo. Their Actions report as commit statuses, like any other service."""

import re
from functools import partial

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ralph.delivery.forges import workflows
from ralph.delivery.forges.gitea import Gitea, every_page
from ralph.delivery.forges.http import Refused, segment, unless_refused
from ralph.delivery.forges.hub import CommitStatus, HubChecks, Pull
from ralph.delivery.forges.model import (
    CheckFailure,
    CheckState,
    CiCheck,
    Permission,
    PullRequest,
    Pushed,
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
_DESCRIBED: dict[str, CheckState] = {
    "Has been cancelled": "broken",
    "Canceled": "broken",
    "Has been skipped": "skipped",
}
_JOB_LINK = re.compile(r"(?P<run>.*/actions/runs/\d+)/jobs/(?P<job>\d+)(?:/attempt/\d+)?")
_FOLDERS: tuple[str, ...] = (".gitea/workflows", ".github/workflows")
_NO_RUNS = "Gitea lists a commit's runs only for an owner's token."
_NO_LOGS = "This server's API has no logs of jobs. Forgejo has them from version 16."


class _Statuses(Struct):
    statuses: list[CommitStatus] | None = None


class _Branch(Struct):
    enable_status_check: bool = False
    status_check_contexts: list[str] | None = None


class _ActionsStep(Struct):
    name: str
    conclusion: str = ""


class _ActionsJob(Struct):
    id: int
    html_url: str = ""
    steps: list[_ActionsStep] | None = None


class _Features(Struct):
    has_actions: bool = False


class GiteaChecks(HubChecks[Gitea]):
    def permissions(self, base: str) -> list[Permission]:
        ask = partial(self._client.optional, shape=object, limit=1)
        statuses, runs = f"{self._repo}/commits/{segment(base)}/status", f"{self._repo}/actions/runs"
        return [
            Permission("read commit statuses", "the scope `write:repository`", partial(ask, statuses)),
            Permission("list workflow runs", "to be the owner's", partial(ask, runs), loss="the agent gets no logs"),
        ]

    def checks(self, pull: PullRequest, commit: str) -> list[CiCheck]:
        branch = self._client.optional(f"{self._repo}/branches/{segment(pull.base)}", _Branch)
        required = branch.status_check_contexts if branch and branch.enable_status_check else None
        return expecting(self._statuses(commit), required or ())

    def unreported(self, pull: PullRequest, pushed: Pushed, checks: list[CiCheck]) -> list[CiCheck]:
        folders = _FOLDERS
        if any(path.startswith(".forgejo/") for path in pushed.ci_files) and self._is_forgejo():
            folders = (".forgejo/workflows", *_FOLDERS)
        due = workflows.started(folders, pull, pushed, from_fork=bool(self._forge.fork))
        absent = [workflow for workflow in due if not any(_is_job_of(check, workflow) for check in checks)]
        if absent and not self._client.get(self._repo, _Features).has_actions:
            absent = []
        return self._expected(absent, "its triggers fit", pull, pushed, checks)

    def failure(self, check: CiCheck) -> CheckFailure:
        """Read a failed job's log. Only the forge's own Actions have one."""
        link = _JOB_LINK.fullmatch(check.url)
        if not link:
            return CheckFailure()
        run = self._run(check.details, link["run"])
        if run is None:
            return CheckFailure(withheld=_NO_RUNS)
        job = self._job(run, link)
        log = self._client.download(f"{self._repo}/actions/jobs/{job.id}/logs") if job else b""
        if not (job and log):
            return CheckFailure(withheld=_NO_LOGS)
        step = next((step.name for step in job.steps or () if step.conclusion == "failure"), "")
        return CheckFailure(log.decode(errors="replace"), step)

    def rerun(self, handle: str) -> None:
        """Run the failed jobs of a run again. An older server refuses, since its API cannot."""
        commit, _, address = handle.partition(" ")
        if (run := self._run(commit, address)) is None:
            raise Refused(_NO_RUNS)
        self._client.tell("POST", f"{self._repo}/actions/runs/{run}/rerun-failed-jobs")

    def _run(self, commit: str, address: str) -> int | None:
        """Find the id of a commit's run. Its address may hold its number in the repository instead."""
        with unless_refused(403, 404):
            runs = self._client.listed(
                f"{self._repo}/actions/runs", "workflow_runs", _ActionsJob, head_sha=commit, limit=50
            )
            return next((run.id for run in runs if run.html_url.endswith(address)), None)
        return None

    def _statuses(self, commit: str) -> list[CiCheck]:
        path = f"{self._repo}/commits/{commit}/status"
        statuses = every_page(lambda page: self._client.get(path, _Statuses, page=page, **Gitea.PAGE).statuses)
        return [_as_check(status, commit) for status in statuses]

    def _job(self, run: int, link: re.Match[str]) -> _ActionsJob | None:
        """Find the job that a status links to: by its address, or by its place in the run where jobs have none."""
        answer = self._client.if_allowed(f"{self._repo}/actions/runs/{run}/jobs", object, **Gitea.PAGE)
        listed = answer.get("jobs") if isinstance(answer, dict) else answer  # Forgejo sends a bare array
        jobs = sorted(msgspec.convert(listed or [], list[_ActionsJob]), key=lambda job: job.id)
        for place, job in enumerate(jobs):
            own = _JOB_LINK.fullmatch(job.html_url)
            if int(link["job"]) == (int(own["job"]) if own else place):
                return job
        return None

    def _is_forgejo(self) -> bool:
        return self._client.optional("../forgejo/v1/version", object) is not None

    def _last_merged(self, base_commit: str) -> Pull | None:
        return self._client.optional(f"{self._repo}/commits/{base_commit}/pull", Pull)

    def _of_other_services(self, commit: str) -> set[str]:
        return {check.name for check in self._statuses(commit) if not _JOB_LINK.fullmatch(check.url)}


def _is_job_of(check: CiCheck, workflow: workflows.Workflow) -> bool:
    """Tell by the status's name, `WORKFLOW / JOB (EVENT)`. Some versions leave out a name that the file lacks."""
    if workflow.name == workflow.file and check.name.lstrip().startswith("/ "):
        return True
    return check.name.startswith(f"{workflow.name} / ")


def _as_check(status: CommitStatus, commit: str) -> CiCheck:
    said = status.description or ""
    check = status.parsed(_DESCRIBED.get(said.partition(" after ")[0]) or _STATES.get(status.status, "running"))
    link = _JOB_LINK.fullmatch(check.url)
    return replace(check, details=commit, rerun=f"{commit} {link['run']}" if link else "")
