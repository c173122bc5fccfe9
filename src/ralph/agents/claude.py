"""Claude Code."""

from collections.abc import Iterator

from ralph.agents.adapter import Environment, EventReader, api_failure, tokens, tool_call
from ralph.agents.described import Described
from ralph.agents.model import TURN_BREAK, Failure, Request
from ralph.journal.events import Activity, Usage, Window
from ralph.system.loose_json import Json, at, items, number, table
from ralph.text import listing

_WRITING_TOOLS = {"Bash", "Edit", "MultiEdit", "NotebookEdit", "Write"}
_ALLOW_TOOLS = (
    "A setting such as `disableBypassPermissionsMode` keeps it asking, and nobody is there to answer. Allow the tools "
    "under `permissions.allow` in its settings, or choose another `--agent`."
)
_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_MODEL_COUNTS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_MOST_TURNS = 10
_STATUS_OF = {"authentication_failed": 401, "billing_error": 402, "rate_limit": 429}
_AS_ROOT = Failure(
    "fatal",
    "Claude Code refuses to work without permission prompts as root.",
    "Run Ralph as an ordinary user (in a container, with `--user`), or choose another `--agent`.",
)


class Claude(Described):
    def command(self, request: Request) -> list[str]:
        budget = ["--max-budget-usd", f"{request.max_cost:f}"] if request.max_cost else []
        return super().command(request) + budget

    def environment(self, request: Request, inherited: Environment) -> Environment:
        added = dict(super().environment(request, inherited))
        if request.effort:  # the variable would win over the option
            added["CLAUDE_CODE_EFFORT_LEVEL"] = request.effort
        if request.independent:
            added["CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD"] = "1"
        return added

    def reader(self) -> "ClaudeReader":
        return ClaudeReader(dict)


class ClaudeReader(EventReader[Json]):
    _error: object = None  # the kind of API error, which only the message before the result names
    _refusal: Json | None = None  # of a subscription's window
    _counted: object = ""
    _permission_mode: object = ""
    _answered = False  # the agent's last word was text, and no call of a tool
    _earlier_answers: tuple[str, ...] = ()

    def on(self, event: Json) -> Iterator[Activity]:
        is_own = not event.get("parent_tool_use_id")  # and no sub-agent's
        match event:
            case {"type": "assistant", "message": dict(message)}:
                self.patience = None
                if message.get("id") != self._counted:  # a lower bound, for a call that never gives its result
                    self._counted = message.get("id")
                    self.usage += tokens(message.get("usage"), *_COUNTS)
                activities = _activities(message)
                if is_own:
                    self._error = event.get("error")
                    self._remember(activities)
                if not event.get("error"):
                    yield from activities
            case {"type": "user", "message": dict(message)} if is_own and self._answered and _activities(message):
                # A Stop hook has replied to the answer, and what the agent adds seldom repeats it.
                self._earlier_answers = (*self._earlier_answers, self.text)[-_MOST_TURNS:]
                self.text = ""
                self._answered = False
            case {"type": "result"} | {"result": str()} if event.get("type", "result") == "result":
                self._result(event)
            case {"rate_limit_info": dict(info)}:
                self._allowance(info)
            case {"subtype": "init"}:
                self.model = str(event.get("model"))
                self.patience = None
                self._permission_mode = event.get("permissionMode")

    def close(self, code: int, stdout: str, stderr: str) -> None:
        super().close(code, stdout, stderr)
        self.text = TURN_BREAK.join(filter(None, [*self._earlier_answers, self.text]))
        if code and not self.heard and "root/sudo privileges" in stderr:
            self.failure = _AS_ROOT

    def _remember(self, activities: list[Activity]) -> None:
        """Keep the agent's last words: `result` is empty when it ends on a tool call or a thought."""
        self.text = "\n".join(each.text for each in activities if each.kind == "text") or self.text
        if activities:
            self._answered = all(each.kind == "text" for each in activities)

    def _allowance(self, info: Json) -> None:
        self._refusal = info if info.get("status") == "rejected" else None
        claim = str(info.get("rateLimitType", ""))
        windows = {}
        for name, window in (table(info.get("unifiedWindows")) or {claim: info}).items():
            if (used := number(at(window, "utilization"))) is not None:
                windows[name] = Window(name, used, number(at(window, "resetsAt")))
        if info.get("isUsingOverage"):
            windows[claim] = Window(claim, 1, number(info.get("resetsAt")), is_paid=True)
        self.windows = tuple(windows.values())

    def _result(self, event: Json) -> None:
        """The totals by model are the whole call's so far. `usage` leaves out sub-agents and compaction."""
        counts = [tokens(each, *_MODEL_COUNTS) for each in table(event.get("modelUsage")).values()]
        cost = Usage(cost=number(event.get("total_cost_usd")))
        self.usage = sum(counts or [tokens(event.get("usage"), *_COUNTS)], cost)
        said = str(event.get("result") or "")
        if said.strip():
            self.text = said
        refused = _WRITING_TOOLS & {str(at(each, "tool_name")) for each in items(event.get("permission_denials"))}
        if refused and self._permission_mode != "bypassPermissions":  # in that mode, a rule refused one command
            cause = f"Claude Code denied the agent permission to use {listing(sorted(refused))}."
            self.denied = Failure("fatal", cause, _ALLOW_TOOLS)
        self.finish(self._failure(event, said) if event.get("is_error") else None)

    def _failure(self, event: Json, said: str) -> Failure:
        subtype = str(event.get("subtype"))
        said = said or "; ".join(map(str, items(event.get("errors")))) or subtype
        status = _STATUS_OF.get(str(self._error), number(event.get("api_error_status")))
        if status == 429 and self._refusal:
            return Failure("limit", said, resets_at=number(self._refusal.get("resetsAt")))
        if status or self._error == "server_error" or (event.get("terminal_reason") == "api_error" and not self._error):
            return api_failure(status, said)
        return Failure("budget" if subtype == "error_max_budget_usd" else "crash", said)


def _activities(message: Json) -> list[Activity]:
    content = message.get("content")
    found = []
    for block in items(content) or [{"text": content}]:
        match block:
            case {"type": "tool_use", "name": name}:
                found.append(tool_call(name, block.get("input")))
            case {"text": str(text)} if text.strip():
                found.append(Activity("text", text))
    return found
