"""A commit's CI on GitHub: workflow runs, other apps' check runs, and commit statuses. No one of them is complete."""

from functools import partial

from msgspec import Struct

from ralph.delivery.forges import workflows
from ralph.delivery.forges.github import GitHub, grant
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
_FOLDER = ".github/workflows"
_OWN_NOTES = ".github"  # the path of an annotation that is GitHub's own, and about no file
_TIMED_OUT = "exceeded the maximum execution time"
_NOT_STARTED = "was not started because"
_HIDDEN = "a check that this token may not list"
_GITHUBS_APPS = ("github-actions", "dependabot")


class _Execution(Struct, kw_only=True):
    name: str | None = None
    status: str | None = None
    conclusion: str | None = None
    html_url: str | None = None

    @property
    def state(self) -> CheckState:
        return _STATES.get((self.conclusion if self.status == "completed" else self.status) or "", "running")


class _WorkflowRun(_Execution):
    id: int
    workflow_id: int
    event: str
    head_sha: str
    path: str = ""
    check_suite_id: int = 0
    run_attempt: int = 1


class _WorkflowJob(_Execution):
    id: int
    steps: list[_Execution] | None = None


class _CheckOutput(Struct):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class _CheckSuite(Struct):
    id: int


class _CheckApp(Struct):
    slug: str = ""


class _CheckRun(_Execution):
    id: int
    output: _CheckOutput
    check_suite: _CheckSuite | None = None
    app: _CheckApp | None = None


class _Annotation(Struct):
    path: str
    start_line: int
    annotation_level: str | None = None
    message: str | None = None


class _RequiredCheck(Struct):
    context: str


class _RuleParameters(Struct):
    required_status_checks: list[_RequiredCheck] = []


class _BranchRule(Struct):
    parameters: _RuleParameters | None = None


class _RequiredChecks(Struct):
    contexts: list[str] = []


class _Protection(Struct):
    required_status_checks: _RequiredChecks | None = None


class _ProtectedBranch(Struct):
    protection: _Protection | None = None


class GitHubChecks(HubChecks[GitHub]):
    def permissions(self, base: str) -> list[Permission]:
        commit = f"{self._repo}/commits/{segment(base)}"
        ask = partial(self._client.optional, shape=object, per_page=1)
        return [
            Permission("read workflow runs", grant("Actions: read"), partial(ask, f"{self._repo}/actions/runs")),
            Permission("read commit statuses", grant("Commit statuses: read"), partial(ask, f"{commit}/status")),
            Permission("read the state of checks", grant("Checks: read"), partial(self._try_checks, base)),
            Permission(
                "list check runs",
                f"{grant('Checks: read')}, which no fine-grained token can have",
                partial(ask, f"{commit}/check-runs"),
                loss="a failed check of another app than Actions stops the work, and is not fixed",
            ),
        ]

    def checks(self, pull: PullRequest, commit: str) -> list[CiCheck]:
        path = f"{self._repo}/actions/runs"
        runs = self._client.listed(path, "workflow_runs", _WorkflowRun, optional=True, head_sha=commit, per_page=100)
        runs.sort(key=lambda run: run.id)
        newest = {(run.workflow_id, run.event): run for run in runs if run.head_sha == commit}
        replaced = {run.check_suite_id for run in runs if run not in newest.values()}
        jobs = [check for run in newest.values() for check in self._jobs(run)]
        check_runs, statuses = self._check_runs(commit), self._statuses(commit)
        if check_runs is None:
            others = self._hidden(commit, [*jobs, *statuses])
        else:
            known = {job.id for job in jobs}
            current = (run for run in check_runs if not (run.check_suite and run.check_suite.id in replaced))
            others = [_as_check(run) for run in current if str(run.id) not in known]
        return expecting([*jobs, *others, *statuses], self._required(pull.base))

    def unreported(self, pull: PullRequest, pushed: Pushed, checks: list[CiCheck]) -> list[CiCheck]:
        ran = {check.workflow for check in checks}
        due = workflows.started([_FOLDER], pull, pushed, from_fork=bool(self._forge.fork))
        absent = [workflow for workflow in due if workflow.path not in ran]
        why = "its triggers fit"
        if self._forge.me() == "github-actions[bot]":
            why = "what a workflow's own GITHUB_TOKEN pushes starts no workflow"
        return self._expected(absent, why, pull, pushed, checks)

    def failure(self, check: CiCheck) -> CheckFailure:
        if not check.details:
            return CheckFailure()
        notes = self._annotations(check.id) or []
        tests = tuple(f"{n.path}:{n.start_line}: {n.message}" for n in notes if n.annotation_level == "failure")
        if check.details == "check":
            return CheckFailure(tests=tests)
        job = self._client.optional(f"{self._repo}/actions/jobs/{check.id}", _WorkflowJob)
        steps = job.steps if job and job.steps else []
        step = next((step.name for step in steps if step.state in ("failed", "broken")), None)
        log = self._client.download(f"{self._repo}/actions/jobs/{check.id}/logs")
        return CheckFailure(log.decode("utf-8-sig", "replace"), step or "", tests)

    def rerun(self, handle: str) -> None:
        self._client.tell("POST", f"{self._repo}/actions/runs/{handle}/rerun-failed-jobs")

    def _jobs(self, run: _WorkflowRun) -> list[CiCheck]:
        jobs = self._client.listed(f"{self._repo}/actions/runs/{run.id}/jobs", "jobs", _WorkflowJob, per_page=100)
        in_run = partial(CiCheck, rerun=str(run.id), workflow=run.path.partition("@")[0])
        checks = []
        for job in jobs:
            state, summary = self._judge(run, job)
            checks.append(in_run(job.name or "", state, str(job.id), job.html_url or "", summary, details="job"))
        # A job that ran out of time is cancelled, and its run may count as failed.
        if any(job.state == run.state or (job.state, run.state) == ("broken", "failed") for job in jobs):
            return checks
        # Only the run tells of jobs that are yet to start, a workflow that cannot start, and a wait for approval.
        summary = f"The workflow's run is {run.conclusion or run.status}."
        attempt = f"{run.id}/{run.run_attempt}"
        return [*checks, in_run(run.name or "workflow", run.state, attempt, run.html_url or "", summary)]

    def _judge(self, run: _WorkflowRun, job: _WorkflowJob) -> tuple[CheckState, str]:
        """Tell a job's state and the reason for it. Its conclusion alone does not say whose fault it is."""
        if run.state == "passed" and job.state == "failed":
            return "skipped", ""  # it has continue-on-error
        if job.conclusion == "cancelled" and job.steps:
            return self._judge_cancelled(run, job)
        if job.conclusion == "failure" and job.steps == []:
            return self._judge_stepless(job)
        return job.state, ""

    def _judge_cancelled(self, run: _WorkflowRun, job: _WorkflowJob) -> tuple[CheckState, str]:
        notes = self._annotations(str(job.id))
        if notes is None and run.run_attempt > 1:
            return "failed", "The job was cancelled part-way again, so it probably hangs until its time is up."
        for note in notes or ():
            if _TIMED_OUT in (note.message or ""):
                return "failed", note.message or ""
        return "broken", ""

    def _judge_stepless(self, job: _WorkflowJob) -> tuple[CheckState, str]:
        notes = self._annotations(str(job.id)) or []
        if any(note.path != _OWN_NOTES for note in notes):
            return "failed", ""  # a test reporter's check, which is listed among the jobs
        said = " ".join(note.message or "" for note in notes if note.annotation_level == "failure")
        if _NOT_STARTED in said:
            return "blocked", said
        return "broken", said or "It failed before its first step, as it does when billing has stopped Actions."

    def _annotations(self, check_run: str) -> list[_Annotation] | None:
        return self._client.if_allowed(
            f"{self._repo}/check-runs/{check_run}/annotations", list[_Annotation], per_page=100
        )

    def _check_runs(self, commit: str) -> list[_CheckRun] | None:
        """List a commit's check runs, or return None if the token may not, as no fine-grained one may."""
        with unless_refused(403):
            path = f"{self._repo}/commits/{commit}/check-runs"
            return self._client.listed(path, "check_runs", _CheckRun, per_page=100)
        return None

    def _hidden(self, commit: str, visible: list[CiCheck]) -> list[CiCheck]:
        """Stand in for the check runs that cannot be listed, where the sum of all checks shows more than `visible`."""
        states = {check.state for check in visible}
        if states - {"passed", "skipped"}:
            return []  # that is not green whatever else there is
        overall = self._forge.overall_state(commit)
        if overall == "SUCCESS":
            return [] if "passed" in states else [CiCheck(_HIDDEN, "expected", summary="it may have been skipped")]
        if overall in ("FAILURE", "ERROR"):
            return [CiCheck(_HIDDEN, "blocked", summary="It has failed. A classic token or an app's can see why.")]
        return [CiCheck(_HIDDEN, "running")] if overall or visible else []

    def _try_checks(self, base: str) -> None:
        if self._check_runs(segment(base)) is None:
            self._forge.overall_state(base)

    def _statuses(self, commit: str) -> list[CiCheck]:
        """List a commit's statuses. Their combined state is no use: it reads "pending" when there are none."""
        listed = self._client.listed(f"{self._repo}/commits/{commit}/status", "statuses", CommitStatus, per_page=100)
        return [each.parsed(_STATES.get(each.state, "running")) for each in listed]

    def _required(self, base: str) -> list[str]:
        try:
            pages = self._client.pages(f"{self._repo}/rules/branches/{segment(base)}", list[_BranchRule], optional=True)
            rules = [rule.parameters for page in pages for rule in page if rule.parameters]
        except Refused as refusal:
            if "upgrade to github" not in refusal.cause.lower():
                raise
            rules = []  # the repository's plan has no rulesets
        branch = self._client.optional(f"{self._repo}/branches/{segment(base)}", _ProtectedBranch)
        classic = branch.protection.required_status_checks if branch and branch.protection else None
        ruled = [check.context for rule in rules for check in rule.required_status_checks]
        return [*ruled, *(classic.contexts if classic else ())]

    def _last_merged(self, base_commit: str) -> Pull | None:
        pulls = self._client.optional(f"{self._repo}/commits/{base_commit}/pulls", list[Pull])
        return next((pull for pull in pulls or () if pull.merged_at), None)

    def _of_other_services(self, commit: str) -> set[str]:
        check_runs = self._check_runs(commit) or []
        apps = {run.name or "" for run in check_runs if run.app and run.app.slug not in _GITHUBS_APPS}
        return apps | {status.name for status in self._statuses(commit)}


def _as_check(run: _CheckRun) -> CiCheck:
    summary = "\n".join(filter(None, [run.output.title, run.output.summary, run.output.text]))
    return CiCheck(run.name or "", run.state, str(run.id), run.html_url or "", summary, details="check")
