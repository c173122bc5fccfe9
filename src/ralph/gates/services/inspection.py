"""Running the app on a tree, and looking at its pages."""

from pathlib import Path
from typing import Literal

from ralph.gates.services import in_place, pages
from ralph.journal.events import Emit, PagesSeen, PageView
from ralph.workspace.place import Place, Subject


class Inspector:
    """Looks at the pages of each tree, and remembers those that need no second look."""

    def __init__(self, emit: Emit, logs: Path) -> None:
        self._emit = emit
        self._logs = logs
        self._seen: dict[str, tuple[PageView, ...]] = {}

    def preflight(self, place: Place, base: Subject) -> None:
        """Raise, before anything is spent, if a service does not come up or Chromium does not start."""
        if base.defined.config.quality.services:
            self.views(place, base, "baseline")

    def views(self, place: Place, subject: Subject, stage: Literal["baseline", "attempt"]) -> tuple[PageView, ...]:
        """Start the services on a tree, and open their pages."""
        if subject.tree in self._seen:
            return self._seen[subject.tree]
        with in_place.visit(place, subject, self._logs) as site:
            views = pages.look(site.hosted, self._logs) if pages.are_wanted(subject.defined.config) else ()
            site.tidy()
        if views:
            self._emit(PagesSeen(views, subject.tree, stage, task=subject.task))
        if stage == "baseline" or not pages.has_faults(views):  # a fault may be cured without a change to the tree
            self._seen[subject.tree] = views
        return views
