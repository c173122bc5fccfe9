"""A program that holds one turn with an ACP agent, and prints what the agent sends, one JSON message a line.

The protocol needs a dialogue, and Ralph's processes get a prompt and are listened to. As a program in between, this
gives such an agent the same timeouts, transcript and clean-up as any other, and spares Ralph the SDK's slow import.
Its arguments are the model to choose, which may be empty, `read` or `write`, and the agent's command line.
The prompt comes on stdin. SIGINT cancels the turn.
"""

import asyncio
import contextlib
import json
import logging
import os
import signal
import sys
from itertools import product
from pathlib import Path
from typing import Any, cast

import acp
from acp import schema
from acp.connection import StreamDirection, StreamEvent
from msgspec import Struct
from pydantic import ValidationError

from ralph import __version__
from ralph.agents.acp import NOTICES
from ralph.errors import RalphError
from ralph.text import nearest

_READING = ("read", "search", "think")  # the kinds of tool that a read-only role may use
# The agents' names for the mode in which they ask first. A plan mode is no protection: the model can leave it.
_ASKING_MODES = ("default", "approve", "manual", "ask", "read-only")
_GO_ON = "That was refused, since you may only read and search. Go on without it, and give your answer."
_MOST_TURNS = 5
_NOT_FOUND = 127
_EXIT_SECONDS = 1


class AcpClient(Struct):
    """Answers the agent's requests. It offers no files and no terminal, so the agent works with its own tools."""

    read_only: bool
    cancellation: asyncio.Task[None] | None = None  # once the turn is to end
    is_cut_short: bool = False  # a request was refused, and the agent has said nothing since
    _kinds: dict[str, str] = {}  # by tool call, since a request for permission need not repeat it

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        match update:
            case schema.ToolCallStart(kind=str(kind)) | schema.ToolCallProgress(kind=str(kind)):
                self._kinds[update.tool_call_id] = kind
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self.is_cut_short &= not text or text.startswith(NOTICES)

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        """Choose for this once if that is offered: an agent saves "always" in the user's settings."""
        kind = tool_call.kind or self._kinds.get(tool_call.tool_call_id)
        wanted = ["allow_once", "allow_always"]
        if self.read_only:
            wanted = ["allow_once"] if kind in _READING else ["reject_once"]
            self.is_cut_short |= kind not in _READING
        for each, option in product(wanted, options):
            if option.kind == each and not self.cancellation:
                allowed = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=allowed)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))


async def run(argv: list[str], prompt: str, model: str, client: AcpClient) -> int:
    """Start the agent and hold the turn. Returns the exit code: the agent's own, if it ended too early."""
    spawned = acp.spawn_agent_process(
        cast(acp.Client, client),
        *argv,
        env=os.environ,
        transport_kwargs={"stderr": None, "shutdown_timeout": _EXIT_SECONDS},
        observers=[_print_incoming],
    )
    async with spawned as (agent, process):
        turn = asyncio.create_task(_turn(agent, client, prompt, model))
        while not turn.done() and process.returncode is None:  # a child of the agent may keep its pipe open
            await asyncio.wait([turn], timeout=_EXIT_SECONDS)
        try:
            await asyncio.wait_for(turn, _EXIT_SECONDS)
            return 0
        except acp.RequestError as error:
            _print({"failed": error.to_error_obj()})
        except RalphError as error:  # the agent cannot do what the settings ask
            _print({"unusable": (error.cause, error.cure)})
        except ValidationError as error:
            _print({"unusable": (f"The agent's answer is not valid ACP: {error}", "Update the agent.")})
        except (ConnectionError, TimeoutError):
            pass
    code = process.returncode or 1
    return code if code > 0 else 128 - code


async def _turn(agent: acp.Agent, client: AcpClient, prompt: str, model: str) -> None:
    about = schema.Implementation(name="ralph", version=__version__)
    hello = await agent.initialize(protocol_version=acp.PROTOCOL_VERSION, client_info=about)
    if hello.protocol_version != acp.PROTOCOL_VERSION:
        raise RalphError(
            f"The agent speaks version {hello.protocol_version} of ACP, and Ralph version {acp.PROTOCOL_VERSION}.",
            "Update the older of the two.",
        )
    session = await agent.new_session(cwd=str(Path.cwd()), mcp_servers=[])
    if model:
        await _choose_model(agent, session, model)
    if client.read_only and session.modes:
        offered = [mode.id for mode in session.modes.available_modes]
        asking = [mode for mode in _ASKING_MODES if mode in offered]
        if asking and asking[0] != session.modes.current_mode_id:
            await agent.set_session_mode(session_id=session.session_id, mode_id=asking[0])

    def cancel() -> None:
        client.cancellation = client.cancellation or asyncio.create_task(agent.cancel(session_id=session.session_id))

    asyncio.get_running_loop().add_signal_handler(signal.SIGINT, cancel)
    for turns_left in reversed(range(_MOST_TURNS)):  # some agents end their turn at a refusal
        await agent.prompt(session_id=session.session_id, prompt=[schema.TextContentBlock(type="text", text=prompt)])
        if client.cancellation or not (client.is_cut_short and turns_left):
            break
        _print({"goes_on": True})
        prompt = _GO_ON
        client.is_cut_short = False


async def _choose_model(agent: acp.Agent, session: schema.NewSessionResponse, model: str) -> None:
    for setting in session.config_options or ():
        if isinstance(setting, schema.SessionConfigOptionSelect) and "model" in (setting.category, setting.id):
            groups = (getattr(each, "options", [each]) for each in setting.options)  # they may come in groups
            offered = [option.value for group in groups for option in group]
            if model not in offered:
                raise RalphError(f"The agent has no model `{model}`.", nearest(model, offered))
            await agent.set_config_option(config_id=setting.id, session_id=session.session_id, value=model)
            return
    raise RalphError(
        f"The agent does not let Ralph choose the model `{model}` through ACP.",
        "Name its own option in the `acp` command, as in `--model {model}`, or give no model.",
    )


def _print_incoming(event: StreamEvent) -> None:
    if event.direction == StreamDirection.INCOMING:
        _print(event.message)


def _print(message: object) -> None:
    print(json.dumps(message), flush=True)


def main() -> int:
    _, model, rights, *argv = sys.argv
    logging.disable()  # the SDK logs a traceback for each extension that it does not know
    prompt = sys.stdin.buffer.read().decode()
    try:
        return asyncio.run(run(argv, prompt, model, AcpClient(read_only=rights == "read")))
    except OSError as error:
        print(error, file=sys.stderr)
        return _NOT_FOUND


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        sys.exit(main())
    sys.exit(128 + signal.SIGINT)
