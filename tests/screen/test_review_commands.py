import json

from ralph.journal.history import finding_key
from support import shop


def task(ralph, number):
    return json.loads(ralph("status", "--json"))["tasks"][number - 1]


def test_an_approval_and_a_ticked_criterion_hold_until_the_task_is_reopened(project, ralph):
    shop.write_night(project)
    assert "criterion 2 is checked by hand: The coupon field" in ralph("task", "check", "us-003", "2")
    ralph("task", "approve", "US-001", "US-003")
    assert task(ralph, 3)["approved"] and task(ralph, 3)["concerns"] == []
    assert "fits a phone" not in ralph("report").partition("## Tasks")[0]
    ralph("task", "approve", "US-001", "--undo")
    assert not task(ralph, 1)["approved"]
    ralph("task", "reopen", "US-003", "--reason", "Too slow")
    assert not task(ralph, 3)["approved"] and "**Sent back** (`US-003`)" in ralph("report")


def test_nothing_is_approved_if_one_task_cannot_be(project, ralph):
    shop.write_night(project)
    assert "US-009 has no work" in ralph("task", "approve", "US-001", "US-009", code=1)
    assert not task(ralph, 1)["approved"]


def test_an_agent_cannot_approve_or_drop(project, ralph, monkeypatch):
    shop.write_night(project)
    monkeypatch.setenv("RALPH_ROLE", "work")
    for words in ("approve", "US-001"), ("check", "US-003", "2"), ("drop", "US-001"):
        assert "Only the user" in ralph("task", *words, code=1)


def test_a_finding_becomes_one_task(project, ralph):
    shop.write_night(project)
    key = finding_key(shop.WARNING)
    assert key in ralph("task", "fix") and key in ralph("report")
    assert "US-011 is added" in ralph("task", "fix", key)
    assert "US-011 is the task for that finding already" in ralph("task", "fix", key)
    assert len(json.loads(project.read(shop.PLAN))["userStories"]) == 11
