"""Reading what an ACP agent sent, as `client` prints it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from ralph.agents.acp import NOTICES
from ralph.agents.adapter import EventReader, Reader, api_failure, tool_call
from ralph.agents.model import Failure
from ralph.journal.events import Activity, Usage
from ralph.text import one_line

_LOGIN_REQUIRED = -32000
_STOPPED = {
    "max_tokens": "The agent ran out of tokens.",
    "max_turn_requests": "The agent reached its limit of requests.",
    "refusal": "The agent refused to go on.",
    "cancelled": "The agent's turn was cancelled.",
}
# The protocol has a code for a missing login alone. For the rest there is the error's text, which no model writes.
_STATUS = re.compile(r"(?i)(?:status|code|error|http)\W{0,6}(?:code\W{0,6})?([45]\d\d)\b")
_USED_UP = re.compile(r"(?i)usage limit|hit your .{0,20}limit|exhausted your|(?:daily|weekly|monthly) (?:quota|limit)")
_STATUS_OF = {
    r"api.?key|unauthori[sz]ed|authenticat|not logged in": 401,
    r"credit|billing|insufficient.quota|payment": 402,
    r"model.{0,60}not.?found|unknown model": 404,
    r"rate.?limit|too many requests|resource.exhausted": 429,
    r"overloaded|unavailable|server error|bad gateway|timed out|fetch failed|connect|socket|\bRetriableError": 503,
}
_ERROR_AS_TEXT = re.compile(r"(?:\A|\n\n)(Error: (?:(?!</).)*)\Z", re.DOTALL)  # an answer has a marker after it


class SessionCost(Struct):
    amount: float
    currency: str


class AcpTokens(Struct, rename="camel"):
    total_tokens: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    thought_tokens: int | None = None
    cached_read_tokens: int | None = None
    cached_write_tokens: int | None = None

    def usage(self) -> Usage:
        """Some agents count the cached tokens as input too, which shows in their total."""
        output = self.output_tokens + (self.thought_tokens or 0)
        read, written = self.cached_read_tokens or 0, self.cached_write_tokens or 0
        counted_twice = self.total_tokens in (self.input_tokens + output, self.input_tokens + self.output_tokens)
        fresh = max(self.input_tokens - read - written, 0) if counted_twice else self.input_tokens
        return Usage(fresh, output, read, written)


class UpdateMeta(Struct):
    usage: AcpTokens | None = None  # of one request, as Qwen gives it


class SessionUpdate(Struct, rename="camel"):
    session_update: str = ""
    content: Any = None
    tool_call_id: str = ""
    title: str | None = None
    kind: str | None = None
    status: str | None = None
    raw_input: Any = None
    cost: SessionCost | None = None
    meta: UpdateMeta | None = field(default=None, name="_meta")


class AcpParams(Struct, rename="camel"):
    update: SessionUpdate | None = None
    tool_call: SessionUpdate | None = None  # of a request for permission


class TurnResult(Struct, rename="camel"):
    stop_reason: str = ""
    usage: AcpTokens | None = None


class AcpError(Struct):
    code: int
    message: str = ""
    data: Any = None


class AcpMessage(Struct):
    params: AcpParams | None = None
    result: TurnResult | None = None
    failed: AcpError | None = None  # this and the rest are the client's own
    unusable: tuple[str, str] | None = None
    goes_on: bool = False  # the turn that has just ended is followed by another


class AcpReader(EventReader[AcpMessage]):
    """Reads an ACP agent's messages.

    `native` reads the same program's own interface, and knows what it says on stderr.
    """

    def __init__(self, native: Reader, *, mixes_notices: bool = False) -> None:
        super().__init__(AcpMessage)
        self._native = native
        self._mixes_notices = mixes_notices
        self._last_fragment = ""
        self._tools: dict[str, SessionUpdate | None] = {}  # by id; None once it has been shown

    def on(self, event: AcpMessage) -> Iterator[Activity]:
        if event.params and event.params.update:
            yield from self._update(event.params.update)
        elif event.params and event.params.tool_call:
            yield from self._tool(event.params.tool_call, has_begun=True)
        elif event.result and event.result.stop_reason:
            yield from self.flush()
            self._end(event.result)
        elif event.goes_on:
            self.failure = self.patience = None
        elif event.failed:
            self.failure, self.patience = _failure(event.failed), 0
        elif event.unusable:
            cause, cure = event.unusable
            self.failure, self.patience = Failure("fatal", one_line(cause, 400), cure), 0

    def read_error(self, line: bytes) -> None:
        self._native.read_error(line)
        if self._native.failure and self.patience is None:
            self.failure, self.patience = self._native.failure, self._native.patience
        self._native.failure = None

    def close(self, code: int, stdout: str, stderr: str) -> None:
        super().close(code, stdout, stderr)
        if self._native.usage.tokens > self.usage.tokens:  # OpenCode reports its last request alone
            self.usage = self._native.usage

    def _update(self, update: SessionUpdate) -> Iterator[Activity]:
        if update.cost and update.cost.currency == "USD":  # the session's so far
            self.usage = replace(self.usage, cost=update.cost.amount)
        if update.meta and update.meta.usage:
            self.usage += update.meta.usage.usage()
        if update.session_update == "agent_message_chunk" and isinstance(update.content, dict):
            fragment = str(update.content.get("text", ""))
            if self._mixes_notices and fragment.startswith(NOTICES):
                return
            self._last_fragment = fragment or self._last_fragment
            yield from self.stream(fragment)
        elif update.session_update in ("tool_call", "tool_call_update"):
            yield from self._tool(update, has_begun=update.status not in (None, "pending"))

    def _tool(self, update: SessionUpdate, *, has_begun: bool) -> Iterator[Activity]:
        """Show a call once, when it has begun or its arguments are known."""
        yield from self.flush()
        if update.tool_call_id not in self._tools:
            self.text = self._last_fragment = ""
        first = self._tools.setdefault(update.tool_call_id, update)
        if first is None:
            return
        kind = update.kind or first.kind or "tool"
        arguments = update.raw_input if isinstance(update.raw_input, dict) else {}
        if has_begun or tool_call(kind, arguments).text != kind:
            self._tools[update.tool_call_id] = None
            yield tool_call(kind, {"description": update.title or first.title} | arguments)

    def _end(self, result: TurnResult) -> None:
        if result.usage:
            self.usage = replace(result.usage.usage(), cost=self.usage.cost)
        if self._mixes_notices and (error := _ERROR_AS_TEXT.search(self._last_fragment)):
            self.failure = _failure(AcpError(0, error[1]))
        if result.stop_reason in _STOPPED and not self.failure:
            self.failure = Failure("crash", _STOPPED[result.stop_reason])
        self.patience = 0


def _failure(error: AcpError) -> Failure:
    said = one_line(f"{error.message} {json.dumps(error.data) if error.data else ''}", 1000)
    if _USED_UP.search(said):
        return Failure("limit", one_line(said, 400))
    if error.code == _LOGIN_REQUIRED:
        return api_failure(401, said)
    stated = _STATUS.search(f"code {error.code} {said}")
    if stated and stated[1] not in ("400", "500"):  # these two stand for anything
        return api_failure(int(stated[1]), said)
    for words, status in _STATUS_OF.items():
        if re.search(words, said, re.IGNORECASE):
            return api_failure(status, said)
    return api_failure(int(stated[1]), said) if stated else Failure("crash", one_line(said, 400))
