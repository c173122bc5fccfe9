"""Everything that happens in a run. The journal stores these, and every view is drawn from them.

A stored event's class and field names are a file format: add fields with defaults, and rename nothing.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import ClassVar, Literal, dataclass_transform

from msgspec import Struct
from msgspec.structs import replace

Evidence = Literal["proven", "judged", "checked", "claimed"]
Phase = Literal["plan", "build", "debug"]
Claim = Literal["completed", "already_done", "improved", "blocked", "none"]
# An attempt is "kept" if it gets no verdict: it lost a race, or the work that it builds on did not land.
Outcome = Literal["accepted", "refused", "improved", "idle", "blocked", "failed", "kept"]
GateStatus = Literal["passed", "failed", "not_applicable"]
GateStage = Literal[
    "baseline",  # a verified tree, to compare with
    "first",  # the new tests and those that failed last time, ahead of all the others
    "attempt",
    "rerun",
    "environment",  # with other files or in another folder, to find out why a gate fails
    "cross-check",  # the old tests on the new code
    "proof",  # the new tests on the old code
    "control",  # the new tests on the new code, confined as a mutant is
    "mutant",  # the new tests on the new code with a fault put in
    "holdout",  # the tests that the user keeps from the agents
    "merge",
    "build",  # a gate that runs again only for the files that a later one needs
    "tip",  # the final check of what is offered
]
Severity = Literal["error", "warning", "suggestion"]
CriterionState = Literal["proven", "checked", "judged", "unverified"]
ConcernKind = Literal[
    "unverified", "untested", "skipped", "note", "instructions", "waived", "flaky", "environment", "unchecked",
    "acceptance",
]  # fmt: skip
StopReason = Literal[
    "complete", "planned", "limit", "budget", "blocked", "red", "review", "cancelled",
    "stagnation", "timeout", "error", "interrupted",
]  # fmt: skip

Key = tuple[str, str, str]  # of a finding: its rule, file and test

ACCEPTANCE = "acceptance"  # the reviewer that uses the finished work
# The attempt that this thread verifies, where several of one task are verified at once.
racer: ContextVar[int] = ContextVar("racer", default=0)

KINDS: dict[str, type["Event"]] = {}


class Usage(Struct, frozen=True, omit_defaults=True, gc=False):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: float | None = None  # dollars; None where the agent reports none and no prices are set

    @property
    def tokens(self) -> int:
        return self.input + self.output

    def __add__(self, other: "Usage") -> "Usage":
        if self == _NOTHING:  # most sums are of one call, and a long journal has many
            return other
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
            other.cost if self.cost is None else round(self.cost + (other.cost or 0), 8),
        )


_NOTHING = Usage()


class Window(Struct, frozen=True):
    """How much of a subscription's allowance is used, as the agent reports it."""

    name: str
    used: float  # 0 to 1
    resets_at: float | None = None
    is_paid: bool = False  # it is spent, and paid extra usage has taken over


class Finding(Struct, frozen=True, omit_defaults=True):
    """One reason why work is not done."""

    check: str  # the gate or rule that found it
    message: str  # one line that names the test, file or finding; the same failure gives the same line
    cure: str = ""
    detail: str = ""  # messages and first frames, bounded in size
    log: str = ""  # the path of the full output
    waivable: bool = False  # a <TestChange> declaration that the judge accepts lifts it
    file: str = ""  # where it is, if that is known: as a gate names it, and in a report from the repository's top
    line: int = 0  # counted from 1; 0 for the file as a whole
    test: str = ""  # the name of the test in that file
    rule: str = ""  # what kind of thing was found, such as "fails" or "assertion-removed"; it never holds a name
    cause: str = ""  # a short phrase; findings of one rule that share it are shown as one
    count: int = 1  # how many findings with that cause it stands for

    @property
    def key(self) -> "Key":
        """Identify the finding by rule, file and test. Its words are only for showing."""
        return self.rule or self.check, self.file, self.test or ("" if self.file else self.check)


class Concern(Struct, frozen=True):
    """Something about accepted work that a person should look at."""

    kind: ConcernKind
    message: str


class Criterion(Struct, frozen=True):
    """One of a task's acceptance criteria, with the evidence for it."""

    text: str
    state: CriterionState
    tests: tuple[str, ...] = ()
    note: str = ""


@dataclass_transform(frozen_default=True)  # msgspec hands `frozen` down, which type checkers must be told
class Event(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    stored: ClassVar[bool] = True
    task: str = ""

    def __init_subclass__(cls) -> None:
        KINDS[cls.__name__] = cls


Emit = Callable[[Event], None]


class RunStarted(Event):
    """A run begins. A run that was interrupted starts again under the same id, with `resumed` set."""

    command: str
    folder: str
    pid: int
    plan: str = ""  # relative to the folder; empty where the tasks are not in a file
    phase: Phase = "build"
    branch: str = ""
    limit: int | None = None
    jobs: int = 1
    resumed: bool = False


class Invoked(Event):
    """How the user asked for a loop, so that it can be resumed in the same way."""

    arguments: tuple[str, ...]  # after the command's name
    settings: dict[str, str] = {}  # the environment's variables for the agent, the sandbox, the budget and the loop


class StartFailed(Event):
    """A command ended before its run could begin. Part of no run."""

    command: str
    why: str
    next: str = ""


class AgentChosen(Event):
    agent: str
    version: str
    billing: str  # a phrase, such as "an API key is billed"
    model: str = ""


class Planned(Event):
    """The run's tasks, said again when the list changes."""

    tasks: tuple[tuple[str, str, bool], ...]  # id, title, done


class Relisted(Planned):
    """A plan's tasks after the user has reworded some, written before a decision on them. Part of no run."""

    plan: str


class IterationStarted(Event):
    title: str
    number: int
    phase: Phase = "build"
    worker: int = 0


class IterationEnded(Event):
    number: int
    outcome: Outcome
    usage: Usage = Usage()


class Predicted(Event):
    """The risk that an attempt makes no progress. Its `AttemptEnded` holds the outcome."""

    attempt: int
    score: float
    factors: dict[str, float]


class AttemptStarted(Event):
    attempt: int  # counts this task's attempts in this run
    phase: Phase = "build"
    rung: int = 0  # of the ladder, from 1; 0 where there is none
    race: int = 0  # the number of the first attempt of its race; 0 if it runs alone


class CallStarted(Event):
    role: str
    agent: str
    transcript: str
    model: str = ""
    attempt: int = 0
    effort: str = ""


class Activity(Event):
    """What an agent is doing. The transcript has it, so the journal does not."""

    stored: ClassVar[bool] = False
    kind: Literal["text", "tool"]
    text: str
    role: str = "work"


class CallEnded(Event):
    role: str
    agent: str
    seconds: float
    usage: Usage = Usage()
    model: str = ""
    failure: str = ""  # the kind of failure, if the call failed
    windows: tuple[Window, ...] = ()
    attempt: int = 0
    effort: str = ""


class Waiting(Event):
    kind: Literal["limit", "outage", "pause"]
    reason: str
    until: float | None = None


class Proposed(Event):
    """The agent's part of an attempt is over. After a crash, verification goes on from here."""

    attempt: int
    claim: Claim
    tree: str
    commit: str = ""  # where the attempt is kept; empty if it changed nothing
    ref: str = ""
    summary: str = ""
    test_change: str = ""
    lessons: str = ""


class Claimed(Event):
    """The agent has moved on, and the task's change awaits its verdict. The attempt's `AttemptEnded` brings that."""

    attempt: int


class GateStarted(Event):
    stored: ClassVar[bool] = False
    name: str


class GateRan(Event):
    name: str
    status: GateStatus
    seconds: float
    summary: str = ""  # such as "12 passed, 1 failed"
    stage: GateStage = "attempt"
    required: bool = True
    log: str = ""
    flaky: tuple[str, ...] = ()
    attempt: int = 0  # only in a race


class PageView(Struct, frozen=True):
    """One page of a running service, as Chromium showed it at one width."""

    service: str
    path: str
    device: Literal["desktop", "phone"]
    width: int
    screenshot: str = ""  # a PNG file among the run's logs
    status: int = 0  # of the HTTP answer; 0 if none came
    errors: tuple[str, ...] = ()  # from the console, and exceptions that nothing caught
    failed_requests: tuple[str, ...] = ()
    overflow: int = 0  # pixels by which the page is wider than the screen
    culprit: str = ""  # a selector for the element that sticks out furthest


class PagesSeen(Event):
    """The pages of the project's services, on one tree."""

    views: tuple[PageView, ...]
    tree: str
    stage: Literal["baseline", "attempt", "acceptance"] = "attempt"
    attempt: int = 0  # only in a race


class Surveyed(Event):
    """What the gates pass over when a run begins."""

    accepted: tuple[str, ...] = ()  # failures that the user has accepted
    skipped: tuple[str, ...] = ()  # tests
    is_gated: bool = False  # some gate applies, if only in remote CI


class Judged(Event):
    passed: bool
    reason: str
    attempt: int = 0  # only in a race


class AttemptEnded(Event):
    attempt: int
    outcome: Outcome
    progress: bool
    seconds: float = 0
    findings: tuple[Finding, ...] = ()
    summary: str = ""
    tree: str = ""
    ref: str = ""
    files: tuple[str, ...] = ()  # changed by this attempt; at most 50
    tests: int = 0  # passing
    failures: int = 0
    warnings: int = 0
    notes: tuple[str, ...] = ()  # for a person
    rung: int = 0


class Obligations(Struct, frozen=True, omit_defaults=True):
    """What must keep passing once a task has landed, and what the task did to the obligations of earlier ones."""

    gates: tuple[str, ...] = ()  # by name
    command: str = ""  # the task's own check
    tests: tuple[str, ...] = ()  # those that it added or cites
    renamed: dict[str, str] = {}  # the new name of each test that it renamed or moved
    ended: tuple[str, ...] = ()  # the tests, gates and commands that it was allowed to take away
    waivers: tuple[Key, ...] = ()


class Landed(Event):
    title: str
    commit: str
    evidence: Evidence
    plan: str = ""
    summary: str = ""
    proof: tuple[str, ...] = ()  # tests that went from red to green, and noticed a fault in the change
    waived: tuple[str, ...] = ()
    test_change: str = ""
    flaky: tuple[str, ...] = ()
    concerns: tuple[Concern, ...] = ()
    criteria: tuple[Criterion, ...] = ()
    files: tuple[str, ...] = ()  # without Ralph's own
    judged: bool = False  # a judge passed it
    faults_noticed: tuple[str, ...] = ()  # the mutants that the proof killed
    no_mutants: str = ""  # why none was tried, if that is so
    obligations: Obligations | None = None  # None in the journals of 1.0 and 1.1


class CheckRetired(Event):
    """The user has taken a landed task's own check out of the plan, so it is no longer owed."""

    commit: str


class Reassessed(Event):
    """The evidence of a landed task as it stands at the tip. Its fields replace those of the task's `Landed`."""

    commit: str  # as in the `Landed`, which may be of an earlier run
    evidence: Evidence
    proof: tuple[str, ...] = ()
    criteria: tuple[Criterion, ...] = ()
    concerns: tuple[Concern, ...] = ()

    def applied_to(self, landed: Landed) -> Landed:
        return replace(landed, evidence=self.evidence, proof=self.proof, criteria=self.criteria, concerns=self.concerns)


class Checked(Event):
    """The final check of a run: one fresh run of every gate and obligation on the commit that is offered."""

    commit: str
    passed: bool
    unchecked: tuple[str, ...] = ()  # what nobody checked, each a sentence


class Resumed(Event):
    """The events of a run's earlier processes with their times, for a view that did not see them."""

    stored: ClassVar[bool] = False
    earlier: tuple[tuple[float, Event], ...]


class Landing(Event):
    """The commits that are about to land. Written before the branch moves, so that a crash cannot lose them."""

    landed: tuple[Landed, ...]


class ConcernRaised(Event):
    """A concern that belongs to the run and to no task, such as an open question of the spec."""

    concern: Concern


class Blocked(Event):
    title: str
    reason: str
    plan: str = ""
    ref: str = ""


class TaskDecided(Event):
    """The user overruled Ralph."""

    decision: Literal["done", "skip", "reopen", "add", "drop"]
    title: str = ""
    plan: str = ""
    reason: str = ""
    ref: str = ""  # where a dropped task's work is kept
    finding: str = ""  # the key of the reviewer's finding that an added task is to fix


class AboutTask(Event):
    """The base of events that name a task in full, since they may come after its run."""

    title: str
    plan: str


class Approved(AboutTask):
    """The user has reviewed the task's work as it stands, or takes that back."""

    approved: bool = True


class CriterionChecked(AboutTask):
    """The user has checked a criterion by hand, or takes that back."""

    number: int  # from 1
    checked: bool = True


class Commented(AboutTask):
    """The user's comment on some lines of a task's change. It replaces an earlier one with its id."""

    id: str
    path: str
    line: int  # the first
    code: str  # the lines as they read
    text: str  # empty to take the comment back
    removed: bool = False  # the lines are numbered as they were before the change
    sent: bool = False  # to the agent


class Marked(Event):
    """The user has read one version of a file or of a branch, or takes that back."""

    name: str
    version: str
    read: bool = True


class DropAsked(AboutTask):
    """The user wants a task's change taken out, while a run holds the checkout. The run does it."""

    reason: str = ""


class DropRefused(AboutTask):
    reason: str


class PhaseChanged(Event):
    phase: Phase
    reason: str


class Supervised(Event):
    diagnosis: str
    action: Literal["guidance", "rollback", "split", "model", "block", "none"]
    detail: str = ""
    parts: tuple[str, ...] = ()  # the tasks that a split added


class Steered(Event):
    """An order or a hint from another terminal. The run reads it before its next attempt."""

    command: Literal["pause", "resume", "stop", "hint"]
    text: str = ""
    title: str = ""  # with `plan` and `task`, for a hint that is meant for one task
    plan: str = ""


class HintsUsed(Event):
    through: int  # the sequence number of the last hint that reached a prompt


class Remark(Finding, frozen=True):
    """A reviewer's finding. `check` is the reviewer, and `message` says in brief what is wrong."""

    id: str = ""
    severity: Severity = "error"
    place: str = ""  # path:line
    tasks: tuple[str, ...] = ()  # of a finding of acceptance: those whose work it is about


class ReviewStarted(Event):
    branch: str
    base: str  # the commit that the work is compared with; empty for the whole project
    reviewers: tuple[str, ...]
    settings: str = ""  # a digest of what the verdicts depend on, besides the code


class ReviewEnded(Event):
    branch: str
    passed: bool


class Reviewed(Event):
    reviewer: str
    level: str
    verdict: Literal["pass", "needs_work", "none"]
    blocks: bool
    tree: str = ""
    findings: tuple[Remark, ...] = ()
    tried: tuple[tuple[str, Criterion], ...] = ()  # of acceptance: the unverified criteria that it saw hold, by task


class Notice(Event):
    text: str
    level: Literal["info", "warning"] = "info"


class Tuned(Event):
    """The predictor's weights as `ralph predictor tune` fitted them, starting from a profile. Part of no run."""

    profile: str
    weights: dict[str, float]


class Logged(Event):
    """An event of the user's own, from `ralph analytics log`."""

    name: str
    data: dict[str, object] = {}


class AnalyticsCleared(Event):
    """Analytics start after this. Status, resuming and checkpoints still read what came before. Part of no run."""


class RunStopped(Event):
    reason: StopReason
    why: str
    next: str = ""  # what to do or type now
    iterations: int = 0
    done: tuple[str, ...] = ()  # the tasks that this run landed
    left: int = 0
    usage: Usage = Usage()
    seconds: float = 0

    @property
    def exit_code(self) -> int:
        codes = {"complete": 0, "planned": 0, "stagnation": 1, "timeout": 1, "error": 1, "interrupted": 130}
        return codes.get(self.reason, 2)


# What the user decides about tasks. It is filed under the last run, even long after that has ended.
DECISIONS: tuple[type[Event], ...] = (
    TaskDecided, Approved, CriterionChecked, DropAsked, DropRefused, Relisted, Commented, Marked,
)  # fmt: skip
FROM_OUTSIDE: frozenset[type[Event]] = frozenset({*DECISIONS, Steered, Logged})
