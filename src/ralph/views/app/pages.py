"""The app's pages, and the parts that the browser asks for later."""

import time
from pathlib import Path
from urllib.parse import urlencode

from ralph.decisions import tasks
from ralph.gates import baseline
from ralph.journal import attention
from ralph.journal import events as e
from ralph.journal.history import finding_key, last_reviews
from ralph.journal.state import RunState
from ralph.run.sources import bookkeeping
from ralph.system.repo.checkout import shadow_dir
from ralph.system.repo.git import Git
from ralph.views.app import diffs
from ralph.views.app.follower import GROUPS, Entry, Follower, View
from ralph.views.app.jobs import Jobs
from ralph.views.pages import templates
from ralph.views.pages.timeline import timeline
from ralph.views.style import Toned
from ralph.views.terminal.narration import narrate

_RECENT_EVENTS, _RECENT_LINES = 60, 14
_LISTED = 100  # tasks in one group, unless all are asked for


class Pages:
    def __init__(self, follower: Follower, jobs: Jobs) -> None:
        self._follower = follower
        self._jobs = jobs
        self._templates = templates.environment(Path(__file__).with_name("templates"))
        self._templates.globals |= {"GROUPS": GROUPS, "MOST_FILES": diffs.MOST_FILES, "link": _link}
        self._templates.filters["finding_key"] = finding_key

    def version(self) -> str:
        return f"{self._follower.version()}-{self._jobs.version()}"

    def overview(self, *, every: bool = False) -> str:
        with self._follower.lock:
            version, view = self.version(), self._follower.view()
            return self._page(
                "overview.html",
                view,
                version,
                every=every,
                reviews=last_reviews(view.runs),
                of_runs=dict.fromkeys(attention.of_runs(view.runs)),
                no_gate_ran=attention.no_gate_ran(view.runs),
                survey=view.run.last(e.Surveyed) or e.Surveyed(),
                timeline=timeline(view.run) if view.run.of(e.AttemptEnded) else None,
                activity=_activity(view.run) if view.run.is_alive else [],
            )

    def task(self, id: str, *, every: bool = False) -> str | None:
        with self._follower.lock:
            version, view = self.version(), self._follower.view()
            place = next((index for index, item in enumerate(view.queue) if item.id == id), None)
            if place is None:
                return None
            item = view.queue[place]
            later = view.queue[place + 1 :]
            unseen = (each for each in later + view.queue[:place] if each.place.group in ("needs", "review"))
            commits = item.history.commits
            return self._page(
                "task.html",
                view,
                version,
                every=every,
                item=item,
                previous=view.queue[place - 1] if place else None,
                following=later[0] if later else None,
                unseen=next(unseen, None),
                criteria=_criteria(item),
                diff=self._diff(commits[-1]) if commits else None,
                dependents=tasks.dependents([each.planned for each in view.queue if each.planned], id),
            )

    def changes(self, commit: str) -> str:
        """Render the files of a commit or of a kept attempt."""
        diff = self._diff(commit)
        return self._templates.get_template("changes.html").render(diff=diff)

    def lines(self, commit: str, number: int, *, whole: bool) -> str | None:
        """Render the lines of one file, which is given by its place among the commit's."""
        diff = self._diff(commit)
        if diff is None or not 0 <= number < len(diff.files):
            return None
        return self._templates.get_template("lines.html").render(diff=diff, number=number, whole=whole)

    def screenshot(self, seq: int, number: int) -> Path | None:
        """Find the picture of one view in the event `seq`. Only a file among the runs' logs is given out."""
        journal = self._follower.journal
        seen = next((each.event for each in journal.read(e.PagesSeen, after=seq - 1) if each.seq == seq), None)
        if seen is None or not 0 <= number < len(seen.views):
            return None
        path = (journal.home / seen.views[number].screenshot).resolve()
        return path if path.is_file() and path.is_relative_to(journal.home.resolve() / "runs") else None

    def missing(self) -> str:
        with self._follower.lock:
            return self._page("missing.html", self._follower.view(), self.version(), every=False)

    def _page(self, name: str, view: View, version: str, *, every: bool, **values: object) -> str:
        shared = {
            "view": view,
            "version": version,
            "jobs": self._jobs.all(),
            "now": time.time(),
            "listed": len(view.queue) if every else _LISTED,
            "item": None,
        }
        return self._templates.get_template(name).render(shared | values)

    def _diff(self, commit: str) -> diffs.Diff | None:
        """The commits of `ralph run` may be in Ralph's own history of the folder."""
        folder = self._follower.folder
        host = Git.find(folder)
        shadow = shadow_dir(folder, host)
        for git in host, Git(folder, shadow, shadow) if shadow.is_dir() else None:
            if git is None:
                continue
            is_own = bookkeeping.matcher(git.root, folder, self._follower.plan_path, baseline.FILE)
            if diff := diffs.of(git, commit, is_own):
                return diff
        return None


def _link(page: str, **query: object) -> str:
    """Every page is one level below the token, so a relative address keeps it."""
    return f"{page}?{urlencode(query, errors='replace')}"


def _criteria(item: Entry) -> list[e.Criterion] | list[str]:
    """The criteria with their evidence or, where there is none, as the plan words them."""
    if item.status.criteria:
        return list(item.status.criteria)
    return list(item.planned.criteria) if item.planned else []


def _activity(run: RunState) -> list[tuple[str, list[Toned]]]:
    """The last lines of the run's terminal, each with its time."""
    lines = []
    for record in run.records[-_RECENT_EVENTS:]:
        for line in filter(None, narrate(record.event, run)):
            spans = [Toned(span) if isinstance(span, str) else span for span in line]
            lines.append((time.strftime("%H:%M", time.localtime(record.at)), spans))
    return lines[-_RECENT_LINES:]
