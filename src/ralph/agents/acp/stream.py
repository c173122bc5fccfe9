"""Reading what an ACP agent sent, as `client` prints it."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from ralph.agents.acp import NOTICES
from ralph.agents.adapter import EventReader, Reader, api_failure, tokens, tool_call, worded_failure
from ralph.agents.model import Failure
from ralph.journal.events import Activity, Usage
from ralph.system.loose_json import Json, at, number, table
from ralph.text import one_line

_COUNTS = ("inputTokens", "outputTokens", "cachedReadTokens", "cachedWriteTokens")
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
    r"(?i)api.?key|unauthori[sz]ed|authenticat|not logged in": 401,
    r"(?i)credit|billing|insufficient.quota|payment": 402,
    r"(?i)model.{0,60}not.?found|unknown model": 404,
    r"(?i)rate.?limit|too many requests|resource.exhausted": 429,
    r"(?i)overloaded|unavailable|server error|bad gateway|timed out|fetch failed|connect|socket|\bRetriableError": 503,
}
_ERROR_AS_TEXT = re.compile(r"(?:\A|\n\n)(Error: (?:(?!</).)*)\Z", re.DOTALL)  # an answer has a marker after it


class AcpReader(EventReader[Json]):
    """Reads an ACP agent's messages, and the client's own: `failed`, `unusable` and `goes_on`.

    `native` reads the same program's own interface, and knows what it says on stderr.
    """

    def __init__(self, native: Reader, *, mixes_notices: bool = False) -> None:
        super().__init__(dict)
        self._native = native
        self._mixes_notices = mixes_notices
        self._last_fragment = ""
        self._tools: dict[str, Json] = {}  # what is known of each call, by its id
        self._shown: set[str] = set()

    def on(self, event: Json) -> Iterator[Activity]:
        match event:
            case {"params": {"update": dict(update)}}:
                yield from self._update(update)
            case {"params": {"toolCall": dict(call)}}:  # a request for permission
                yield from self._tool(call, has_begun=True)
            case {"result": {"stopReason": str(reason)} as result}:
                yield from self.flush()
                self._end(reason, result.get("usage"))
            case {"goes_on": True}:  # the turn that has just ended is followed by another
                self.failure = self.patience = None
            case {"failed": {"code": code, "message": message} as error}:
                self.finish(_failure(code, f"{message} {error.get('data') or ''}"))
            case {"unusable": [cause, cure]}:
                self.finish(Failure("fatal", cause, cure))

    def read_error(self, line: bytes) -> None:
        self._native.read_error(line)
        if self._native.failure and self.patience is None:
            self.failure = self._native.failure
            self.patience = self._native.patience
        self._native.failure = None

    def close(self, code: int, stdout: str, stderr: str) -> None:
        super().close(code, stdout, stderr)
        if self._native.usage.tokens > self.usage.tokens:  # OpenCode reports its last request alone
            self.usage = self._native.usage

    def _update(self, update: Json) -> Iterator[Activity]:
        self.usage += _usage(at(update, "_meta", "usage"))  # of one request, as Qwen gives it
        match update:
            case {"cost": {"amount": amount, "currency": "USD"}}:  # the session's so far
                self.usage = replace(self.usage, cost=number(amount))
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(fragment)}} if fragment:
                if not (self._mixes_notices and fragment.startswith(NOTICES)):
                    self._last_fragment = fragment
                    yield from self.stream(fragment)
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                yield from self._tool(update, has_begun=update.get("status") not in (None, "pending"))

    def _tool(self, update: Json, *, has_begun: bool) -> Iterator[Activity]:
        """Show a call once, when it has begun or its arguments are known."""
        yield from self.flush()
        id = str(update.get("toolCallId"))
        if id in self._shown:
            return
        if id not in self._tools:
            self.text = self._last_fragment = ""
        first = self._tools.setdefault(id, update)
        kind = update.get("kind") or first.get("kind") or "tool"
        arguments = table(update.get("rawInput"))
        if has_begun or tool_call(kind, arguments).text != kind:
            self._shown.add(id)
            del self._tools[id]
            yield tool_call(kind, {"description": update.get("title") or first.get("title")} | arguments)

    def _end(self, reason: str, counts: object) -> None:
        if counts:
            self.usage = replace(_usage(counts), cost=self.usage.cost)
        if self._mixes_notices and (error := _ERROR_AS_TEXT.search(self._last_fragment)):
            self.failure = _failure(0, error[1])
        if reason in _STOPPED and not self.failure:
            self.failure = Failure("crash", _STOPPED[reason])
        self.patience = 0


def _usage(counts: object) -> Usage:
    """Some agents count the cached tokens as input too, which shows in their total."""
    plain = tokens(counts, *_COUNTS).tokens
    thoughts = int(number(at(counts, "thoughtTokens")) or 0)
    include_cached = at(counts, "totalTokens") in (plain, plain + thoughts)
    return tokens(counts, *_COUNTS, include_cached=include_cached) + Usage(output=thoughts)


def _failure(code: object, message: str) -> Failure:
    said = one_line(message, 1000)
    if _USED_UP.search(said):
        return Failure("limit", said)
    if code == _LOGIN_REQUIRED:
        return api_failure(401, said)
    stated = _STATUS.search(f"code {code} {said}")
    status = int(stated[1]) if stated else 400
    if status in (400, 500):  # these two stand for anything
        return worded_failure(said, _STATUS_OF, otherwise=status)
    return api_failure(status, said)
