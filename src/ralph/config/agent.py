"""Settings for agents and what they may touch."""

from typing import Annotated, Literal

from msgspec import Meta

from ralph.config.section import Amount, AmountOrZero, Section, Texts

Role = Literal["work", "judge", "review", "plan", "supervisor", "accept"]
Effort = Literal["", "none", "minimal", "low", "medium", "high", "xhigh", "max"]
CommandLine = str | Texts


class Choice(Section):
    agent: str = ""
    """The agent for this role; by default `[agent] name`."""
    model: str = ""
    """The model for this role."""
    effort: Effort = ""
    """How hard the model thinks in this role."""

    def over(self, usual: "Choice") -> "Choice":
        """Fill what is left open from the usual choice. Another agent inherits neither its model nor its effort."""
        if self.agent not in ("", usual.agent):
            return self
        return Choice(agent=usual.agent, model=self.model or usual.model, effort=self.effort or usual.effort)


class Prices(Section):
    input: AmountOrZero
    """Dollars per million input tokens."""
    output: AmountOrZero
    """Dollars per million output tokens."""
    cached: AmountOrZero = 0
    """Dollars per million tokens read from the cache."""


class Rung(Choice):
    race: Annotated[int, Meta(ge=1, le=16)] = 1
    """How many attempts are made at once."""
    rivals: tuple[Choice, ...] = ()
    """Other agents that race on this rung, each with its `model` and `effort`."""


class Agent(Section):
    name: str = "claude"
    """`claude`, `opencode`, `codex`, `gemini`, an ACP agent, a plug-in or a table in `[agents]`."""
    model: str = ""
    """Passed to the agent; empty means the agent's own default."""
    effort: Effort = ""
    """How hard the model thinks; empty means the agent's own default."""
    fallback: str = ""
    """The agent that takes over during a usage limit."""
    fallback_model: str = ""
    """The fallback agent's model."""
    timeout: Amount = 7200
    """Seconds that one call may take."""
    idle_timeout: Amount = 1200
    """Seconds that a call may stay silent."""
    outage_timeout: Amount = 1800
    """Seconds of overload before the run stops."""


class CustomAgent(Section):
    command: CommandLine = ""
    """The command line; it may hold `{model}`, `{effort}`, `{folder}`, `{prompt}`, `{prompt_file}`."""
    acp: CommandLine = ""
    """In place of `command`: one that serves the Agent Client Protocol; it may hold `{model}`."""
    read_only_command: CommandLine = ""
    """Replaces `command` for the judge, reviewers and the supervisor."""
    args: Texts = ()
    """Further arguments, also for a built-in agent."""
    stream: str = ""
    """The agent whose output format the command speaks; by default it is plain text."""
    billing: str = ""
    """What a run says about who pays, such as `nothing is billed`."""
    state: Texts = ()
    """Folders that the agent may write in the sandbox."""


class SandboxSettings(Section):
    enabled: bool = False
    """Confine the writes of agents and gates, as `--sandbox` does."""
    writable: Texts = ()
    """Further paths that may be written, such as `~/.cargo`."""
    hidden: Texts = ()
    """Folders that look empty under bubblewrap, as `[quality] holdout` does."""
    command: CommandLine = ""
    """A wrapper to use in place of bubblewrap; it may hold `{folder}`, `{writable}`."""
    pass_env: Texts = ()
    """Forge or CI tokens that agents and gates get after all, by variable name."""
