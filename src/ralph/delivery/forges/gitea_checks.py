"""A commit's CI on Gitea and Forgejo. Their Actions report as commit statuses, like any other service."""

import re
from collections.abc import Iterable

from msgspec import Struct

from ralph.delivery.forges.gitea import every_page
from ralph.delivery.forges.http import Refused, segment, unless_refused
from ralph.delivery.forges.hub import HubChecks, HubRepository
from ralph.delivery.forges.model import CheckFailure, CiCheck, Execution, PullRequest, Pushed, expecting, oldest_first
from ralph.delivery.forges.services import FACTS

_JOB_LINK = re.compile(r"(?P<run>.*/actions/runs/\d+)/jobs/(?P<job>\d+)(?:/attempt/\d+)?")
_NO_RUNS = "Gitea lists a commit's runs only for an owner's token."


class _Branch(Struct):
    enable_status_check: bool = False
    status_check_contexts: list[str] = []


class GiteaChecks(HubChecks):
    def checks(self, pull: PullRequest, commit: str) -> list[CiCheck]:
        branch = self.client.optional(f"branches/{segment(pull.base)}", _Branch) or _Branch()
        return expecting(self._statuses(commit), branch.status_check_contexts if branch.enable_status_check else ())

    def failure(self, check: CiCheck) -> CheckFailure:
        """Read a failed job's log. Only the forge's own Actions have one."""
        link = _JOB_LINK.fullmatch(check.url)
        if not link:
            return CheckFailure()
        if not (run := self._run(check.rerun)):
            return CheckFailure(withheld=_NO_RUNS)
        jobs = self.client.each(f"{run}/jobs", Execution, "jobs", absent=(403, 404))
        # A status links to its job by the job's address, or by its place in the run where jobs have none.
        for place, job in enumerate(oldest_first(jobs)):
            own = _JOB_LINK.fullmatch(job.url)
            is_linked = link["job"] == (own["job"] if own else str(place))
            if is_linked and (log := self.client.download(f"actions/jobs/{job.id}/logs")):
                return CheckFailure(log, job.failed_step)
        return CheckFailure(withheld="This server's API has no logs of jobs. Forgejo has them from version 16.")

    def rerun(self, handle: str) -> None:
        """Run the failed jobs of a run again. An older server refuses, since its API cannot."""
        if not (run := self._run(handle)):
            raise Refused(_NO_RUNS)
        super().rerun(f"{run}/rerun-failed-jobs")

    def _run(self, handle: str) -> str:
        """Find the path of a run, given its commit and its address. That may hold its number in place of its id."""
        commit, _, address = handle.partition(" ")
        runs = self.client.each("actions/runs", Execution, "workflow_runs", absent=(403, 404), head_sha=commit)
        return next((f"actions/runs/{run.id}" for run in runs if run.url.endswith(address)), "")

    def _statuses(self, commit: str) -> list[CiCheck]:
        checks = []
        for status in every_page(self.client, f"commits/{commit}/status", Execution, "statuses"):
            state = FACTS.described_states.get(status.summary.partition(" after ")[0], status.state)
            link = _JOB_LINK.fullmatch(status.url)
            checks.append(status.as_check(state=state, rerun=f"{commit} {link['run']}" if link else ""))
        return checks

    def _workflow_folders(self, pushed: Pushed) -> list[str]:
        folders = [".gitea/workflows", ".github/workflows"]
        if any(path.startswith(".forgejo/") for path in pushed.ci_files):
            with unless_refused(404):
                self.client.get("/../forgejo/v1/version", object)  # only Forgejo answers
                folders.insert(0, ".forgejo/workflows")
        return folders

    def _not_started(self, due: Iterable[CiCheck], checks: list[CiCheck]) -> list[CiCheck]:
        absent = [workflow for workflow in due if not any(_is_job_of(check, workflow) for check in checks)]
        return absent if absent and self.client.get("", HubRepository).has_actions else []

    def _last_merged(self, base_commit: str) -> PullRequest | None:
        return self.client.optional(f"commits/{base_commit}/pull", PullRequest)

    def _of_other_services(self, commit: str) -> set[str]:
        return {check.name for check in self._statuses(commit) if not check.rerun}


def _is_job_of(check: CiCheck, due: CiCheck) -> bool:
    """Tell by the status's name, `WORKFLOW / JOB (EVENT)`. Some versions leave out a name that the file lacks."""
    is_nameless = due.workflow.endswith(f"/{due.name}")
    return check.name.startswith(f"{due.name} / ") or (is_nameless and check.name.lstrip().startswith("/ "))
