"""OpenCode."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

from ralph.agents import adapter
from ralph.agents.adapter import Environment, EventReader, api_failure, tokens, tool_call
from ralph.agents.described import Described
from ralph.agents.model import Failure, Request
from ralph.journal.events import Activity, Usage
from ralph.system import files
from ralph.system.loose_json import Json, at, number, settings_in, table

_INLINE = "OPENCODE_CONFIG_CONTENT"
_READ_ONLY = '{"edit": "deny", "bash": "deny"}'  # its plan agent still lets a shell write
_RETRIES = 2


class OpenCode(Described):
    def environment(self, request: Request, inherited: Environment) -> Environment:
        added = {"OPENCODE_PERMISSION": _READ_ONLY} if request.read_only else {}
        try:
            settings = json.loads(inherited.get(_INLINE) or "{}")
        except ValueError:  # OpenCode also takes comments, and has its own words for a mistake
            return added
        plug_in = request.transcript.absolute().with_name("opencode.js")
        files.write(plug_in, Path(__file__).with_suffix(".js").read_bytes())
        return added | {_INLINE: json.dumps({**settings, "plugin": [*settings.get("plugin", []), plug_in.as_uri()]})}

    def reader(self) -> "OpenCodeReader":
        return OpenCodeReader(dict)

    def billing(self, env: Environment, model: str) -> str:
        if model.startswith("opencode/") and model.endswith("-free"):
            return f"nothing is billed for {model}, which OpenCode hosts"
        logins = settings_in(self.state(env)[0] / "auth.json")
        used = [login for provider, login in logins.items() if not model or model.startswith(f"{provider}/")]
        kinds = {at(login, "type") == "oauth" for login in used}
        if len(kinds) > 1:
            return "an API key or a subscription is billed, depending on the model"
        if True in kinds:
            return "a subscription is billed"
        return "an API key is billed" if kinds or model else "an API key is billed, unless OpenCode picks a free model"


class OpenCodeReader(EventReader[Json]):
    """Reads OpenCode's events. `retry`, `idle` and `subagent_step` come from opencode.js."""

    def on(self, event: Json) -> Iterator[Activity]:
        part = table(event.get("part"))
        if counts := table(part.get("tokens")):
            self.usage += tokens(counts | table(counts.get("cache")), "input", "output", "read", "write")
            self.usage += Usage(output=int(number(counts.get("reasoning")) or 0), cost=number(part.get("cost")))
        match event:
            case {"type": "step_start"}:
                self.text = ""
                self.patience = None
            case {"type": "text", "part": {"text": str(text)}} if not part.get("synthetic"):
                self.say(f"\n{text}" if self.text else text)
                yield Activity("text", text)
            case {"type": "tool_use", "part": {"tool": name}}:
                yield tool_call(name, at(part, "state", "input"))
            case {"type": "step_finish"}:
                # After compacting an overflowing context it finishes the work, and exits 1 all the same.
                self.failure = None
                self.patience = adapter.RETRY_PATIENCE if part.get("reason") == "stop" else None
            case {"type": "idle"}:
                self.patience = 0
            case {"retry": {"attempt": int(attempt), "message": str(message), "next": int() | float() as milliseconds}}:
                if attempt > _RETRIES or milliseconds / 1000 > time.time() + adapter.RETRY_PATIENCE:
                    self.finish(api_failure(None, message, milliseconds / 1000))
            case {"error": dict(error)}:
                self.failure = _failure(error, began=self.usage.tokens > 0)

    def read_error(self, line: bytes) -> None:
        """Read the plug-in's events, which it prints on stderr under ACP."""
        if line.startswith((b'{"type":"retry"', b'{"type":"subagent_step"')):
            self.read(line)


def _failure(error: Json, began: bool) -> Failure:
    name = error.get("name")
    said = str(at(error, "data", "message") or name)
    if name == "ProviderAuthError":
        return api_failure(401, said)
    if name == "APIError" or said == "The operation timed out.":
        return api_failure(number(at(error, "data", "statusCode")), said)
    if name == "UnknownError" and not began:  # all that it says about a model that it does not know
        return Failure(
            "fatal",
            f"OpenCode could not begin: {said}",
            "Check that `opencode models` lists the model, and that its provider is logged in.",
        )
    return Failure("crash", said)
