"""Google's Gemini CLI."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ralph.agents import adapter, instructions
from ralph.agents.adapter import EventReader, api_failure, tokens, tool_call
from ralph.agents.described import Described
from ralph.agents.model import Failure
from ralph.journal.events import Activity
from ralph.system.loose_json import Json, at

# Its error event has no code, but it exits with the HTTP status modulo 256.
_STATUS_OF = {status % 256: status for status in (400, 401, 403, 429, 500, 502, 503, 504, 529)}
_NO_LOGIN = 41
_EXIT_PATIENCE = 30
_RETRY = re.compile(rb"Attempt (\d+) failed\b")


class Gemini(Described):
    def isolate(self, folder: Path) -> None:
        super().isolate(folder)
        # It loads the first file of variables that it finds, and looks in `.gemini` before it takes the worker's.
        variables = folder / ".gemini" / ".env"
        if not variables.exists() and any((each / ".env").is_file() for each in instructions.up_to_the_top(folder)):
            users = self.state(os.environ)[0] / ".env"
            variables.parent.mkdir(exist_ok=True)
            with contextlib.suppress(FileExistsError):  # reviewers share a copy
                variables.symlink_to(users if users.exists() else os.devnull)

    def reader(self) -> "GeminiReader":
        return GeminiReader(dict)


class GeminiReader(EventReader[Json]):
    _at_work = False
    _error = ""

    def on(self, event: Json) -> Iterator[Activity]:
        if event.get("role") == "assistant" or event.get("type") == "tool_use":
            self._at_work = True
            self.failure = self.patience = None
        match event:
            case {"type": "message", "role": "assistant", "content": str(fragment)}:
                yield from self.stream(fragment)
            case {"type": "init", "model": str(model)}:
                self.model = model
            case {"type": "tool_use", "tool_name": name}:
                self.text = ""
                yield from self.flush()
                yield tool_call(name, event.get("parameters"))
            case {"type": "result", "status": status}:
                yield from self.flush()
                self.usage = tokens(event.get("stats"), "input_tokens", "output_tokens", "cached", include_cached=True)
                if status == "success":
                    self.finish()
                else:
                    self._error = str(at(event, "error", "message") or status)
                    self.patience = _EXIT_PATIENCE

    def read_error(self, line: bytes) -> None:
        """Count a second retry as an outage, unless the agent is at work.

        It retries for four minutes. At work it may do so, since only its last event says what it has spent.
        """
        retry = _RETRY.match(line)
        if retry and int(retry[1]) > 1 and not self._at_work:
            self.finish(api_failure(None, line.decode(errors="replace").split(". Retrying")[0]))

    def close(self, code: int, stdout: str, stderr: str) -> None:
        super().close(code, stdout, stderr)
        if code == _NO_LOGIN or (not self._at_work and "IneligibleTierError" in stderr):
            self.failure = api_failure(401, adapter.last_words(stderr))
        elif self._error and "ModelNotFoundError" in stderr:
            self.failure = api_failure(404, self._error)
        elif self._error and not self.failure:
            self.failure = _failure(code, self._error)


def _failure(code: int, said: str) -> Failure:
    status = 401 if "API key not valid" in said else _STATUS_OF.get(code)
    if status == 429 and "exhausted your" in said:
        return Failure("limit", said)
    return api_failure(status, said) if status or said.startswith("[API Error") else Failure("crash", said)
