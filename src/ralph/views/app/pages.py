"""The app's pages, and the parts that the browser asks for later. Each is made from its address's query."""

import time
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlencode

from ralph.decisions import tasks
from ralph.gates import baseline
from ralph.journal import analytics, attention, runs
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

Query = Mapping[str, str]
_RECENT_EVENTS, _RECENT_LINES = 60, 14
_LISTED = 100  # tasks in one group, unless all are asked for


class Pages:
    def __init__(self, follower: Follower, jobs: Jobs) -> None:
        self._follower = follower
        self._jobs = jobs
        self._templates = templates.environment(Path(__file__).with_name("templates"))
        self._templates.globals |= {"GROUPS": GROUPS, "MOST_FILES": diffs.MOST_FILES, "link": _link}
        self._templates.filters |= {"finding_key": finding_key, "kept_picture": self._kept_picture}

    def version(self) -> str:
        with self._follower.lock:
            return f"{self._follower.version()}-{self._jobs.version()}"

    def overview(self, query: Query) -> str:
        with self._follower.lock:
            version, view = self.version(), self._follower.view()
            busy = (run for run in reversed([*view.runs, view.run]) if run.of(e.AttemptEnded))
            shown = view.history.runs.get(query.get("run", "?")) or next(busy, None)
            at_work = self._follower.at_work()
            tried = [each for run in view.runs for each in run.of(e.PagesSeen) if each.event.stage == "acceptance"]
            return self._page(
                "overview.html",
                view,
                version,
                query,
                reviews=last_reviews(view.runs),
                tried=tried[-1] if tried else None,
                of_runs=dict.fromkeys(attention.of_runs(view.runs)),
                unchecked=attention.unchecked(view.runs),
                no_gate_ran=attention.no_gate_ran(view.runs),
                failed=runs.failed_start(self._follower.journal),
                usage=sum((run.usage for run in view.runs), e.Usage()),
                rungs=analytics.rungs(view.runs),
                survey=view.run.last(e.Surveyed) or e.Surveyed(),
                timeline=timeline(shown) if shown else None,
                workers=at_work.workers.values() if at_work else (),
                activity=_activity(at_work) if at_work else (),
            )

    def task(self, query: Query) -> str | None:
        with self._follower.lock:
            version, view = self.version(), self._follower.view()
            item = view.entry(query.get("id", ""))
            if item is None:
                return None
            place = view.queue.index(item)
            later = view.queue[place + 1 :]
            unseen = (each for each in later + view.queue[:place] if each.place.group in ("needs", "review"))
            chosen = [commit for commit in item.history.commits if commit == query.get("round")]
            remarks = (remark for run in view.runs for review in run.events(e.Reviewed) for remark in review.findings)
            return self._page(
                "task.html",
                view,
                version,
                query,
                item=item,
                previous=view.queue[place - 1] if place else None,
                following=later[0] if later else None,
                unseen=next(unseen, None),
                criteria=item.status.criteria or (item.planned.criteria if item.planned else ()),
                finding=next((remark for remark in remarks if _is_fix_of(item, remark)), None),
                diff=self._differ(query).of_commits(chosen or item.history.commits),
                dependents=tasks.dependents([each.planned for each in view.queue if each.planned], item.id),
            )

    def branch(self, query: Query) -> str:
        """Render all that the branch changes or, with `since`, what it has changed since the user last reviewed it."""
        with self._follower.lock:
            version, view = self.version(), self._follower.view()
            name, fork, tip = _branch(view)
            read = (commit for (marked, commit), is_read in view.history.marks.items() if is_read and marked == name)
            reviewed = [None, *read][-1]
            base = reviewed if reviewed and "since" in query else fork
            diff = self._differ(query).between(base, tip) if base else None
            return self._page("branch.html", view, version, query, name=name, reviewed=reviewed, diff=diff)

    def changes(self, query: Query) -> str:
        """Render the files of a kept attempt."""
        diff = self._differ(query).between("", query.get("commit", ""))
        return self._templates.get_template("changes.html").render(diff=diff, commentable=False)

    def lines(self, query: Query) -> str | None:
        diff, file = self._file(query)
        if file is None:
            return None
        return self._templates.get_template("lines.html").render(diff=diff, file=file, whole="whole" in query)

    def picture(self, query: Query) -> tuple[bytes | None, str]:
        """Give one side of a changed picture, with its media type."""
        diff, file = self._file(query)
        return (diff.picture(file, old="old" in query), file.picture_type) if diff and file else (None, "")

    def screenshot(self, query: Query) -> Path | None:
        """Find the picture of one view in an event."""
        for record in self._follower.journal.read(e.PagesSeen):
            for number, view in enumerate(record.event.views):
                if (str(record.seq), str(number)) == (query.get("event"), query.get("view")):
                    return self._kept_picture(view)
        return None

    def missing(self) -> str:
        with self._follower.lock:
            return self._page("missing.html", self._follower.view(), self.version(), {})

    def _page(self, template: str, view: View, version: str, query: Query, **values: object) -> str:
        listed = len(view.queue) if "all" in query else _LISTED
        shared = {"view": view, "version": version, "query": query, "jobs": self._jobs.all(), "listed": listed}
        return self._templates.get_template(template).render({"item": None, "now": time.time()} | shared | values)

    def _kept_picture(self, view: e.PageView) -> Path | None:
        """Find a screenshot, if it is a file among the runs' logs and `ralph clean` has left it."""
        home = self._follower.journal.home.resolve()
        path = (home / view.screenshot).resolve()
        return path if path.is_file() and path.is_relative_to(home / "runs") else None

    def _file(self, query: Query) -> tuple[diffs.Diff | None, diffs.ChangedFile | None]:
        diff = self._differ(query).between(query.get("base", ""), query.get("commit", ""))
        files = diff.files if diff else ()
        return diff, next((file for file in files if str(file.number) == query.get("file")), None)

    def _differ(self, query: Query) -> diffs.Differ:
        """Look in the project's repository and, for the commits of `ralph run`, in Ralph's history of the folder."""
        folder, plan = self._follower.folder, self._follower.plan_path
        host = Git.find(folder)
        shadow = shadow_dir(folder, host)
        repositories = filter(None, (host, Git(folder, shadow, shadow) if shadow.is_dir() else None))
        tests = {git: bookkeeping.matcher(git.root, folder, plan, baseline.FILE) for git in repositories}
        return diffs.Differ(tests, ignores_space=bool(query.get("w")))


def _link(page: str, **query: object) -> str:
    """Make an address from the values that are given. Being relative, it keeps the token."""
    given = {name: value for name, value in query.items() if value not in ("", None)}
    return f"{page}?{urlencode(given, errors='replace')}"


def _is_fix_of(item: Entry, remark: e.Remark) -> bool:
    title = item.history.title
    return not item.planned and title.startswith(remark.check) and title.endswith(remark.message)


def _branch(view: View) -> tuple[str, str, str]:
    """Give the ref of the work's branch, the commit at which the work began, and its tip."""
    git = Git.find(view.project.folder)
    name = f"refs/heads/{view.run.start.branch}" if view.run.start and view.run.start.branch else "HEAD"
    tip = git and git.resolve(name)
    if not (git and tip):
        return name, "", ""
    default = git.default_branch()
    fork = git.ask("merge-base", f"refs/heads/{default}", tip)[1] if default else ""
    if fork in ("", tip):  # the work was done on the default branch, or is merged
        first = next((landed.commit for run in view.runs for landed in run.landed if landed.commit), "")
        fork = git.resolve(f"{first}^") or "" if first else ""
    return name, fork, tip


def _activity(run: RunState) -> list[tuple[str, list[Toned]]]:
    """Give the last lines of the run's terminal, each with its time."""
    lines = []
    for record in run.records[-_RECENT_EVENTS:]:
        for line in filter(None, narrate(record.event, run)):
            spans = [Toned(span) if isinstance(span, str) else span for span in line]
            lines.append((time.strftime("%H:%M", time.localtime(record.at)), spans))
    return lines[-_RECENT_LINES:]
