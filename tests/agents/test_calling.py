"""Command templates, plug-ins, identity and the ways in which a call can end."""

import json
import os
import re
import sys
import tracemalloc
from pathlib import Path

import msgspec
import pytest

from ralph import agents
from ralph.config import Config
from ralph.errors import RalphError

ECHO = [sys.executable, "-c", "import json, sys; print(json.dumps([sys.argv[1:], sys.stdin.read()]))"]
HOSTILE = "$(touch x); `touch y` {model} 'a\" --flag"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a shell script on PATH."""
    monkeypatch.setenv("PATH", f"{tmp_path}:/usr/bin:/bin")
    for name in [name for name in os.environ if name.endswith("_API_KEY") or name.startswith(("CODEX_", "GOOGLE_"))]:
        monkeypatch.delenv(name)

    def install(name, script="echo 1.2.3"):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    return install


@pytest.mark.parametrize(
    ("words", "model", "expected"),
    [
        (["--model", "{model}", "-x"], "big", [["--model", "big", "-x"], HOSTILE]),
        (["--model", "{model}", "-x"], "", [["-x"], HOSTILE]),
        (["-x", "--model={model}"], "claude", [["-x"], HOSTILE]),
        (["--message", "{prompt}"], "", [["--message", HOSTILE], ""]),
        (["${model}", '{"a": 1}'], "big", [["${model}", '{"a": 1}'], HOSTILE]),
        (["{prompt: .}"], "", [["{prompt: .}"], HOSTILE]),
    ],
)
def test_template(ask, words, model, expected):
    assert json.loads(ask({"command": [*ECHO, *words]}, prompt=HOSTILE, model=model).text) == expected
    assert not list(ask.folder.iterdir())


@pytest.mark.parametrize("command", ["cat", "cat {prompt_file}", "echo {prompt}"])
def test_a_prompt_that_is_not_valid_text_arrives(ask, command):
    assert ask({"command": command}, prompt="caf\udce9 \ud83d").text == "caf? ?"


def test_prompt_file_folder_and_environment(ask):
    command = """sh -c 'cat "$0"; echo " $1 $RALPH_ROLE"' {prompt_file} {folder}"""
    assert ask({"command": command}, env={"RALPH_ROLE": "work"}).text == f"Do it. {ask.folder} work"


def test_read_only_command_and_args(ask):
    table = {"command": "echo write", "read_only_command": "echo read", "args": ["more"]}
    assert [ask(table, read_only=flag).text for flag in (False, True)] == ["write more", "read more"]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({}, "has no `command`"),
        ({"command": "  "}, "is empty"),
        ({"command": "echo 'open"}, "not a command line"),
        ({"command": "echo {promt}"}, "Did you mean `prompt`?"),
        ({"command": "echo", "stream": "cluade"}, "Did you mean `claude`?"),
        ({"command": "echo {prompt}"}, "{prompt_file}"),
    ],
)
def test_bad_table(ask, table, words):
    with pytest.raises(RalphError, match=re.escape(words)):
        ask(table, prompt="x" * 200_000)


@pytest.mark.parametrize(
    ("table", "limits", "kind", "words"),
    [
        ({"command": "sleep 900"}, {"idle_timeout": 0.3}, "idle", "silent"),
        ({"command": "sh -c 'while sleep 0.05; do echo .; done'"}, {"timeout": 0.3}, "timeout", "timed out"),
        ({"command": "sh -c 'echo Broken. >&2; exit 3'"}, {}, "crash", "code 3. Broken."),
        ({"command": "sh -c 'echo Unknown option >&2; exit 2'", "stream": "codex"}, {}, "fatal", "Unknown option"),
        ({"command": "no-such-agent"}, {}, "fatal", "no-such-agent"),
        ({"command": "env no-such-agent"}, {}, "fatal", "127"),
    ],
)
def test_endings(ask, table, limits, kind, words):
    failure = ask(table, **limits).failure
    assert failure.kind == kind and words in failure.cause and failure.cure


def test_an_answer_given_while_the_agent_is_ended_comes_too_late(ask, install):
    result = json.dumps({"type": "result", "result": "<Completed>x</Completed>"})
    install("claude", f"late() {{ echo '{result}'; exit; }}; trap late INT TERM; sleep 900 & wait")
    assert ask({}, name="claude", timeout=0.5).failure.kind == "timeout"


def test_half_an_emoji_does_not_cost_the_answer(ask):
    event = json.dumps({"type": "result", "result": "😀 \ud83d \\ud83d"})
    assert ask({"command": "cat", "stream": "claude"}, prompt=event).text == "😀 \ufffd \\ud83d"


def test_refusal_of_root_is_explained(ask, install):
    refusal = "--dangerously-skip-permissions cannot be used with root/sudo privileges for security reasons"
    install("claude", f"echo '{refusal}' >&2; exit 1")
    failure = ask({}, name="claude").failure
    assert failure.kind == "fatal" and "root" in failure.cause and "ordinary user" in failure.cure


@pytest.mark.parametrize(
    "line", ["x" * 2**16, json.dumps({"type": "text", "part": {"text": "x" * 2**16}}) + "\n"], ids=len
)
def test_memory_is_bounded(ask, line):
    end = json.dumps({"type": "text", "part": {"text": "END"}})
    flood = f"import sys\nfor _ in range(640): sys.stdout.write(sys.argv[1])\nprint()\nprint({end!r})"
    config = msgspec.convert(
        {"agents": {"a": {"command": [sys.executable, "-c", flood, line], "stream": "opencode"}}}, Config
    )
    request = agents.model.Request("", ask.folder, ask.folder / "log", 300, 300)
    tracemalloc.start()
    try:
        reply = agents.call("a", config, request, lambda _: None)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert reply.text.endswith("END") and peak < 25 * 2**20 < (ask.folder / "log").stat().st_size


@pytest.mark.parametrize(
    ("name", "env", "file", "content", "billing"),
    [
        ("claude", {}, "", {}, "a subscription"),
        ("claude", {"ANTHROPIC_API_KEY": "k", "CLAUDE_CODE_OAUTH_TOKEN": "t"}, "", {}, "an API key"),
        ("claude", {}, ".claude/settings.json", {"apiKeyHelper": "x"}, "an API key"),
        ("claude", {}, ".claude/settings.json", {"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}, "a cloud"),
        ("claude", {"ANTHROPIC_API_KEY": "k"}, ".claude/settings.json", {"env": {"ANTHROPIC_API_KEY": ""}}, "a sub"),
        ("claude", {}, ".claude.json", {"primaryApiKey": "k"}, "an API key"),
        ("claude", {}, ".claude.json", ["damaged"], "a subscription"),
        ("codex", {}, ".codex/auth.json", {"tokens": {"id": "x"}}, "a subscription"),
        ("codex", {"CODEX_API_KEY": "k"}, ".codex/auth.json", {"tokens": {"id": "x"}}, "an API key"),
        ("gemini", {"GEMINI_API_KEY": "k"}, "", {}, "an API key"),
        ("gemini", {}, ".gemini/settings.json", {"security": {"auth": {"selectedType": "oauth-personal"}}}, "a Code"),
        ("opencode", {}, ".local/share/opencode/auth.json", {"openai": {"type": "oauth"}}, "a subscription"),
        ("opencode", {}, "", {}, "an API key"),
        ("gemini", {"GOOGLE_GENAI_USE_VERTEXAI": "1"}, "", {}, "a cloud"),
    ],
)
def test_billing(install, monkeypatch, name, env, file, content, billing):
    install(name)
    for variable, value in env.items():
        monkeypatch.setenv(variable, value)
    if file:
        (Path.home() / file).parent.mkdir(parents=True, exist_ok=True)
        (Path.home() / file).write_text(json.dumps(content))
    identity = agents.identify(name, Config())
    assert identity.version == "1.2.3" and identity.billing.startswith(billing)


def test_cost_is_known_with_prices(install):
    install("codex")
    config = msgspec.convert({"prices": {"big": {"input": 1, "output": 2}}}, Config)
    assert [agents.identify("codex", config, model).reports_cost for model in ("big", "small")] == [True, False]


def test_unusable_agents(install, monkeypatch, tmp_path):
    install("codex", "echo 'Node is too old' >&2; exit 1")
    monkeypatch.setenv("PATH", str(tmp_path))
    for name, words in ("Claude", "Did you mean `claude`"), ("gemini", "npm install -g"), ("codex", "Node is too old"):
        with pytest.raises(RalphError, match=words):
            agents.identify(name, Config())


def test_interactive(install, tmp_path, monkeypatch):
    install("claude", '[ "$1" = --version ] && exit; printf "%s|" "$GH_TOKEN" "$@" > seen; exit 7')
    monkeypatch.setenv("GH_TOKEN", "secret")
    assert agents.interactive("claude", Config(), "-a list", tmp_path, "big") == 7
    assert (tmp_path / "seen").read_text() == "|--model|big|--|-a list|"
    with pytest.raises(RalphError, match="conversation"):
        agents.interactive("a", msgspec.convert({"agents": {"a": {"command": "true"}}}, Config), "", tmp_path, "")


def test_a_conversation_refuses_an_effort_that_the_agent_lacks(tmp_path, monkeypatch):
    (tmp_path / "claude").write_text('#!/bin/sh\necho "$@" > given\n')
    (tmp_path / "claude").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    agents.interactive("claude", Config(), "Hello", tmp_path, effort="max")
    assert (tmp_path / "given").read_text() == "--effort max -- Hello\n"
    with pytest.raises(RalphError, match="has no effort `none`"):
        agents.interactive("claude", Config(), "Hello", tmp_path, effort="none")
