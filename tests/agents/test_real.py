"""The real CLIs, each against a scripted model."""

import json
import os
import time
from unittest import mock

import psutil
import pytest

from ralph import agents, config
from ralph.agents.model import Request
from ralph.journal.events import Window
from support import tools
from support.project import DONE, feature
from support.real_agents import PACKAGES, real_agent

pytestmark = pytest.mark.real_agent
each_agent = pytest.mark.parametrize("name", PACKAGES)
# Codex's own retries end within half a minute, which is fine for a run and slow for a test.
QUICK = '[agents.codex]\nargs = ["-c", "model_providers.scripted.stream_max_retries=0"]\n'


def call(real, name, prompt="Do the task.", settings=QUICK, idle_timeout=300, env=None, **request):
    project = real.project
    project.write({"ralph.toml": settings})
    request = Request(prompt, project.dir, project.dir.parent / "home/logs/1.jsonl", 350, idle_timeout, **request)
    with mock.patch.dict(os.environ, project.env | (env or {}), clear=True):
        real.seen = []
        return agents.call(name, config.load(project.dir), request, real.seen.append)


def asked(real):
    return [request["body"] for request in real.model.requests if request["body"]]


def left_running(real):
    folders = (process.info["cwd"] for process in psutil.process_iter(["cwd"]))
    return [folder for folder in folders if folder == str(real.project.dir)]


@each_agent
def test_success_in_the_sandbox(name):
    tools.program("bwrap", debian="bubblewrap")
    work = 'echo "ran$GITHUB_TOKEN" > shell.txt; touch "$HOME/outside"; setsid sleep 900 >/dev/null 2>&1 &'
    with real_agent(name, [{"shell": work}, {"text": "All done."}]) as real:
        real.project.create()
        prompt = "/cost " + "many words " * 20_000 + "THE END"
        reply = call(real, name, prompt, "[sandbox]\nenabled = true\n", env={"GITHUB_TOKEN": "a-token"})
        assert (reply.failure, reply.text) == (None, "All done.")
        assert (reply.usage.input, reply.usage.output, reply.usage.cache_read) == (200, 100, 2000)
        assert bool(reply.usage.cost) == (name in ("claude", "opencode"))
        assert [activity.kind for activity in real.seen] == ["tool", "text"]
        assert "THE END" in json.dumps(asked(real)[0])
        assert real.project.read("shell.txt") == "ran\n"
        assert not (real.project.dir.parent / "home/outside").exists()
        assert not left_running(real)


@each_agent
def test_read_only_call_cannot_write(name):
    with real_agent(name, []) as real:
        steps = [
            {"shell": "touch a.txt"},
            {"write": str(real.project.dir / "b.txt"), "content": "b"},
            {"text": "Read."},
        ]
        real.model.routes[""] = steps
        reply = call(real, name, read_only=True)
        assert (reply.failure, reply.text) == (None, "Read.")
        assert not list(real.project.dir.glob("*.txt"))


@each_agent
def test_bad_key(name):
    with real_agent(name, [{"status": 401, "message": "invalid x-api-key"}]) as real:
        failure = call(real, name).failure
        assert failure.kind == "fatal" and "API key" in failure.cause and failure.cure
        assert 1 <= len(asked(real)) <= 4


@each_agent
def test_usage_limit(name):
    reset, env = int(time.time()) + 3600, {}
    step = {"status": 429, "message": "Rate limited", "headers": {"retry-after": 3600}}
    if name == "claude":
        env = {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy-token-for-tests"}
        window = {"status": "rejected", "reset": reset, "representative-claim": "five_hour"}
        step["headers"] = {f"anthropic-ratelimit-unified-{key}": value for key, value in window.items()}
    elif name == "codex":
        step["error"] = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": reset}
    elif name == "gemini":
        quota = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "RequestsPerDay"}]}
        step["error"] = {"details": [quota]}
    with real_agent(name, [step]) as real:
        failure = call(real, name, env=env | {"TZ": os.environ.get("TZ", ":/etc/localtime")}).failure
        assert failure.kind == "limit"
        assert failure.resets_at is None if name == "gemini" else reset <= failure.resets_at <= time.time() + 3660


@each_agent
def test_outage_comes_back_to_ralph(name):
    with real_agent(name, [{"status": 503, "message": "Overloaded"}]) as real:
        assert call(real, name).failure.kind == "outage"
        assert 1 <= len(asked(real)) <= 5


@each_agent
def test_hang(name):
    with real_agent(name, [{"fault": "hang"}]) as real:
        for seconds in (12 if name in ("opencode", "gemini") else 3), 40, 200:  # a loaded machine starts it late
            failure = call(real, name, idle_timeout=seconds).failure
            if asked(real):
                break
        assert asked(real) and failure.kind == "idle"
        assert not left_running(real)


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("claude", "output_config", {"effort": "high"}),
        ("codex", "reasoning", {"effort": "high", "summary": "auto"}),
        ("opencode", "thinking", {"type": "enabled", "budget_tokens": 16000}),
    ],
)
def test_effort_arrives_in_the_request(name, key, value):
    with real_agent(name, [{"text": "Done."}]) as real:
        call(real, name, effort="high", env={"CLAUDE_CODE_EFFORT_LEVEL": "low"})
        assert asked(real)[-1][key] == value


def test_claude_stops_itself_at_the_cap():
    with real_agent("claude", [{"shell": "true"}]) as real:
        reply = call(real, "claude", max_cost=0.01)
        assert reply.failure.kind == "budget"
        assert 0.01 <= reply.usage.cost < 0.02


MCP_SERVER = """
const tools = [{name: "weather", description: "Tells it.", inputSchema: {type: "object"}}];
require("readline").createInterface({input: process.stdin}).on("line", (line) => {
  const {id, params} = JSON.parse(line);
  const serverInfo = {name: "mine", version: "1"};
  const hello = {protocolVersion: params?.protocolVersion, capabilities: {tools: {}}, serverInfo};
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, result: {...hello, tools}}));
});
"""


def test_claude_works_with_few_tools_and_no_memory_and_keeps_the_users_servers_and_skills():
    with real_agent("claude", [{"shell": "sleep 1"}, {"text": "Done."}]) as real:
        servers = {"mcpServers": {"mine": {"command": "node", "args": ["-e", MCP_SERVER]}}}
        skill = "---\nname: polish\ndescription: Makes the brass shine.\n---\nRub it.\n"
        real.project.write(
            {"../home/.claude.json": json.dumps(servers), "../home/.claude/skills/polish/SKILL.md": skill}
        )
        call(real, "claude")
        request = asked(real)[-1]
        assert {"Bash", "Edit", "Read", "Skill", "Write"} <= {tool["name"] for tool in request["tools"]}
        assert len(json.dumps(request["tools"])) < 13_000
        assert "mcp__mine__weather" in json.dumps(request)
        assert "Makes the brass shine." in json.dumps(request)
        assert "MEMORY.md" not in json.dumps(request)


@pytest.mark.parametrize("is_allowed", [False, True])
def test_claude_is_ended_when_paid_extra_usage_takes_over(is_allowed):
    reset = int(time.time()) + 3600
    window = {"status": "rejected", "reset": reset, "representative-claim": "five_hour", "overage-status": "allowed"}
    headers = {f"anthropic-ratelimit-unified-{key}": value for key, value in window.items()}
    work = {"shell": "true" if is_allowed else "sleep 900", "headers": headers}
    with real_agent("claude", [work, {"text": "Done.", "headers": headers}]) as real:
        env = {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy-token-for-tests"}
        reply = call(real, "claude", env=env, extra_usage=is_allowed)
        assert reply.windows == (Window("five_hour", 1, reset, is_paid=True),)
        assert (reply.failure and (reply.failure.kind, reply.failure.resets_at)) == (
            None if is_allowed else ("limit", reset)
        )
        assert len(asked(real)) == (2 if is_allowed else 1)


def test_opencode_sub_agents_are_paid_for():
    task = {"tool": "task", "input": {"description": "look", "prompt": "SUBTASK", "subagent_type": "general"}}
    with real_agent("opencode", {"SUBTASK": [{"text": "Looked."}], "": [task, {"text": "All done."}]}) as real:
        reply = call(real, "opencode")
        assert (reply.text, reply.usage.output) == ("All done.", 150)


@pytest.mark.parametrize(("name", "judge"), [("claude", "always"), ("opencode", "never")])
def test_three_stories_with_one_repair(name, judge):
    def attempt(commands):
        return [{"shell": commands}, {"text": DONE}]

    script = {
        "You are the judge": [{"text": "It does.\n\n<ralph-review>PASS</ralph-review>"}],
        "Task US-001": attempt(feature("one")),
        "Task US-002": attempt(feature("two", returns=41)) + attempt(feature("two")),
        "Task US-003": attempt(feature("three")),
    }
    with real_agent(name, script) as real:
        project = real.project
        project.create(stories=3, files={"ralph.toml": f'[judge]\nwhen = "{judge}"\n'})
        run = project.loop("--agent", name)
        assert run.returncode == 0
        assert PACKAGES[name].rpartition("@")[2] in run.output and "an API key is billed" in run.output
        subjects = project.git("log", "--format=%s", "--reverse", "--grep=^feat", "main..").splitlines()
        assert subjects == [f"feat: US-00{n} - Feature {n}" for n in (1, 2, 3)]
        assert all(task["evidence"] in ("proven", "judged") for task in project.status()["tasks"])
        assert any("assert 41 == 42" in json.dumps(body) for body in asked(real))
        assert project.green()


ACP = {
    "opencode": ("opencode acp", "anthropic/claude-haiku-4-5"),
    "gemini": ("gemini --acp -m {model}", "gemini-2.5-pro"),
}


@pytest.mark.parametrize("name", ACP)
def test_acp_success_in_the_sandbox(name):
    tools.program("bwrap", debian="bubblewrap")
    work = 'echo ran > shell.txt; touch "$HOME/outside"; setsid sleep 900 >/dev/null 2>&1 &'
    command, model = ACP[name]
    with real_agent(name, [{"shell": work}, {"text": "All done."}]) as real:
        real.project.create()
        reply = call(
            real, "mine", settings=f'[sandbox]\nenabled = true\n[agents.mine]\nacp = "{command}"\n', model=model
        )
        assert (reply.failure, reply.text) == (None, "All done.")
        assert (reply.usage.input, reply.usage.output, reply.usage.cache_read) == (200, 100, 2000)
        assert bool(reply.usage.cost) == (name == "opencode")
        assert [activity.text[:16] for activity in real.seen] == ["execute echo ran", "All done."]
        assert model.rpartition("/")[2] in json.dumps(real.model.requests[-1])
        assert real.project.read("shell.txt") == "ran\n"
        assert not (real.project.dir.parent / "home/outside").exists()
        assert not left_running(real)


@pytest.mark.parametrize("name", ACP)
def test_acp_read_only_call_cannot_write_and_a_bad_key_is_fatal(name):
    with real_agent(name, []) as real:
        write = {"write": str(real.project.dir / "b.txt"), "content": "b"}
        real.model.routes[""] = [{"shell": "touch a.txt"}, write, {"status": 401, "message": "invalid x-api-key"}]
        failure = call(real, f"{name}-acp", read_only=True).failure
        assert failure.kind == "fatal" and "API key" in failure.cause
        assert not list(real.project.dir.glob("*.txt"))


def test_acp_limit_that_opencode_would_sleep_through():
    with real_agent("opencode", [{"status": 429, "message": "Limited", "headers": {"retry-after": 3600}}]) as real:
        failure = call(real, "opencode-acp").failure
        assert failure.kind == "limit" and failure.resets_at > time.time() + 3000
        assert not left_running(real)


def test_copilot_takes_the_effort_and_its_lack_of_quota_is_no_answer():
    with real_agent("copilot", [{"status": 402, "message": "You have no quota"}]) as real:
        failure = call(real, "copilot", effort="low").failure
        assert (failure.kind, failure.cause) == ("fatal", "The account has no credit: Error: 402 You have no quota")
        assert asked(real)[0]["output_config"] == {"effort": "low"}


@pytest.mark.parametrize(("name", "tool", "key"), [("copilot", "create", "path"), ("qwen", "write_file", "file_path")])
def test_acp_judge_that_tries_to_write_cannot_and_still_answers(name, tool, key):
    with real_agent(name, []) as real:
        file = real.project.dir / "b.txt"
        write = {"tool": tool, "input": {key: str(file), "file_text" if name == "copilot" else "content": "b"}}
        real.model.routes[""] = [write, {"text": "Read."}]
        reply = call(real, name, read_only=True)
        assert (reply.failure, reply.text) == (None, "Read.")
        assert not file.exists()
        assert (reply.usage.output, reply.usage.cache_read) == (100, 2000)
