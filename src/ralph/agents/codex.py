"""OpenAI's Codex CLI."""

import contextlib
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from ralph.agents import adapter
from ralph.agents.adapter import Adapter, Environment, EventReader, api_failure, global_install, option, tool_call
from ralph.agents.loose_json import Json, at, items, tokens
from ralph.agents.model import Failure, Request
from ralph.journal.events import Activity
from ralph.text import one_line

# Its error events hold a message and no code. These are the CLI's own fixed phrases; a model cannot write there.
_STATUS = re.compile(r"(?:unexpected|last) status:? (\d{3})")
_STATUS_OF = {
    "Missing environment variable": 401,
    "access token could not be refreshed": 401,
    "Quota exceeded": 402,
    "high demand": 500,
    "at capacity": 503,
    "stream disconnected": None,
    "error sending request": None,
    "Connection failed": None,
    "request timed out": None,
    "Reconnecting...": None,
}
_COUNTS = ("input_tokens", "output_tokens", "cached_input_tokens")
_TOOL_NAMES = {"command_execution": "shell", "file_change": "edit"}
_SHELL = re.compile(r"^\S+ -lc (['\"]?)(.*)\1$", re.DOTALL)
_RESET = re.compile(r"try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)", re.IGNORECASE)


class Codex(Adapter):
    program = "codex"
    install = global_install("@openai/codex")
    login = "Run `codex login`, or set a valid API key in CODEX_API_KEY."
    efforts = adapter.EFFORTS

    def command(self, request: Request) -> list[str]:
        rights = "--sandbox=read-only" if request.read_only else "--dangerously-bypass-approvals-and-sandbox"
        chosen = [*option("--model", request.model), *self.effort_options(request.effort)]
        return ["codex", "exec", "--json", "--skip-git-repo-check", rights, *chosen]

    def effort_options(self, effort: str) -> list[str]:
        return option("--config", effort and f"model_reasoning_effort={effort}")

    def reader(self) -> "CodexReader":
        return CodexReader(dict)

    def conversation(self, prompt: str, model: str) -> list[str]:
        return ["codex", *option("--model", model), "--", prompt]

    def billing(self, env: Environment, model: str) -> str:
        login = adapter.settings_in(self.state(env)[0] / "auth.json")
        subscribed = login.get("tokens") and not login.get("OPENAI_API_KEY") and not env.get("CODEX_API_KEY")
        return adapter.SUBSCRIPTION_BILLED if subscribed else adapter.KEY_BILLED

    def state(self, env: Environment) -> list[Path]:
        return [Path(env.get("CODEX_HOME") or Path.home() / ".codex")]


class CodexReader(EventReader[Json]):
    def on(self, event: Json) -> Iterator[Activity]:
        if "item" in event:
            self.failure = self.patience = None
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self.text = text
                yield Activity("text", text)
            case {"type": "item.started", "item": {"type": str(kind)} as item} if kind != "todo_list":
                self.text = ""
                command = _SHELL.sub(r"\2", str(item.get("command") or ""))
                paths = " ".join(str(at(each, "path")) for each in items(item.get("changes")))
                name = _TOOL_NAMES.get(kind) or item.get("tool") or kind
                yield tool_call(name, {"command": command or item.get("query") or paths})
            case {"type": "error", "message": str(message)}:  # it may yet recover, or sleep for an hour
                self.failure = _failure(message)
                self.patience = adapter.RETRY_PATIENCE
            case {"error": {"message": str(message)}}:
                self.failure = _failure(message)
                self.patience = 0
            case {"type": "turn.completed"}:
                self.usage = tokens(event.get("usage"), *_COUNTS, include_cached=True)
                self.failure = None
                self.patience = 0


def _failure(message: str) -> Failure:
    if "hit your usage limit" in message:
        return Failure("limit", one_line(message, 400), resets_at=reset_time(message, datetime.now()))
    if status := _STATUS.search(message):
        return api_failure(int(status[1]), message)
    for phrase, code in _STATUS_OF.items():
        if phrase in message:
            return api_failure(code, message)
    return Failure("crash", one_line(message, 400))


def reset_time(message: str, now: datetime) -> float | None:
    """Read from a message when the limit lifts.

    Codex gives the local time, cut to the minute, and the date only if it is not today's.
    """
    if found := _RESET.search(message):
        day, year, clock = found.groups()
        with contextlib.suppress(ValueError):
            at = datetime.strptime(f"{day or f'{now:%b %d}'} {year or now.year} {clock}", "%b %d %Y %I:%M %p")
            return (at + timedelta(minutes=1)).timestamp()
    return None
