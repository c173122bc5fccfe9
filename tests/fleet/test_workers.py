"""Workers that go away, on a real Temporal dev server. The forge is the GitHub stand-in."""

import pytest

from ralph.delivery.fleet.workflow import TAKEOVERS
from support import hosted
from support.forges import github, store  # noqa: F401
from support.project import alive, wait_for, work
from support.temporal import keep

pytestmark = [pytest.mark.fleet, pytest.mark.xdist_group("fleet")]


def test_a_step_that_keeps_losing_its_worker_fails_and_an_orderly_stop_is_no_loss(project, github, temporal):  # noqa: F811
    hosted.host(project, github, {"ralph.toml": "[fleet]\nheartbeat_timeout = 6\n"})
    project.env |= temporal.env
    project.agent(plan=[work("sleep 900")])
    assert project.ralph("fleet", "submit", github.add_issue("Too big")).returncode == 0

    for started in range(1, TAKEOVERS + 2):
        worker = project.start("fleet", "worker")
        assert wait_for(lambda: len(project.calls("plan")) >= started)  # noqa: B023
        (worker.terminate if started == 1 else worker.kill)()
        assert project.finish(worker).returncode == (0 if started == 1 else -9)
        assert wait_for(lambda: not alive(project.calls("plan")[-1]["pid"]))
    project.start("fleet", "worker")

    assert wait_for(lambda: "5 workers in a row died" in github.notes[1][0].body)
    assert len(project.calls("plan")) == TAKEOVERS + 1
    keep(temporal.histories("acme/shop"), project.control / "histories.jsonl")
