"""Reaching Temporal, and asking it about one repository's issues."""

import asyncio
import contextlib
import json
import os
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct
from temporalio import converter
from temporalio.api.common.v1 import Payload
from temporalio.api.enums.v1 import PendingActivityState, TaskQueueType
from temporalio.api.failure.v1 import Failure
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest, DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.envconfig import ClientConfig
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from ralph.delivery.fleet import workflow
from ralph.delivery.forges.remote import Location
from ralph.delivery.queue.issue_state import IssueState
from ralph.errors import RalphError
from ralph.text import conceal, one_line

_PATIENCE = 30
_SETTINGS = "TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS, or the profile in temporal.toml"


class _Json(converter.EncodingPayloadConverter):
    @property
    def encoding(self) -> str:
        return "json/plain"

    def to_payload(self, value: Any) -> Payload:
        return Payload(metadata={"encoding": self.encoding.encode()}, data=msgspec.json.encode(value))

    def from_payload(self, payload: Payload, type_hint: type | None = None) -> Any:
        return msgspec.json.decode(payload.data, type=type_hint or Any)


class _Payloads(converter.CompositePayloadConverter):
    def __init__(self) -> None:
        super().__init__(converter.BinaryNullPayloadConverter(), _Json())


class _Failures(converter.DefaultFailureConverter):
    """Writes a failure without its traceback, which is a log."""

    def to_failure(
        self, exception: BaseException, payload_converter: converter.PayloadConverter, failure: Failure
    ) -> None:
        super().to_failure(exception, payload_converter, failure)
        failure.stack_trace = ""


CONVERTER = converter.DataConverter(payload_converter_class=_Payloads, failure_converter_class=_Failures)


class IssueStatus(Struct, frozen=True):
    state: IssueState
    running: bool
    worker: str = ""  # whose agent is at work on it


class FleetClient:
    """One repository's workflows. A workflow's id is the claim on an issue: Temporal runs no two of one name."""

    def __init__(self, client: Client, location: Location) -> None:
        self.client = client
        self._repository = f"{urlsplit(f'//{location.host}').hostname}/{location.repository}".lower()
        self.task_queue = f"ralph:{self._repository}"

    async def submit(self, state: IssueState, heartbeat_timeout: float) -> bool:
        """Start an issue's workflow. Returns False if it is in the fleet already."""
        try:
            await self.client.start_workflow(
                workflow.NAME,
                args=[state, heartbeat_timeout],
                id=self._id(state.issue),
                task_queue=self.task_queue,
                memo={workflow.MEMO: state},
            )
        except WorkflowAlreadyStartedError:
            return False
        return True

    async def cancel(self, issue: str) -> bool:
        """Cancel an issue's workflow. Returns False if it is not in the fleet."""
        found = await self.status(issue)
        if not (found and found.running):
            return False
        await self.client.get_workflow_handle(self._id(issue)).cancel()
        return True

    async def issues(self) -> list[str]:
        """List all the issues that Temporal remembers."""
        listed = self.client.list_workflows(f"TaskQueue = {json.dumps(self.task_queue)}")
        return sorted({each.id.rpartition("#")[2] async for each in listed}, key=int)

    async def status(self, issue: str) -> IssueStatus | None:
        try:
            found = await self.client.get_workflow_handle(self._id(issue)).describe()
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            return None
        state: IssueState = await found.memo_value(workflow.MEMO, type_hint=IssueState)
        running = found.status == WorkflowExecutionStatus.RUNNING
        workers = [
            each.last_worker_identity
            for each in found.raw_description.pending_activities
            if each.activity_type.name == "work" and each.state == PendingActivityState.PENDING_ACTIVITY_STATE_STARTED
        ]
        if not (running or state.is_over):
            state = state.to("cancelled", "its workflow was ended from outside")
        return IssueStatus(state.to(state.stage) if workers else state, running, "".join(workers))

    async def workers(self) -> list[str]:
        """List the workers that Temporal has heard from in the last minutes."""
        request = DescribeTaskQueueRequest(
            namespace=self.client.namespace,
            task_queue=TaskQueue(name=self.task_queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        return sorted(
            each.identity for each in (await self.client.workflow_service.describe_task_queue(request)).pollers
        )

    def _id(self, issue: str) -> str:
        return f"{self._repository}#{issue}"


@contextlib.asynccontextmanager
async def connect(location: Location) -> AsyncIterator[FleetClient]:
    """Connect with the settings of Temporal's tools. Their variables are then dropped, or agents would inherit them."""
    trouble = "Temporal's settings cannot be used"
    try:
        settings = ClientConfig.load_client_connect_config()
        conceal(settings.get("api_key", ""))
        for name in [name for name in os.environ if name.startswith("TEMPORAL_")]:
            del os.environ[name]
        where = f"Temporal at {settings.setdefault('target_host', 'localhost:7233')}"
        trouble = f"{where} cannot be reached"
        client = await asyncio.wait_for(Client.connect(**settings, data_converter=CONVERTER), _PATIENCE)
    except (RuntimeError, ValueError, OSError) as error:
        raise _failure(trouble, error) from error
    try:
        await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=client.namespace))
        yield FleetClient(client, location)
    except RPCError as error:
        raise _failure(f"{where} answered", error) from error


def _failure(trouble: str, error: Exception) -> RalphError:
    return RalphError(f"{trouble}: {one_line(str(error), 300) or 'no answer.'}", f"Check the server, and {_SETTINGS}.")
