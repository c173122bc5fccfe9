import json

from ralph.config import Config
from ralph.journal import events as e
from ralph.journal import runs
from ralph.journal.store import Journal
from ralph.views.feed import Feed
from support import night


def said(text):
    content = [{"type": "text", "text": text}, {"type": "tool_use", "name": "Bash", "input": {"command": "make"}}]
    return json.dumps({"type": "assistant", "message": {"content": content}}) + "\n"


def test_transcripts_are_woven_into_the_story(project, ralph):
    transcript = project.control / "call.jsonl"
    transcript.write_text(f"not an event\n{said('First I read.')}{said('Then I write.')}".rstrip())
    night.record(project.dir, night.night(project.dir))
    later = [night.started(project.dir), night.turn(2), *night.attempt(2, transcript=str(transcript))]
    night.record(project.dir, later, run="later")
    lines = [line.strip() for line in ralph("logs", "--follow").splitlines()]
    assert lines[4:9] == ["│ First I read.", "· Bash make", "│ Then I write.", "· Bash make", "✓ test  3 passed  0.4s"]
    assert "! Interrupted  The run was killed. Its work is kept." in lines
    assert "First I read." in ralph("logs", "US-002")
    assert "payment sandbox" in ralph("logs", "US-002", "--run", "night")
    earlier = ralph("logs", "us-001")
    assert "The transcript has been removed." in earlier and "US-002" not in earlier


def test_a_task_without_logs(project, ralph):
    night.record(project.dir, night.night(project.dir))
    assert "US-001" in ralph("logs", "US-01", code=1)
    assert ralph("logs", "nope", code=1).count("US-001") == 1
    assert "ralph status" in ralph("logs", "US-003", code=1)


def test_a_growing_transcript_is_read_once_and_in_whole_lines(project):
    transcript, line = project.control / "call.jsonl", said("Hello")
    night.record(project.dir, [night.started(project.dir), e.CallStarted("judge", "claude", str(transcript), task="A")])
    journal = Journal.of(project.dir)
    feed = Feed(journal, runs.find(journal), Config())

    def news():
        return [event for event in feed.poll() if isinstance(event, e.Activity) and event.kind == "text"]

    with night.alive(project.dir):
        assert news() == []
        for written, count in (line[:20], 0), (line + line[:30], 1), (line + line, 1), (line + line, 0):
            transcript.write_text(written)
            assert news() == [e.Activity("text", "Hello", "judge", task="A")] * count
