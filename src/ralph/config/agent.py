"""Settings for agents and what they may touch."""

from typing import Annotated, Literal

from msgspec import Meta

from ralph.config.section import Section

Role = Literal["work", "judge", "review", "plan", "supervisor", "accept"]
Effort = Literal["", "none", "minimal", "low", "medium", "high", "xhigh", "max"]
Dollars = Annotated[float, Meta(ge=0)]
CommandLine = str | tuple[str, ...]


class Choice(Section, frozen=True):
    agent: Annotated[str, Meta(description="The agent for this role; by default `[agent] name`.")] = ""
    model: Annotated[str, Meta(description="The model for this role.")] = ""
    effort: Annotated[Effort, Meta(description="How hard the model thinks in this role.")] = ""

    def over(self, usual: "Choice") -> "Choice":
        """Fill what is left open from the usual choice. Another agent inherits neither its model nor its effort."""
        if self.agent not in ("", usual.agent):
            return self
        return Choice(agent=usual.agent, model=self.model or usual.model, effort=self.effort or usual.effort)


class Prices(Section, frozen=True):
    input: Annotated[Dollars, Meta(description="Dollars per million input tokens.")]
    output: Annotated[Dollars, Meta(description="Dollars per million output tokens.")]
    cached: Annotated[Dollars, Meta(description="Dollars per million tokens read from the cache.")] = 0


class Rung(Choice, frozen=True):
    race: Annotated[int, Meta(ge=1, le=16, description="How many attempts are made at once.")] = 1
    rivals: Annotated[
        tuple[Choice, ...], Meta(description="Other agents that race on this rung, each with its `model` and `effort`.")
    ] = ()


class Agent(Section, frozen=True):
    name: Annotated[
        str,
        Meta(description="`claude`, `opencode`, `codex`, `gemini`, an ACP agent, a plug-in or a table in `[agents]`."),
    ] = "claude"
    model: Annotated[str, Meta(description="Passed to the agent; empty means the agent's own default.")] = ""
    effort: Annotated[Effort, Meta(description="How hard the model thinks; empty means the agent's own default.")] = ""
    fallback: Annotated[str, Meta(description="The agent that takes over during a usage limit.")] = ""
    fallback_model: Annotated[str, Meta(description="The fallback agent's model.")] = ""
    timeout: Annotated[float, Meta(gt=0, description="Seconds that one call may take.")] = 7200
    idle_timeout: Annotated[float, Meta(gt=0, description="Seconds that a call may stay silent.")] = 1200
    outage_timeout: Annotated[float, Meta(gt=0, description="Seconds of overload before the run stops.")] = 1800


class CustomAgent(Section, frozen=True):
    command: Annotated[
        CommandLine,
        Meta(
            description="The command line; it may hold `{model}`, `{effort}`, `{folder}`, `{prompt}`, `{prompt_file}`."
        ),
    ] = ""
    acp: Annotated[
        CommandLine,
        Meta(description="In place of `command`: one that serves the Agent Client Protocol; it may hold `{model}`."),
    ] = ""
    read_only_command: Annotated[
        CommandLine, Meta(description="Replaces `command` for the judge, reviewers and the supervisor.")
    ] = ""
    args: Annotated[tuple[str, ...], Meta(description="Further arguments, also for a built-in agent.")] = ()
    stream: Annotated[
        str, Meta(description="The agent whose output format the command speaks; by default it is plain text.")
    ] = ""
    billing: Annotated[str, Meta(description="What a run says about who pays, such as `nothing is billed`.")] = ""
    state: Annotated[tuple[str, ...], Meta(description="Folders that the agent may write in the sandbox.")] = ()


class SandboxSettings(Section, frozen=True):
    enabled: Annotated[bool, Meta(description="Confine the writes of agents and gates, as `--sandbox` does.")] = False
    writable: Annotated[
        tuple[str, ...], Meta(description="Further paths that may be written, such as `~/.cargo`.")
    ] = ()
    hidden: Annotated[
        tuple[str, ...], Meta(description="Folders that look empty under bubblewrap, as `[quality] holdout` does.")
    ] = ()
    command: Annotated[
        CommandLine, Meta(description="A wrapper to use in place of bubblewrap; it may hold `{folder}`, `{writable}`.")
    ] = ""
    pass_env: Annotated[
        tuple[str, ...], Meta(description="Forge or CI tokens that agents and gates get after all, by variable name.")
    ] = ()
