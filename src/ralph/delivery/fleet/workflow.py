"""One issue as a Temporal workflow. It only keeps the issue's state and the clock: `delivery.queue` decides every turn.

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
    """Name the task queue that agents have to themselves, so that no look waits behind them."""
    return f"{task_queue}:work"


@workflow.defn(name=NAME)
class IssueWorkflow:
    @workflow.run
    async def run(self, state: IssueState, heartbeat_timeout: float) -> IssueState:
        self._heartbeat = timedelta(seconds=heartbeat_timeout)
        try:
            while not state.is_over:
                if workflow.info().is_continue_as_new_suggested():
                    workflow.continue_as_new(args=[state, heartbeat_timeout], memo={MEMO: state})
                if state.pause:
                    await workflow.sleep(state.pause)
                state = await (self._work(state) if state.needs_worker else self._turn("look", state))
                if workflow.cancellation_reason() is not None:  # it came as a turn ended
                    raise asyncio.CancelledError
        except (asyncio.CancelledError, ActivityError) as error:
            if is_cancelled_exception(error):
                await self._turn("cancel", state)
            raise
        return state

    async def _work(self, state: IssueState) -> IssueState:
        try:
            return await self._turn("work", state, work_queue(workflow.info().task_queue), TAKEOVERS)
        except ActivityError as error:
            if is_cancelled_exception(error):
                raise
            return await self._turn("give_up", state)

    async def _turn(self, name: str, state: IssueState, task_queue: str | None = None, tries: int = 0) -> IssueState:
        after: IssueState = await workflow.execute_activity(
            name,
            state,
            result_type=IssueState,
            task_queue=task_queue,
            start_to_close_timeout=_LONGEST_TURN,
            heartbeat_timeout=self._heartbeat,
            retry_policy=RetryPolicy(maximum_attempts=tries),
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        if (after.stage, after.detail, after.spent) != (state.stage, state.detail, state.spent):
            workflow.upsert_memo({MEMO: after})  # a query would need a living worker
        return after
