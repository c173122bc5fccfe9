"""The stage of verification that runs the app and compares its pages with those of the base."""

from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from ralph.gates.services import in_place, pages
from ralph.journal.events import Emit, PagesSeen, PageView
from ralph.verify.compare.comparison import capped
from ralph.verify.compare.trial import Setting
from ralph.verify.model import Verdict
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
            self._views(place, base, "baseline")

    def add_to(self, verdict: Verdict, setting: Setting) -> Verdict:
        """Add the pages of a change to its verdict, with what has become worse."""
        config, place = setting.old.config, setting.gate_runner.place
        # Gates that ran have already shown that the services come up.
        if not pages.are_wanted(config) and (setting.old.gates or not config.quality.services):
            return verdict
        after = self._views(place, setting.subject(), "attempt")
        before: tuple[PageView, ...] = ()
        if pages.has_faults(after):
            base = Subject(setting.diff.checkout, setting.diff.base, setting.old, task=setting.task)
            before = self._views(place, base, "baseline")
        return replace(
            verdict,
            findings=(*verdict.findings, *capped(pages.findings(before, after))),
            concerns=(*verdict.concerns, *pages.concerns(before, after)),
            pages=after,
        )

    def _views(self, place: Place, subject: Subject, stage: Literal["baseline", "attempt"]) -> tuple[PageView, ...]:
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
