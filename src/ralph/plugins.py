"""What a plug-in may import. Everything else in Ralph is internal and can change in any release."""

from ralph.agents.adapter import Adapter, EventReader, Reader, api_failure, tool_call
from ralph.agents.model import Failure, Request
from ralph.delivery.forges.custom import CiAdapter, ObjectiveAdapter
from ralph.errors import RalphError
from ralph.journal.events import Activity, Usage

__all__ = [
    "Activity",
    "Adapter",
    "CiAdapter",
    "EventReader",
    "Failure",
    "ObjectiveAdapter",
    "RalphError",
    "Reader",
    "Request",
    "Usage",
    "api_failure",
    "tool_call",
]
