"""Former names, until their last users have moved."""

from ralph.system.repo.call.agent_call import CallResult, Edits

__all__ = ["Edits", "Returned"]
Returned = CallResult
