"""What the real CLIs printed, played back through a real process. Claude Code's first line is shortened."""

import json
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph import agents
from ralph.agents import adapter
from ralph.agents.codex import reset_time
from ralph.agents.model import TURN_BREAK
from ralph.agents.programs import BUILT_IN
from ralph.agents.registry import find
from ralph.authoring import asking
from ralph.config import Config
from ralph.journal.events import Usage

TRANSCRIPTS = Path(__file__).with_name("transcripts")


def recorded(case, then="exit 0"):
    return {"command": ["sh", "-c", f'cat "$0"; {then}', f"{TRANSCRIPTS / case}.jsonl"], "stream": case.split("-")[0]}


def printing(stream, *events, then="exit 0"):
    return {"command": ["sh", "-c", f'printf "%s\\n" "$@"; {then}', "-", *map(json.dumps, events)], "stream": stream}


@pytest.mark.parametrize(
    ("case", "code", "text", "usage"),
    [
        ("claude-success", 0, "All done.", Usage(300, 150, 3000, 600, 0.0078)),
        ("claude-subagent", 0, "All done.", Usage(500, 250, 5000, 1000, 0.013)),  # two results; the last has it all
        ("opencode-success", 0, "All done.", Usage(300, 150, 3000, 600, 0.0063)),
        ("opencode-contextmid", 1, "Summary.", Usage(400, 200, 4000, 800, 0.0084)),
        ("codex-success", 0, "All done.", Usage(300, 150, 3000)),
        ("codex-droponce", 0, "All done.", Usage(100, 50, 1000)),
        ("gemini-success", 0, "All done.", Usage(300, 150, 3000)),
    ],
)
def test_success(ask, case, code, text, usage):
    reply = ask(recorded(case, f"exit {code}"))
    assert (reply.failure, reply.text, reply.usage) == (None, text, usage)


FAILURES = {
    "fatal": "claude-401-noretry:1 claude-no-key:1 claude-credit:1 opencode-401:1 codex-401:1 gemini-401:145",
    "limit": "claude-limitmid-oauth:1 codex-limit:1 gemini-limit:173",
    "outage": "claude-429-noretry:1 claude-529-noretry:1 claude-drop-noretry:1 opencode-429:1 opencode-500:1 "
    "opencode-drop:1 opencode-hang-timeout:1 codex-429:1 codex-500:1 codex-529:1 codex-drop:1 gemini-429:173 "
    "gemini-529:247 gemini-drop:1",
    "crash": "claude-context:1 claude-sigint:0 claude-sigkill:137 opencode-context:1 codex-context:1 "
    "gemini-context:144 gemini-max-turns:53",
}


@pytest.mark.parametrize(("kind", "case"), [(kind, case) for kind in FAILURES for case in FAILURES[kind].split()])
def test_failure(ask, kind, case):
    case, code = case.split(":")
    reply = ask(recorded(case, f"exit {code}"))
    assert (reply.failure.kind, reply.text) == (kind, "")
    assert reply.failure.cause and (reply.failure.cure or kind != "fatal")


def test_limit_has_its_reset_time_and_what_was_spent_before_it(ask):
    reply = ask(recorded("claude-limitmid-oauth", "exit 1"))
    assert (reply.failure.resets_at, reply.usage.cost) == (1798224499, 0.0013)


def test_window_use_is_reported_on_success(ask):
    reply = ask(recorded("claude-limitwarn-oauth"))
    assert reply.failure is None
    assert [(window.name, window.used) for window in reply.windows] == [("five_hour", 0.92), ("seven_day", 0.4)]


def test_killed_claude_still_counts_its_input(ask):
    assert ask(recorded("claude-sigkill", "exit 137")).usage.input == 100


@pytest.mark.parametrize("stream", BUILT_IN)
def test_talk_of_failure_is_no_failure(ask, tmp_path, stream):
    talk = "You've hit your usage limit. unexpected status 401. API key not valid. [API Error: 429]"
    table = recorded(f"{stream}-success")
    (tmp_path / "talk").write_text(Path(table["command"][-1]).read_text().replace("All done.", talk))
    table["command"][-1] = str(tmp_path / "talk")
    reply = ask(table)
    assert (reply.failure, reply.text) == (None, talk)


@pytest.mark.parametrize("stream", BUILT_IN)
def test_stored_transcript_reads_as_it_did_live(ask, tmp_path, stream):
    ask(recorded(f"{stream}-success"))
    with (tmp_path / "logs/1.jsonl").open("rb") as lines:
        assert list(agents.activities(stream, Config(), lines)) == ask.seen
    assert [activity.kind for activity in ask.seen] == ["tool", "tool", "text"]
    assert ask.seen[0].text.endswith(" /repo/hello.txt")
    assert ask.seen[1].text.endswith(" echo ran > shell.txt; git status --short")


def test_text_before_a_tool_call_is_not_the_final_message(ask):
    def says(text):
        return {"type": "message", "role": "assistant", "content": text}

    tool, result = {"type": "tool_use", "tool_name": "ls"}, {"type": "result", "status": "success"}
    reply = ask(printing("gemini", says("<Completed>x</Completed>"), tool, says("Not "), says("yet."), result))
    assert reply.text == "Not yet."


def test_stray_json_is_no_result(ask):
    assert ask(printing("claude", {"type": "system"}, {"name": "stray"}, then="exit 3")).failure.kind == "crash"


def test_result_stands_when_the_agent_lingers(ask):
    reply = ask(recorded("claude-success", "sleep 900"))
    assert (reply.failure, reply.text) == (None, "All done.")


def test_sleep_before_a_retry_is_ended_as_an_outage(ask, monkeypatch):
    monkeypatch.setattr(adapter, "RETRY_PATIENCE", 0.1)
    retry = {"type": "error", "message": "Reconnecting... 1/5 (exceeded retry limit, last status: 429 Too Many)"}
    assert ask(printing("codex", retry, then="sleep 9000"), timeout=9000, idle_timeout=9000).failure.kind == "outage"


def test_output_that_is_not_json_counts_as_plain_text(ask):
    reply = ask({"command": "echo '<Completed>x</Completed>'", "stream": "claude"})
    assert (reply.failure, reply.text) == (None, "<Completed>x</Completed>")


@pytest.mark.parametrize(
    ("case", "key", "cost"),
    [
        ("codex-success", "mine", 0.0048),
        ("gemini-success", "gemini-2.5-pro", 0.0048),
        ("claude-success", "mine", 0.0078),
    ],
)
def test_prices_apply_where_the_agent_reports_no_cost(ask, case, key, cost):
    prices = {key: {"input": 1, "output": 20, "cached": 0.5}}
    assert ask(recorded(case), settings={"prices": prices}).usage.cost == cost


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("6:36 PM.", datetime(2026, 12, 25, 18, 37)),
        ("Jan 2nd, 2027 12:05 AM.", datetime(2027, 1, 2, 0, 6)),
        ("99:99 PM", None),
    ],
)
def test_codex_reset_time(words, expected):
    assert reset_time(f"or try again at {words}", datetime(2026, 12, 25, 16)) == (expected and expected.timestamp())


JSON = st.recursive(st.none() | st.booleans() | st.integers() | st.text(), lambda inner: st.lists(inner), max_leaves=3)


@pytest.mark.parametrize("stream", BUILT_IN)
@given(data=st.data())
def test_no_damaged_event_breaks_a_reader(stream, data):
    lines = data.draw(st.sampled_from(sorted(TRANSCRIPTS.glob(f"{stream}-*")))).read_bytes().splitlines()
    event = place = json.loads(data.draw(st.sampled_from(lines)))
    while isinstance(place[key := data.draw(st.sampled_from(sorted(place)))], dict) and place[key]:
        place = place[key]
    place[key] = data.draw(JSON)
    reader = find(stream, Config()).reader()
    for line in json.dumps(event).encode(), b"{" + data.draw(st.binary()), lines[0][:40]:
        assert all(isinstance(activity.text, str) for activity in reader.read(line))
    reader.close(1, "", "")
    assert isinstance(reader.text, str)


def said(role, *content):
    blocks = [{"type": "text", "text": each} if isinstance(each, str) else each for each in content]
    return {"type": role, "message": {"content": blocks}}


TOOL, TOOL_RESULT = said("assistant", {"type": "tool_use", "name": "Skill"}), said("user", {"type": "tool_result"})


@pytest.mark.parametrize(
    ("events", "result", "turns"),
    [
        ([said("assistant", "Done.")], "", ["Done."]),
        ([said("assistant", "Done."), TOOL, TOOL_RESULT, said("assistant", {"type": "thinking"})], None, ["Done."]),
        (
            [said("assistant", "Done."), said("user", "Stop hook feedback"), said("assistant", "No.")],
            "No.",
            ["Done.", "No."],
        ),
        ([said("assistant", "Done."), {"type": "user", "message": {"content": "Go on"}}], "", ["Done."]),
        (
            [said("assistant", "First"), TOOL, said("user", "A skill's text"), said("assistant", "Done.")],
            "Done.",
            ["Done."],
        ),
    ],
)
def test_claudes_answer_outlasts_an_empty_result_and_a_hook(ask, events, result, turns):
    assert ask(printing("claude", *events, {"type": "result", "result": result})).text.split(TURN_BREAK) == turns


@pytest.mark.parametrize(
    ("mode", "tool", "read_only", "denied"),
    [
        ("default", "Write", False, True),
        ("default", "Write", True, False),
        ("default", "WebFetch", False, False),
        ("bypassPermissions", "Bash", False, False),
    ],
)
def test_denied_permissions(ask, mode, tool, read_only, denied):
    start = {"type": "system", "subtype": "init", "permissionMode": mode}
    end = {"type": "result", "result": "I may not.", "permission_denials": [{"tool_name": tool}]}
    reply = ask(printing("claude", start, end), read_only=read_only)
    assert (reply.failure, bool(reply.denied)) == (None, denied)


def test_a_planners_result_is_taken_once_when_a_hook_made_it_go_on():
    assert asking.tagged(f"<plan>old</plan>{TURN_BREAK}<plan>new</plan>{TURN_BREAK}Bye.", "plan") == "new\n"
    assert asking.document(f"# Spec\nText{TURN_BREAK}Bye.", "spec") == "# Spec\nText\n"
