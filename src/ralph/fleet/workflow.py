"""One issue as a Temporal workflow. It only keeps the case and the clock: `delivery.queue` decides every turn.

Running workflows are replayed through this code after an upgrade. Put a change in the order of its commands behind
`workflow.patched`.
"""

import asyncio
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, is_cancelled_exception

with workflow.unsafe.imports_passed_through():
    from ralph.delivery.queue.issue_state import IssueState

NAME = "ralph-issue"
MEMO = "case"
TAKEOVERS = 5  # of one step. Each may cost an attempt.
_LONGEST_TURN = timedelta(days=7)  # a usage limit is waited out; heartbeats tell a dead worker


def work_queue(task_queue: str) -> str:
    """Agents have a task queue of their own, so that no look waits behind them."""
    return f"{task_queue}:work"


@workflow.defn(name=NAME)
class IssueWorkflow:
    @workflow.run
    async def run(self, case: IssueState, heartbeat_timeout: float) -> IssueState:
        self._heartbeat = timedelta(seconds=heartbeat_timeout)
        try:
            while not case.is_over:
                if workflow.info().is_continue_as_new_suggested():
                    workflow.continue_as_new(args=[case, heartbeat_timeout], memo={MEMO: case})
                if case.pause:
                    await workflow.sleep(case.pause)
                case = await (self._work(case) if case.needs_worker else self._turn("look", case))
                if workflow.cancellation_reason() is not None:  # it came as a turn ended
                    raise asyncio.CancelledError
        except (asyncio.CancelledError, ActivityError) as error:
            if is_cancelled_exception(error):
                await self._turn("cancel", case)
            raise
        return case

    async def _work(self, case: IssueState) -> IssueState:
        try:
            return await self._turn("work", case, work_queue(workflow.info().task_queue), TAKEOVERS)
        except ActivityError as error:
            if is_cancelled_exception(error):
                raise
            return await self._turn("give_up", case)

    async def _turn(self, name: str, case: IssueState, task_queue: str | None = None, tries: int = 0) -> IssueState:
        after: IssueState = await workflow.execute_activity(
            name,
            case,
            result_type=IssueState,
            task_queue=task_queue,
            start_to_close_timeout=_LONGEST_TURN,
            heartbeat_timeout=self._heartbeat,
            retry_policy=RetryPolicy(maximum_attempts=tries),
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        if (after.stage, after.detail, after.spent) != (case.stage, case.detail, case.spent):
            workflow.upsert_memo({MEMO: after})  # a query would need a living worker
        return after
