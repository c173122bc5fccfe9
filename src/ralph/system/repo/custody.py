"""A former name, until its last user has moved."""

from ralph.system.repo.call.agent_call import Edits

__all__ = ["Edits"]
