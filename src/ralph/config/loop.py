"""Settings for the loop, its plan, its budget and its supervision."""

from typing import Annotated, Literal

from msgspec import Meta

from ralph.config.section import Amount, Count, Natural, Section, Texts

Unit = Literal["auto", "headings", "boxes", "items"]
Where = Literal["auto", "private", "in-place"]


class PlanSettings(Section):
    tasks: Unit = "auto"
    """What a task is in a Markdown plan: a heading, an outermost box, or an item of a numbered list."""
    tag: str = ""
    """The Task Master tag to work on; by default its current one."""


class Loop(Section):
    max_iterations: Count | None = None
    """Iterations per run; by default 10 for stories and 50 for a checklist."""
    max_fix_attempts: Natural = 3
    """Repairs after a refused attempt, per iteration."""
    stagnation_threshold: Count = 5
    """Attempts without progress before debugging; at 2x the supervisor, at 3x the end."""
    keep_going: bool = False
    """After a task is blocked, go on with the others."""
    jobs: Annotated[int, Meta(ge=1, le=64)] = 1
    """Tasks worked on at the same time."""
    ahead: Annotated[int, Meta(ge=0, le=64)] = 6
    """Changes that may await their verdict while the agent goes on; 0 is none."""
    workspace: Where = "auto"
    """Where the agent works. `auto` is privately, unless the project passes only in its checkout."""
    race: Annotated[int, Meta(ge=1, le=16)] | None = None
    """Attempts at each task at once, on every rung."""
    batch: Count = 16
    """Most tasks verified as one merge; 1 verifies every commit."""
    commit_subject: Annotated[str, Meta(min_length=1)] = "feat: {id} - {title}"
    """The first line of a task's commit; `{id}` and `{title}` are filled in."""


class Budget(Section):
    max_cost: Amount | None = None
    """Dollars per run."""
    max_tokens: Count | None = None
    """Input and output tokens per run."""
    max_time: Amount | None = None
    """Seconds per run."""
    max_window: Annotated[float, Meta(ge=1, le=100)] | None = None
    """The percentage of a subscription's window at which the run waits for its reset."""
    extra_usage: bool = False
    """Go on with paid extra usage when a subscription's window is spent, and do not wait."""


class Review(Section):
    rounds: Count = 3
    """How often a reviewer is asked; fixes are made between rounds."""
    max_fixes: Count = 10
    """Findings fixed per round, the gravest first."""


class Supervisor(Section):
    enabled: bool = True
    """Ask a second agent for a diagnosis when the run is stuck."""
    stronger_model: str = ""
    """The model that the supervisor may hand a task to."""


class Predictor(Section):
    profile: Literal["auto", "balanced", "conservative", "aggressive"] = "auto"
    """The factors' weights. `auto` is balanced, but brings no help until it beats a guess."""

    @property
    def is_chosen(self) -> bool:
        return self.profile != "auto"

    @property
    def profile_in_use(self) -> str:
        return self.profile if self.is_chosen else "balanced"


class Worktree(Section):
    setup: str | Texts = ()
    """Shell commands that prepare a new workspace, such as `make deps`."""
    copy: Texts = ()
    """Untracked files to copy into a workspace, as globs."""
    share: Texts = ()
    """Ignored files and folders that a workspace links to, and so can change."""
    budget: Natural = 10_000
    """Megabytes for all the copies of your ignored files in a project's workspaces."""


class Notify(Section):
    command: str = ""
    """A shell command, run with `RALPH_EVENT`, `RALPH_TITLE` and `RALPH_MESSAGE` set."""
    urls: Texts = ()
    """Apprise URLs; they need the extra `notify`."""
