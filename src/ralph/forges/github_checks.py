"""A commit's CI on GitHub: workflow runs, other apps' check runs, and commit statuses. No one of them is complete."""

from msgspec import Struct

from ralph.forges.github import GitHub
from ralph.forges.http import segment
from ralph.forges.model import Builds, Check, CheckState, Failure, PullRequest, expecting

_STATES: dict[str, CheckState] = {
    "success": "passed",
    "neutral": "skipped",
    "skipped": "skipped",
    "failure": "failed",
    "timed_out": "failed",
    "startup_failure": "failed",
    "error": "broken",
    "cancelled": "broken",
    "stale": "broken",
    "waiting": "approval",
    "action_required": "approval",
}


class _Work(Struct, kw_only=True):
    name: str | None = None
    status: str | None = None
    conclusion: str | None = None
    html_url: str | None = None

    @property
    def state(self) -> CheckState:
        return _STATES.get((self.conclusion if self.status == "completed" else self.status) or "", "running")


class _Run(_Work):
    id: int
    workflow_id: int
    event: str
    head_sha: str
    check_suite_id: int = 0
    run_attempt: int = 1


class _Runs(Struct):
    workflow_runs: list[_Run]


class _Job(_Work):
    id: int
    steps: list[_Work] = []


class _Jobs(Struct):
    jobs: list[_Job]


class _Output(Struct):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class _Suite(Struct):
    id: int


class _CheckRun(_Work):
    id: int
    output: _Output
    check_suite: _Suite | None = None


class _CheckRuns(Struct):
    check_runs: list[_CheckRun]


class _Status(Struct):
    id: int
    context: str
    state: str
    description: str | None = None
    target_url: str | None = None


class _Statuses(Struct):
    statuses: list[_Status]  # the combined state is no use: it reads "pending" when there are none


class _Annotation(Struct):
    path: str
    start_line: int
    annotation_level: str | None = None
    message: str | None = None


class _Context(Struct):
    context: str


class _Parameters(Struct):
    required_status_checks: list[_Context] = []


class _Rule(Struct):
    parameters: _Parameters | None = None


class _Contexts(Struct):
    contexts: list[str] = []


class _Protection(Struct):
    required_status_checks: _Contexts | None = None


class _Branch(Struct):
    protection: _Protection | None = None


class GitHubChecks(Builds):
    def __init__(self, forge: GitHub) -> None:
        self._client, self._repo = forge.client, forge.repo

    def checks(self, pull: PullRequest, commit: str) -> list[Check]:
        pages = self._client.pages(f"{self._repo}/actions/runs", _Runs, optional=True, head_sha=commit, per_page=100)
        runs = sorted((run for page in pages for run in page.workflow_runs), key=lambda run: run.id)
        newest = {(run.workflow_id, run.event): run for run in runs if run.head_sha == commit}
        jobs = [check for run in newest.values() for check in self._jobs(run)]
        replaced = {run.check_suite_id for run in runs if run not in newest.values()}
        others = self._check_runs(commit, replaced, {job.id for job in jobs})
        return expecting([*jobs, *others, *self._statuses(commit)], self._required(pull.base))

    def failure(self, check: Check) -> Failure:
        if not check.details:
            return Failure()
        path = f"{self._repo}/check-runs/{check.id}/annotations"
        notes = [note for page in self._client.pages(path, list[_Annotation], optional=True) for note in page]
        tests = tuple(f"{n.path}:{n.start_line}: {n.message}" for n in notes if n.annotation_level == "failure")
        if check.details == "check":
            return Failure(tests=tests)
        job = self._client.optional(f"{self._repo}/actions/jobs/{check.id}", _Job)
        step = next((step.name for step in (job.steps if job else ()) if step.state == "failed"), None)
        log = self._client.download(f"{self._repo}/actions/jobs/{check.id}/logs")
        return Failure(log.decode("utf-8-sig", "replace"), step or "", tests)

    def rerun(self, handle: str) -> None:
        self._client.tell("POST", f"{self._repo}/actions/runs/{handle}/rerun-failed-jobs")

    def _jobs(self, run: _Run) -> list[Check]:
        pages = self._client.pages(f"{self._repo}/actions/runs/{run.id}/jobs", _Jobs, per_page=100)
        checks = [
            Check(
                job.name or "",
                # A run passes in spite of a failed job if the job has continue-on-error.
                "skipped" if run.state == "passed" and job.state == "failed" else job.state,
                str(job.id),
                job.html_url or "",
                details="job",
                rerun=str(run.id),
            )
            for page in pages
            for job in page.jobs
        ]
        if any(check.state == run.state for check in checks):
            return checks
        # Only the run tells of jobs that are yet to start, a workflow that cannot start, and a wait for approval.
        summary = f"The workflow's run is {run.conclusion or run.status}."
        attempt = f"{run.id}/{run.run_attempt}"
        return [
            *checks,
            Check(run.name or "workflow", run.state, attempt, run.html_url or "", summary, "", str(run.id)),
        ]

    def _check_runs(self, commit: str, replaced: set[int], jobs: set[str]) -> list[Check]:
        # Fine-grained tokens may not call the Checks API.
        path = f"{self._repo}/commits/{commit}/check-runs"
        return [
            Check(
                run.name or "",
                run.state,
                str(run.id),
                run.html_url or "",
                "\n".join(filter(None, [run.output.title, run.output.summary, run.output.text])),
                details="check",
            )
            for page in self._client.pages(path, _CheckRuns, optional=True, per_page=100)
            for run in page.check_runs
            if str(run.id) not in jobs and not (run.check_suite and run.check_suite.id in replaced)
        ]

    def _statuses(self, commit: str) -> list[Check]:
        return [
            Check(s.context, _STATES.get(s.state, "running"), str(s.id), s.target_url or "", s.description or "")
            for page in self._client.pages(f"{self._repo}/commits/{commit}/status", _Statuses, per_page=100)
            for s in page.statuses
        ]

    def _required(self, base: str) -> list[str]:
        pages = self._client.pages(f"{self._repo}/rules/branches/{segment(base)}", list[_Rule], optional=True)
        rules = [rule.parameters for page in pages for rule in page if rule.parameters]
        branch = self._client.optional(f"{self._repo}/branches/{segment(base)}", _Branch)
        classic = branch.protection.required_status_checks if branch and branch.protection else None
        ruled = [check.context for rule in rules for check in rule.required_status_checks]
        return [*ruled, *(classic.contexts if classic else ())]
