"""Running the app on a change and on its base, and comparing the pages."""

import contextlib
import time
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ralph.errors import RalphError
from ralph.gates.definitions import survey_of
from ralph.gates.detection import packages
from ralph.gates.place import Place, Subject
from ralph.gates.services import in_place, pages
from ralph.gates.services.pages import Views
from ralph.journal.events import Concern, Emit, Finding, PagesSeen, racer
from ralph.workspace.dependencies import SetupFailed


class Inspection(Struct, frozen=True):
    """The pages of a change, and what it has made worse."""

    views: Views = ()
    findings: list[Finding] = []
    concerns: list[Concern] = []


class Inspector(Struct):
    """Looks at the pages of each tree, and remembers those that need no second look."""

    _emit: Emit
    _logs: Path
    _seen: dict[str, Views] = {}
    _given_up: dict[str, Inspection] = {}  # by the command of a detected dev server

    def preflight(self, place: Place, base: Subject) -> None:
        """Raise, before anything is spent, if a declared service does not come up or Chromium does not start."""
        if not base.defined.has_detected_service:
            self._views(place, base)

    def inspect(self, place: Place, base: Subject, changed: Subject) -> Inspection:
        """Open the pages of a change. Raises `SetupFailed` if it has broken a service."""
        if changed.defined.has_detected_service:
            return self._inspect_detected(place, base, changed)
        after = self._views(place, changed, "attempt")
        return _compared(self._views(place, base) if pages.has_faults(after) else (), after)

    def _inspect_detected(self, place: Place, base: Subject, changed: Subject) -> Inspection:
        """Refuse only what the change has broken, since Ralph's guess at how the app is run may be wrong."""
        [service] = changed.defined.config.quality.services
        if service.command in self._given_up:
            return self._given_up[service.command]
        started = time.monotonic()
        try:
            pages.require_playwright()
            after = self._views(place, changed, "attempt")
        except SetupFailed as error:
            was_slow = time.monotonic() - started >= service.timeout
            if self._detected_views(place, base):
                raise
            unchecked = _unchecked(f"{error.summary} {error.advice} Its log is {error.log}.")
            return self._given_up.setdefault(service.command, unchecked) if was_slow else unchecked
        except RalphError as error:  # there is no browser
            return self._given_up.setdefault(service.command, _unchecked(str(error)))
        before = self._detected_views(place, base) if pages.has_faults(after) else ()
        found = _compared(before, after)
        # A part of the app may run elsewhere, or its first page may have another path.
        is_astray = not before and any(view.status == 404 for view in after)
        notes = [Concern("note", each.message) for each in found.findings]
        if notes and _lacks_a_part(changed, after):
            cure = "Declare each part of the app under `[[quality.services]]` in ralph.toml."
            notes.append(Concern("unchecked", f"The page was opened with only `{service.command}` running. {cure}"))
        elif not (is_astray or pages.has_failed_request(before, pages.TO_THE_APP)):
            return found
        return Inspection(after, concerns=notes + found.concerns)

    def _detected_views(self, place: Place, base: Subject) -> Views:
        """Give the pages of the base, or none if its dev server does not come up."""
        with contextlib.suppress(RalphError):
            self._views(place, base)
        return self._seen.setdefault(base.tree, ())

    def _views(self, place: Place, subject: Subject, stage: Literal["baseline", "attempt"] = "baseline") -> Views:
        """Start the services on a tree, and open their pages."""
        if subject.tree in self._seen or not subject.defined.config.quality.services:
            return self._seen.get(subject.tree, ())
        with in_place.visit(place, subject, self._logs, for_pages=True) as site:
            views = pages.look(site.hosted, self._logs) if pages.are_wanted(subject.defined.config) else ()
            site.tidy()
        if views:
            self._emit(PagesSeen(views, subject.tree, stage, racer.get(), task=subject.task))
        if stage == "baseline" or not pages.has_faults(views):  # a fault may be cured without a change to the tree
            self._seen[subject.tree] = views
        return views


def _lacks_a_part(subject: Subject, views: Views) -> bool:
    """Tell whether the pages found no server for a request, in a project where another package may be that server."""
    project = survey_of(subject.checkout, subject.tree)
    return pages.has_failed_request(views, pages.TO_NO_SERVER) and len(packages.folders(project)) > 1


def _compared(before: Views, after: Views) -> Inspection:
    return Inspection(after, pages.findings(before, after), list(pages.concerns(before, after)))


def _unchecked(why: str) -> Inspection:
    return Inspection(concerns=[Concern("unchecked", f"Nobody opened the app's page. {why}")])
