"""A commit's CI on GitHub: workflow runs, other apps' check runs, and commit statuses. No one of them is complete."""

from collections.abc import Iterable

from msgspec import Struct

from ralph.delivery.forges.github import GitHub
from ralph.delivery.forges.http import Refused, segment, unless_refused
from ralph.delivery.forges.hub import HubChecks
from ralph.delivery.forges.model import CheckFailure, CiCheck, Execution, Named, PullRequest, expecting, oldest_first
from ralph.delivery.forges.services import CheckState, Permission

_HIDDEN = "a check that this token may not list"
_ROLLUP = """query($owner: String!, $name: String!, $commit: String!) {
  repository(owner: $owner, name: $name) {
    object(expression: $commit) { ... on Commit { statusCheckRollup { state } } }
} }"""


class _WorkflowRun(Execution):
    workflow_id: int
    event: str
    head_sha: str
    path: str = ""
    run_attempt: int = 1
    check_suite_id: int = 0


class _CheckRun(Execution):
    output_title: str = ""
    output_summary: str = ""
    output_text: str = ""
    check_suite_id: int = -1
    app_slug: str = ""

    def __post_init__(self) -> None:
        self.summary = f"{self.output_title}\n{self.output_summary}\n{self.output_text}".strip()


class _Annotation(Struct):
    path: str
    start_line: int
    annotation_level: str = ""
    message: str = ""


class _BranchRule(Struct):
    parameters_required_status_checks: list[Named] = []


class GitHubChecks(HubChecks):
    forge: GitHub

    def attempt(self, permission: Permission, base: str) -> None:
        if permission.path:
            super().attempt(permission, base)
        elif self._check_runs(segment(base)) is None:
            self._overall_state(base)

    def checks(self, pull: PullRequest, commit: str) -> list[CiCheck]:
        runs = oldest_first(self.client.each("actions/runs", _WorkflowRun, "workflow_runs", (404,), head_sha=commit))
        newest = {(run.workflow_id, run.event): run for run in runs if run.head_sha == commit}
        replaced = {run.check_suite_id for run in runs if run not in newest.values()}
        jobs = [check for run in newest.values() for check in self._jobs(run)]
        statuses = self._statuses(commit)
        if (check_runs := self._check_runs(commit)) is None:
            others = self._hidden(commit, jobs + statuses)
        else:
            known = {job.id for job in jobs}
            current = (run for run in check_runs if run.check_suite_id not in replaced)
            others = [run.as_check(details="check") for run in current if run.id not in known]
        return expecting(jobs + others + statuses, self._required(pull.base))

    def failure(self, check: CiCheck) -> CheckFailure:
        if not check.details:
            return CheckFailure()
        notes = self._annotations(check.id) or []
        tests = tuple(f"{n.path}:{n.start_line}: {n.message}" for n in notes if n.annotation_level == "failure")
        log = self.client.download(f"actions/jobs/{check.id}/logs") if check.details == "job" else ""
        return CheckFailure(log, check.step, tests)

    def _jobs(self, run: _WorkflowRun) -> list[CiCheck]:
        path = f"actions/runs/{run.id}"
        in_run = {"rerun": f"{path}/rerun-failed-jobs", "workflow": run.path.partition("@")[0]}
        checks = []
        for job in self.client.each(f"{path}/jobs", Execution, "jobs"):
            state, summary = self._judge(run, job)
            checks.append(job.as_check(state=state, summary=summary, details="job", step=job.failed_step, **in_run))
        return run.with_jobs(checks, name=run.name or "workflow", id=f"{run.id}/{run.run_attempt}", **in_run)

    def _judge(self, run: _WorkflowRun, job: Execution) -> tuple[CheckState, str]:
        """Tell a job's state and the reason for it. Its conclusion alone does not say whose fault it is."""
        if run.state == "passed" and job.state == "failed":
            return "skipped", ""  # it has continue-on-error
        if job.conclusion == "cancelled" and job.steps:
            notes = self._annotations(job.id)
            if notes is None and run.run_attempt > 1:
                return "failed", "The job was cancelled part-way again, so it probably hangs until its time is up."
            for note in notes or ():
                if "exceeded the maximum execution time" in note.message:
                    return "failed", note.message
        if job.conclusion == "failure" and job.steps == []:
            notes = self._annotations(job.id) or []
            # GitHub's own notes have this path. Others are a test reporter's, whose check is listed among the jobs.
            if all(note.path == ".github" for note in notes):
                said = " ".join(note.message for note in notes if note.annotation_level == "failure")
                if "was not started because" in said:
                    return "blocked", said
                return "broken", said or "It failed before its first step, as it does when billing has stopped Actions."
        return job.state, ""

    def _annotations(self, check_run: str) -> list[_Annotation] | None:
        with unless_refused(403, 404):
            return self.client.get(f"check-runs/{check_run}/annotations", list[_Annotation], per_page=100)
        return None

    def _check_runs(self, commit: str) -> list[_CheckRun] | None:
        """List a commit's check runs, or return None if the token may not, as no fine-grained one may."""
        with unless_refused(403):
            return list(self.client.each(f"commits/{commit}/check-runs", _CheckRun, "check_runs"))
        return None

    def _hidden(self, commit: str, visible: list[CiCheck]) -> list[CiCheck]:
        """Stand in for the check runs that cannot be listed, where the sum of all checks shows more than `visible`."""
        states = {check.state for check in visible}
        if states - {"passed", "skipped"}:
            return []  # that is not green whatever else there is
        overall = self._overall_state(commit)
        if overall == "SUCCESS":
            return [] if "passed" in states else [CiCheck(_HIDDEN, "expected", summary="it may have been skipped")]
        if overall in ("FAILURE", "ERROR"):
            return [CiCheck(_HIDDEN, "blocked", summary="It has failed. A classic token or an app's can see why.")]
        return [CiCheck(_HIDDEN, "running")] if overall or visible else []

    def _overall_state(self, commit: str) -> str:
        """Ask for the sum of a commit's checks, which a token may read even if it may not list them. Empty if none."""
        return self.forge.query(_ROLLUP, "repository_object_statusCheckRollup_state", str, commit=commit)

    def _statuses(self, commit: str) -> list[CiCheck]:
        """List a commit's statuses. Their combined state is no use: it reads "pending" when there are none."""
        return [each.as_check() for each in self.client.each(f"commits/{commit}/status", Execution, "statuses")]

    def _required(self, base: str) -> list[str]:
        path = f"branches/{segment(base)}"
        names = self.client.optional(path, list[str], "protection_required_status_checks_contexts") or []
        try:
            for rule in self.client.each(f"rules/{path}", _BranchRule, absent=(404,)):
                names += [check.name for check in rule.parameters_required_status_checks]
        except Refused as refusal:
            if "upgrade to github" not in refusal.cause.lower():  # the repository's plan has no rulesets
                raise
        return names

    def _not_started(self, due: Iterable[CiCheck], checks: list[CiCheck]) -> list[CiCheck]:
        ran = {check.workflow for check in checks}
        return [each for each in due if each.workflow not in ran]

    def _last_merged(self, base_commit: str) -> PullRequest | None:
        pulls = self.client.each(f"commits/{base_commit}/pulls", PullRequest, absent=(404,))
        return next((pull for pull in pulls if pull.merged_at), None)

    def _of_other_services(self, commit: str) -> set[str]:
        check_runs = self._check_runs(commit) or []
        apps = {run.name for run in check_runs if run.app_slug not in ("", "github-actions", "dependabot")}
        return apps | {status.name for status in self._statuses(commit)}
