"""Workflows that an earlier Ralph started must go on under this one.

Never replace a stored history to make this pass: use `workflow.patched`, and add histories of the new code. The tests
in test_fleet.py leave theirs in `control/histories.jsonl` under pytest's `--basetemp`.
"""

import json
import re
from pathlib import Path

import pytest
from temporalio import workflow

from ralph.delivery.fleet.workflow import NAME
from ralph.delivery.queue.issue_state import IssueState
from support.temporal import readable, replay

pytestmark = pytest.mark.fleet
STORED = [json.loads(line) for line in Path(__file__).with_name("histories.jsonl").read_text().splitlines()]


@workflow.defn(name=NAME, sandboxed=False)
class SleepsFirst:
    @workflow.run
    async def run(self, state: IssueState, heartbeat_timeout: float) -> None:
        await workflow.sleep(1)


def test_the_stored_histories_replay():
    ends = {history["events"][-1]["eventType"].removeprefix("EVENT_TYPE_WORKFLOW_EXECUTION_") for history in STORED}
    assert ends >= {"COMPLETED", "CANCELED", "CONTINUED_AS_NEW"}
    replay(STORED)


def test_a_changed_workflow_does_not_replay():
    with pytest.raises(workflow.NondeterminismError):
        replay(STORED, SleepsFirst)


def test_the_stored_histories_name_no_machine():
    text = readable(STORED)
    assert not re.search(r"/(tmp|home|root|work|Users)/|\.py\b", text)
    assert set(re.findall(r"\d+@(\w+)", text)) == {"worker"}
