"""The requests per issue that docs/queue.md works from."""

import re
import time
from collections import Counter
from pathlib import Path

import pytest
from msgspec.structs import replace

from ralph.delivery.hosted_repo import HostedRepo
from ralph.delivery.queue.context import QueueContext
from ralph.delivery.queue.issue_state import IssueState
from ralph.delivery.queue.looking import look
from ralph.delivery.queue.working import work as turn
from ralph.views.queue import Log
from support import hosted
from support.forges import count_requests, github, store  # noqa: F401
from support.project import work

pytestmark = [pytest.mark.fleet, pytest.mark.xdist_group("fleet")]
DOCS = Path(__file__).parents[2] / "docs" / "queue.md"
ROWS = {"once": "Once", "approval": "approval", "ci": "CI", "review": "review"}


def measure(project, forge, monkeypatch):
    """Requests by status: of one idle look in each stage that waits, and of all other turns together."""
    hosted.host(project, forge, settle=3600)
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    project.agent(work("echo hello > a.txt"), plan=[{"say": hosted.PLAN}])
    forge.label(issue := forge.add_issue("Greet people"), "ralph")
    context, state = QueueContext(HostedRepo(project.dir), {}, Log(False)), IssueState(issue, "ralph")
    context.check()
    requests, counts = count_requests(context.repo.forge.client), {"once": Counter()}
    settled = replace(context.repo.settings, ci=replace(context.repo.settings.ci, settle=0))
    go_on = {
        "approval": lambda: forge.say(issue, "/ralph approve"),
        "ci": lambda: setattr(context.repo, "settings", settled),
        "review": lambda: forge.close_pull(2),
    }
    idle = Counter()
    while not state.is_over:
        assert state.stage != "failed"
        before, requested = state, requests.copy()
        state = (turn if state.needs_worker else look)(context, state)
        if state.held:  # Gitea takes a moment to notice the first push
            time.sleep(1)
            state = replace(state, setbacks=0)
            continue
        if state.stage != before.stage:
            counts["once"] += requests - requested
            continue
        counts[state.stage] = requests - requested
        if state.stage == "ci" and "passed" not in state.watch.detail:
            time.sleep(0.5)
            continue
        idle[state.stage] += 1
        if idle[state.stage] == 3:
            go_on[state.stage]()
    return counts


def documented(column):
    table = re.findall(r"^\| (\D+?) \| (\d+) \| (\d+) \| (\d+) \|$", DOCS.read_text(), re.MULTILINE)
    return {key: int(row[column]) for key, word in ROWS.items() for row in table[:4] if word in row[0]}


def test_the_figures_for_github(project, github, monkeypatch):  # noqa: F811
    monkeypatch.setattr("support.standin.PAGE", 100)
    counts = measure(project, github, monkeypatch)
    assert {key: each.total() for key, each in counts.items()} == documented(1)
    assert {key: each.total() - each[304] for key, each in counts.items()} == documented(2)
    for stage, looks in ("approval", 60), ("ci", 120), ("review", 60):
        room = [5000 // (looks * count) if count else "no limit" for count in (documented(n)[stage] for n in (2, 1))]
        assert f"| {ROWS[stage]} | {looks} | {room[0]} | {room[1]} |" in DOCS.read_text()


def test_the_figures_for_gitea(project, gitea_server, monkeypatch):
    counts = measure(project, gitea_server.repository(), monkeypatch)
    assert {key: each.total() for key, each in counts.items()} == documented(3)
