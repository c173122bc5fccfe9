"""A machine's part in the fleet: the queue's turns as heartbeating activities."""

import asyncio
import contextlib
import signal
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from datetime import timedelta
from functools import partial

from temporalio import activity
from temporalio.client import Client
from temporalio.worker import Worker

from ralph.delivery.fleet.workflow import TAKEOVERS, IssueWorkflow, work_queue
from ralph.delivery.queue.context import QueueContext
from ralph.delivery.queue.issue_state import IssueState
from ralph.delivery.queue.looking import cancel, look
from ralph.delivery.queue.working import work
from ralph.system import interrupt

_LOOKS_AT_ONCE = 8
_HEARTBEATS_PER_TIMEOUT = 4
_LONGEST_BEAT = 10  # seconds; a cancellation arrives with the answer to one


async def serve(client: Client, task_queue: str, context: QueueContext) -> None:
    """Take turns until Ctrl-C or SIGTERM, which hand the running steps to other workers."""
    jobs = context.settings.jobs
    stop = asyncio.Event()
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    with ThreadPoolExecutor(jobs + _LOOKS_AT_ONCE) as threads:
        turn = partial(_activity, context, threads)
        worker = partial(Worker, client, max_heartbeat_throttle_interval=timedelta(seconds=1))
        looks = [turn("look", look), turn("cancel", cancel), turn("give_up", _give_up)]
        async with (
            worker(
                task_queue=task_queue,
                workflows=[IssueWorkflow],
                activities=looks,
                max_concurrent_activities=_LOOKS_AT_ONCE,
            ),
            worker(task_queue=work_queue(task_queue), activities=[turn("work", work)], max_concurrent_activities=jobs),
        ):
            await stop.wait()


def _give_up(context: QueueContext, state: IssueState) -> IssueState:
    return context.tell(
        context.fail(state, "workers were lost", f"{TAKEOVERS} workers in a row died during this step.")
    )


def _activity(
    context: QueueContext, threads: Executor, name: str, turn: Callable[[QueueContext, IssueState], IssueState]
) -> Callable[[IssueState], Awaitable[IssueState]]:
    def interruptible(state: IssueState) -> IssueState:
        with contextlib.suppress(interrupt.Interrupted):  # asyncio would take it for Ctrl-C
            return turn(context, state)
        return state

    @activity.defn(name=name)
    async def run(state: IssueState) -> IssueState:
        beat = (activity.info().heartbeat_timeout or timedelta(minutes=1)) / _HEARTBEATS_PER_TIMEOUT
        with interrupt.scope() as cancelled:
            running = asyncio.wrap_future(interrupt.submit(threads, partial(interruptible, state)))
        while not running.done():
            activity.heartbeat()
            try:
                await asyncio.wait([running], timeout=min(beat.total_seconds(), _LONGEST_BEAT))
            except asyncio.CancelledError:
                cancelled.set()
        return running.result()  # a turn that was cut off is simply due again

    return run
