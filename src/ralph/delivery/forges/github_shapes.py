"""The parts of GitHub's answers about CI that Ralph reads."""

from msgspec import Struct

from ralph.delivery.forges.model import CheckState

STATES: dict[str, CheckState] = {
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


class Work(Struct, kw_only=True):
    name: str | None = None
    status: str | None = None
    conclusion: str | None = None
    html_url: str | None = None

    @property
    def state(self) -> CheckState:
        return STATES.get((self.conclusion if self.status == "completed" else self.status) or "", "running")


class Run(Work):
    id: int
    workflow_id: int
    event: str
    head_sha: str
    path: str = ""
    check_suite_id: int = 0
    run_attempt: int = 1


class Runs(Struct):
    workflow_runs: list[Run]


class Job(Work):
    id: int
    steps: list[Work] | None = None


class Jobs(Struct):
    jobs: list[Job]


class Output(Struct):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class Suite(Struct):
    id: int


class App(Struct):
    slug: str = ""


class CheckRun(Work):
    id: int
    output: Output
    check_suite: Suite | None = None
    app: App | None = None


class CheckRuns(Struct):
    check_runs: list[CheckRun]


class Status(Struct):
    id: int
    context: str
    state: str
    description: str | None = None
    target_url: str | None = None


class Statuses(Struct):
    statuses: list[Status]  # the combined state is no use: it reads "pending" when there are none


class Annotation(Struct):
    path: str
    start_line: int
    annotation_level: str | None = None
    message: str | None = None


class Workflow(Struct):
    path: str
    state: str


class Workflows(Struct):
    workflows: list[Workflow]


class Context(Struct):
    context: str


class Parameters(Struct):
    required_status_checks: list[Context] = []


class Rule(Struct):
    parameters: Parameters | None = None


class Contexts(Struct):
    contexts: list[str] = []


class Protection(Struct):
    required_status_checks: Contexts | None = None


class Branch(Struct):
    protection: Protection | None = None
