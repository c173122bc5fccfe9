"""One turn's spending."""

import secrets

from ralph.delivery.queue import handover
from ralph.delivery.queue.context import QueueContext
from ralph.delivery.queue.issue_state import IssueState
from ralph.journal.events import CallEnded, Event, Usage


class Meter:
    """A listener that enters every call to an agent in the ledger, which is asked before the next."""

    def __init__(self, context: QueueContext, state: IssueState) -> None:
        self._context = context
        self._issue = state.issue
        self._turn = secrets.token_hex(4)
        self._counted = state.spent

    def __call__(self, event: Event) -> None:
        if isinstance(event, CallEnded):
            self._counted += event.usage
            self._context.ledger.add(self._issue, self._turn, event.usage)
            self.share()

    @property
    def total(self) -> Usage:
        """What the issue has cost. Its state misses turns that were killed, and an unshared ledger other machines."""
        return max(self._counted, self._context.ledger.of_issue(self._issue), key=lambda usage: usage.tokens)

    def check(self) -> None:
        self._context.ledger.check(self._issue)

    def share(self) -> None:
        context = self._context
        if context.shared and context.ledger.capped:
            context.tolerate(self._issue, lambda: handover.share(context.repo, context.ledger))
