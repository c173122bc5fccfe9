"""OpenAI's Codex CLI."""

import contextlib
import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from ralph.agents import adapter
from ralph.agents.adapter import EventReader, api_failure, tokens, tool_call, worded_failure
from ralph.agents.described import Described
from ralph.agents.model import Failure
from ralph.journal.events import Activity
from ralph.system.loose_json import Json, at, items

# Its error events hold a message and no code. These are the CLI's own fixed phrases; a model cannot write there.
_STATUS = re.compile(r"(?:unexpected|last) status:? (\d{3})")
_STATUS_OF = {
    "Missing environment variable|access token could not be refreshed": 401,
    "Quota exceeded": 402,
    "high demand|at capacity": 503,
    r"stream disconnected|error sending request|Connection failed|request timed out|Reconnecting\.\.\.": 408,
}
_COUNTS = ("input_tokens", "output_tokens", "cached_input_tokens")
_TOOL_NAMES = {"command_execution": "shell", "file_change": "edit"}
_SHELL = re.compile(r"^\S+ -lc (['\"]?)(.*)\1$", re.DOTALL)
_RESET = re.compile(r"try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)", re.IGNORECASE)


class Codex(Described):
    def reader(self) -> "CodexReader":
        return CodexReader(dict)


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
                self.finish(_failure(message))
            case {"type": "turn.completed"}:
                self.usage = tokens(event.get("usage"), *_COUNTS, include_cached=True)
                self.finish()


def _failure(message: str) -> Failure:
    if "hit your usage limit" in message:
        return Failure("limit", message, resets_at=reset_time(message, datetime.now()))
    if status := _STATUS.search(message):
        return api_failure(int(status[1]), message)
    return worded_failure(message, _STATUS_OF)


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
