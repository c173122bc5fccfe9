"""Claude Code."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from ralph.agents import adapter
from ralph.agents.adapter import Adapter, Environment, EventReader, api_failure, global_install, option, tool_call
from ralph.agents.model import TURN_BREAK, Failure, Request
from ralph.journal.events import Activity, Usage, Window
from ralph.text import listing, one_line

_DEFAULTS = {
    "CLAUDE_CODE_MAX_RETRIES": "3",  # a few seconds, in which a blip does not cost the context; its own 10 take minutes
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # or it gives a result, goes on working, and gives another
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",  # or what one attempt saves would reach later ones, and the judge
}
# Plan mode is no protection: the bypass flag overrides it, and without that flag it fails the call.
_READ_ONLY = ("--tools=Read,Grep,Glob", "--allowedTools=Read,Grep,Glob", "--strict-mcp-config")
# The others schedule work, make worktrees or start sub-agents, and are two thirds of the definitions in each request.
_WORKING = (
    "--tools=Bash,Read,Edit,Write,NotebookEdit,WebFetch,WebSearch,Skill",
    "--tools=ToolSearch,ListMcpResourcesTool,ReadMcpResourceTool",  # for the user's MCP servers
    "--dangerously-skip-permissions",
)
_WRITING_TOOLS = {"Bash", "Edit", "MultiEdit", "NotebookEdit", "Write"}
_ALLOW_TOOLS = (
    "A setting such as `disableBypassPermissionsMode` keeps it asking, and nobody is there to answer. Allow the tools "
    "under `permissions.allow` in its settings, or choose another `--agent`."
)
_MOST_TURNS = 10
_STATUS_OF = {"authentication_failed": 401, "billing_error": 402, "rate_limit": 429}
_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
_AS_ROOT = Failure(
    "fatal",
    "Claude Code refuses to work without permission prompts as root.",
    "Run Ralph as an ordinary user (in a container, with `--user`), or choose another `--agent`.",
)


class Claude(Adapter):
    program = "claude"
    install = global_install("@anthropic-ai/claude-code")
    login = "Run `claude` and type /login, or set a valid API key in ANTHROPIC_API_KEY."
    reports_cost = True
    efforts = ("low", "medium", "high", "xhigh", "max")

    def command(self, request: Request) -> list[str]:
        return [
            "claude",
            "-p",
            "--output-format",
            "stream-json",
            "--verbose",
            *(_READ_ONLY if request.read_only else _WORKING),
            *(_independent(request) if request.independent else []),
            *option("--model", request.model),
            *self.effort_options(request.effort),
            *option("--max-budget-usd", f"{request.max_cost:f}" if request.max_cost else ""),
        ]

    def effort_options(self, effort: str) -> list[str]:
        return option("--effort", effort)

    def environment(self, request: Request, inherited: Environment) -> Environment:
        added = {name: inherited.get(name, value) for name, value in _DEFAULTS.items()}
        if request.effort:  # the variable would win over the option
            added["CLAUDE_CODE_EFFORT_LEVEL"] = request.effort
        if request.independent:
            added["CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD"] = "1"
        return added

    def reader(self) -> "ClaudeReader":
        return ClaudeReader(ClaudeEvent)

    def conversation(self, prompt: str, model: str) -> list[str]:
        return ["claude", *option("--model", model), "--", prompt]

    def billing(self, env: Environment, model: str) -> str:
        folder, account = self.state(env)
        settings = adapter.settings_in(folder / "settings.json")
        if isinstance(settings.get("env"), dict):
            env = {**env, **settings["env"]}
        if any(env.get(name) for name in _CLOUDS):
            return adapter.CLOUD_BILLED
        for name in "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY":  # a key wins over a login, to many users' surprise
            if env.get(name):
                return f"{adapter.KEY_BILLED} ({name})"
        if settings.get("apiKeyHelper") or adapter.settings_in(account).get("primaryApiKey"):
            return adapter.KEY_BILLED
        return adapter.SUBSCRIPTION_BILLED

    def state(self, env: Environment) -> list[Path]:
        own = env.get("CLAUDE_CONFIG_DIR")
        return [Path(own or Path.home() / ".claude"), Path(own or Path.home()) / ".claude.json"]


def _independent(request: Request) -> list[str]:
    """The project's settings hold its hooks. Leaving them out also drops CLAUDE.md, which `--add-dir` brings back."""
    return ["--setting-sources=user", "--strict-mcp-config", f"--add-dir={request.folder.absolute()}"]


class ClaudeTokens(Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None

    def usage(self) -> Usage:
        cached = self.cache_read_input_tokens or 0, self.cache_creation_input_tokens or 0
        return Usage(self.input_tokens or 0, self.output_tokens or 0, *cached)


class ModelTokens(Struct, rename="camel"):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0

    def usage(self) -> Usage:
        cached = self.cache_read_input_tokens, self.cache_creation_input_tokens
        return Usage(self.input_tokens, self.output_tokens, *cached)


class ContentBlock(Struct):
    type: str
    text: str = ""
    name: str = ""
    input: dict[str, Any] = {}


class ClaudeMessage(Struct):
    id: str = ""
    content: list[ContentBlock] | str = []
    usage: ClaudeTokens | None = None

    @property
    def blocks(self) -> list[ContentBlock]:
        return [ContentBlock("text", self.content)] if isinstance(self.content, str) else self.content


class Denial(Struct):
    tool_name: str = ""


class Allowance(Struct, rename="camel"):
    status: str = ""
    resets_at: float | None = None
    utilization: float | None = None
    rate_limit_type: str = ""
    is_using_overage: bool = False
    unified_windows: dict[str, "Allowance"] = {}


class ClaudeEvent(Struct, rename={"model_usage": "modelUsage", "permission_mode": "permissionMode"}):
    type: str = ""
    subtype: str = ""
    model: str = ""
    message: ClaudeMessage | None = None
    parent_tool_use_id: str | None = None
    error: str | None = None
    rate_limit_info: Allowance | None = None
    result: str | None = None
    is_error: bool = False
    errors: list[str] = []
    terminal_reason: str | None = None
    api_error_status: int | None = None
    total_cost_usd: float | None = None
    usage: ClaudeTokens | None = None
    model_usage: dict[str, ModelTokens] = {}
    permission_mode: str = ""
    permission_denials: list[Denial] | None = None


class ClaudeReader(EventReader[ClaudeEvent]):
    _error: str | None = None  # the kind of API error, which only the message before the result names
    _refusal: Allowance | None = None
    _counted = ""
    _permission_mode = ""
    _answered = False  # the agent's last word was text, and no call of a tool
    _earlier_answers: tuple[str, ...] = ()

    def on(self, event: ClaudeEvent) -> Iterator[Activity]:
        if event.type == "assistant" and event.message:
            yield from self._message(event, event.message)
        elif event.type == "user" and event.message and not event.parent_tool_use_id:
            self._interjection(event.message)
        elif event.type == "result" or (not event.type and event.result is not None):
            self._result(event)
        elif event.rate_limit_info:
            self._allowance(event.rate_limit_info)
        elif event.subtype == "init":
            self.model = event.model
            self.patience = None
            self._permission_mode = event.permission_mode

    def close(self, code: int, stdout: str, stderr: str) -> None:
        super().close(code, stdout, stderr)
        self.text = TURN_BREAK.join(filter(None, [*self._earlier_answers, self.text]))
        if code and not self.heard and "root/sudo privileges" in stderr:
            self.failure = _AS_ROOT

    def _message(self, event: ClaudeEvent, message: ClaudeMessage) -> Iterator[Activity]:
        self.patience = None
        if message.usage and message.id != self._counted:  # a lower bound, for a call that never gives its result
            self._counted = message.id
            self.usage += message.usage.usage()
        if not event.parent_tool_use_id:
            self._error = event.error
            self._remember(message.blocks)
        for block in message.blocks:
            if block.type == "tool_use":
                yield tool_call(block.name, block.input)
            elif block.text and not event.error:
                yield Activity("text", block.text)

    def _remember(self, blocks: list[ContentBlock]) -> None:
        """Keep the agent's last words: `result` is empty when it ends on a tool call or a thought."""
        text = "\n".join(block.text for block in blocks if block.text.strip())
        if text:
            self.text, self._answered = text, True
        if any(block.type == "tool_use" for block in blocks):
            self._answered = False

    def _interjection(self, message: ClaudeMessage) -> None:
        """Keep the answer when a Stop hook replies to it: what the agent adds seldom repeats it."""
        if self._answered and any(block.text for block in message.blocks):
            self._earlier_answers = (*self._earlier_answers, self.text)[-_MOST_TURNS:]
            self.text, self._answered = "", False

    def _allowance(self, info: Allowance) -> None:
        self._refusal = info if info.status == "rejected" else None
        reported = (info.unified_windows or {info.rate_limit_type: info}).items()
        windows = {name: Window(name, w.utilization, w.resets_at) for name, w in reported if w.utilization is not None}
        if info.is_using_overage:
            windows[info.rate_limit_type] = Window(info.rate_limit_type, 1, info.resets_at, is_paid=True)
        self.windows = tuple(windows.values())

    def _result(self, event: ClaudeEvent) -> None:
        """The totals by model are the whole call's so far. `usage` leaves out sub-agents and compaction."""
        counts = [each.usage() for each in event.model_usage.values()] or [(event.usage or ClaudeTokens()).usage()]
        self.usage = sum(counts, Usage(cost=event.total_cost_usd))
        if event.result and event.result.strip():
            self.text = event.result
        refused = _WRITING_TOOLS.intersection(each.tool_name for each in event.permission_denials or ())
        if refused and self._permission_mode != "bypassPermissions":  # in that mode, a rule refused one command
            cause = f"Claude Code denied the agent permission to use {listing(sorted(refused))}."
            self.denied = Failure("fatal", cause, _ALLOW_TOOLS)
        self.failure = self._failure(event) if event.is_error else None
        self.patience = 0

    def _failure(self, event: ClaudeEvent) -> Failure:
        said = event.result or "; ".join(event.errors) or event.subtype
        status = _STATUS_OF.get(self._error or "", event.api_error_status)
        if status == 429 and self._refusal:
            return Failure("limit", one_line(said), resets_at=self._refusal.resets_at)
        if status or self._error == "server_error" or (event.terminal_reason == "api_error" and not self._error):
            return api_failure(status, said)
        return Failure("budget" if event.subtype == "error_max_budget_usd" else "crash", one_line(said, 400))
