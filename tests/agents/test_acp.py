"""The ACP adapter, against a small agent and on single messages."""

import json
import sys
import threading
from pathlib import Path

import msgspec
import pytest

from ralph import agents
from ralph.agents.acp.stream import AcpReader
from ralph.agents.adapter import Reader
from ralph.agents.instructions import is_instruction
from ralph.agents.model import Request
from ralph.agents.programs import READY
from ralph.agents.registry import find
from ralph.config import Config
from ralph.errors import RalphError
from ralph.system import interrupt

AGENT = [sys.executable, str(Path(__file__).with_name("acp_agent.py"))]


@pytest.mark.parametrize(
    ("read_only", "answers"), [(False, ["allow_once"] * 4), (True, ["allow_once", *["reject_once"] * 3])]
)
def test_acp_permissions_and_model(ask, read_only, answers):
    kinds = ["read", "edit", "execute", "other"]
    reply = ask({"acp": [*AGENT, *kinds]}, read_only=read_only, model="big")
    assert (reply.failure, reply.text.split()) == (None, ["big", *answers])
    assert [each.text for each in ask.seen[:-1]] == [f"{kind} a file" for kind in kinds]


@pytest.mark.parametrize(
    ("command", "model", "words"),
    [(AGENT, "bog", "Did you mean `big`?"), ("no-such-agent", "", "no-such-agent"), ("sh -c 'exit 2'", "", "code 2")],
)
def test_acp_agent_that_cannot_begin(ask, command, model, words):
    failure = ask({"acp": command}, model=model).failure
    assert failure.kind == "fatal" and words in failure.cause + failure.cure


def test_acp_turn_is_cancelled_through_the_protocol(ask):
    config = msgspec.convert({"agents": {"a": {"acp": AGENT}}}, Config)
    request, cancel = Request("wait", ask.folder, ask.folder / "log", 120, 120), threading.Event()
    with pytest.raises(interrupt.Interrupted), interrupt.scope(cancel):
        agents.call("a", config, request, lambda _: cancel.set())
    assert (ask.folder / "cancelled").exists()


@pytest.mark.parametrize(
    ("code", "message", "kind"),
    [
        (-32000, "Authentication required", "fatal"),
        (-32603, "Internal error: Your credit balance is too low", "fatal"),
        (-32603, "You've hit your 5-hour limit", "limit"),
        (429, "You have exhausted your daily quota", "limit"),
        (429, "Slow down", "outage"),
        (500, "Something broke", "outage"),
        (-32603, "Request failed with status code 529", "outage"),
        (-32603, "Internal error: Overloaded", "outage"),
        (400, "The prompt is too long: 500 pages", "crash"),
        (-32603, "Internal error", "crash"),
    ],
)
def test_acp_failures(code, message, kind):
    stream = AcpReader(Reader())
    stream.read(json.dumps({"failed": {"code": code, "message": message}}).encode())
    assert stream.failure.kind == kind


def turn_of(name, *fragments):
    reader = find(name, Config()).reader()
    for text in fragments:
        update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
        reader.read(json.dumps({"params": {"update": update}}).encode())
    reader.read(b'{"result": {"stopReason": "end_turn"}}')
    return reader


@pytest.mark.parametrize(
    ("name", "fragments", "kind"),
    [
        ("copilot", ["Error: 401 invalid key"], "fatal"),
        ("copilot", ["Let me look.", "Error: 429 Slow down"], "outage"),
        ("cursor", ["Let me look.\n\nError: T: [resource_exhausted] Error"], "outage"),
        ("cursor", ["\n\nError: RetriableError: [internal] Failed to run step"], "outage"),
        ("cursor", ["\n\nError: NonRetriableError: Refused"], "crash"),
        ("copilot", ["Error: 401 is what the page gave.", " I have fixed that."], None),
        ("copilot", ["Error: 401 is gone.\n<Completed>fixed</Completed>"], None),
        ("qwen", ["Error: 401 is what the page gives."], None),
    ],
)
def test_an_error_that_the_program_sends_as_the_last_message_is_a_failure(name, fragments, kind):
    failure = turn_of(name, *fragments).failure
    assert (failure and failure.kind) == kind


def test_a_notice_of_the_program_is_no_part_of_the_answer():
    assert turn_of("copilot", "Info: /a/b.txt", "<Completed>", "done</Completed>").text == "<Completed>done</Completed>"


def test_a_program_is_recognised_in_a_command_of_the_users():
    config = msgspec.convert({"agents": {"mine": {"acp": "npx @github/copilot@1 --acp"}}}, Config)
    assert find("mine", config)._known.mixes_notices


@pytest.mark.parametrize("path", [".augment/rules/a.md", ".augment-guidelines", ".kimi-code/config.toml"])
def test_what_instructs_an_acp_agent_is_known(path):
    assert is_instruction(path)


@pytest.mark.parametrize("name", READY)
def test_acp_entries_take_a_model_or_none(name, tmp_path):
    adapter = find(name, Config())
    for model in "", "big":
        request = Request("", tmp_path, tmp_path / "log", 1, 1, model)
        line = " ".join([*adapter.launcher(request)[1:], *adapter.command(request)])
        assert line.count("--model") <= line.count("big") == bool(model)


def test_acp_and_command_exclude_each_other(ask):
    with pytest.raises(RalphError, match="Remove one"):
        ask({"acp": "a", "command": "b"})
    assert ask({"command": "echo own"}, name="copilot").text == "own"
