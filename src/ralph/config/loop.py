"""Settings for the loop, its budget and its supervision."""

from typing import Annotated, Literal

from msgspec import Meta

from ralph.config.section import Section

Count = Annotated[int, Meta(ge=1)]
Amount = Annotated[float, Meta(gt=0)]


Where = Literal["auto", "private", "in-place"]


class Loop(Section, frozen=True):
    max_iterations: Annotated[
        Count | None, Meta(description="Iterations per run; by default 10 for stories and 50 for a checklist.")
    ] = None
    max_fix_attempts: Annotated[int, Meta(ge=0, description="Repairs after a refused attempt, per iteration.")] = 3
    stagnation_threshold: Annotated[
        Count, Meta(description="Attempts without progress before debugging; at 2x the supervisor, at 3x the end.")
    ] = 5
    keep_going: Annotated[bool, Meta(description="After a task is blocked, go on with the others.")] = False
    jobs: Annotated[int, Meta(ge=1, le=64, description="Tasks worked on at the same time.")] = 1
    ahead: Annotated[
        int, Meta(ge=0, le=64, description="Changes that may await their verdict while the agent goes on; 0 is none.")
    ] = 6
    workspace: Annotated[
        Where,
        Meta(description="Where the agent works. `auto` is privately, unless the project passes only in its checkout."),
    ] = "auto"
    race: Annotated[
        Annotated[int, Meta(ge=1, le=16)] | None, Meta(description="Attempts at each task at once, on every rung.")
    ] = None
    batch: Annotated[Count, Meta(description="Most tasks verified as one merge; 1 verifies every commit.")] = 16
    commit_subject: Annotated[
        str, Meta(min_length=1, description="The first line of a task's commit; `{id}` and `{title}` are filled in.")
    ] = "feat: {id} - {title}"


class Budget(Section, frozen=True):
    max_cost: Annotated[Amount | None, Meta(description="Dollars per run.")] = None
    max_tokens: Annotated[Count | None, Meta(description="Input and output tokens per run.")] = None
    max_time: Annotated[Amount | None, Meta(description="Seconds per run.")] = None
    max_window: Annotated[
        Annotated[float, Meta(ge=1, le=100)] | None,
        Meta(description="The percentage of a subscription's window at which the run waits for its reset."),
    ] = None
    extra_usage: Annotated[
        bool, Meta(description="Go on with paid extra usage when a subscription's window is spent, and do not wait.")
    ] = False


class Review(Section, frozen=True):
    rounds: Annotated[Count, Meta(description="How often a reviewer is asked; fixes are made between rounds.")] = 3
    max_fixes: Annotated[Count, Meta(description="Findings fixed per round, the gravest first.")] = 10


class Supervisor(Section, frozen=True):
    enabled: Annotated[bool, Meta(description="Ask a second agent for a diagnosis when the run is stuck.")] = True
    stronger_model: Annotated[str, Meta(description="The model that the supervisor may hand a task to.")] = ""


class Predictor(Section, frozen=True):
    profile: Annotated[
        Literal["auto", "balanced", "conservative", "aggressive"],
        Meta(description="The factors' weights. `auto` is balanced, but brings no help until it beats a guess."),
    ] = "auto"

    @property
    def is_chosen(self) -> bool:
        return self.profile != "auto"

    @property
    def profile_in_use(self) -> str:
        return self.profile if self.is_chosen else "balanced"


class Worktree(Section, frozen=True):
    setup: Annotated[
        str | tuple[str, ...], Meta(description="Shell commands that prepare a new workspace, such as `make deps`.")
    ] = ()
    copy: Annotated[tuple[str, ...], Meta(description="Untracked files to copy into a workspace, as globs.")] = ()
    share: Annotated[
        tuple[str, ...], Meta(description="Ignored files and folders that a workspace links to, and so can change.")
    ] = ()
    budget: Annotated[
        int, Meta(ge=0, description="Megabytes for all the copies of your ignored files in a project's workspaces.")
    ] = 10_000


class Notify(Section, frozen=True):
    command: Annotated[
        str, Meta(description="A shell command, run with `RALPH_EVENT`, `RALPH_TITLE` and `RALPH_MESSAGE` set.")
    ] = ""
    urls: Annotated[tuple[str, ...], Meta(description="Apprise URLs; they need the extra `notify`.")] = ()
