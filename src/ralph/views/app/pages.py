"""The app's pages, and the parts that the browser asks for later. Each is made from its address's query."""

import time
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlencode

from ralph.decisions import tasks
from ralph.errors import RalphError
from ralph.gates import baseline
from ralph.journal import events as e
from ralph.journal import runs
from ralph.journal.history import finding_key, last_reviews
from ralph.run.sources import bookkeeping
from ralph.system.repo.checkout import shadow_dir
from ralph.system.repo.git import Git
from ralph.views.app import diffs
from ralph.views.app.follower import GROUPS, Follower, View
from ralph.views.app.jobs import Jobs
from ralph.views.pages import templates
from ralph.views.terminal.narration import narrate

Query = Mapping[str, str]


class Pages:
    def __init__(self, follower: Follower, jobs: Jobs) -> None:
        self._follower = follower
        self._jobs = jobs
        self._templates = templates.environment(Path(__file__).with_name("templates"))
        self._templates.globals |= {
            "GROUPS": GROUPS,
            "MOST_FILES": diffs.MOST_FILES,
            "events": e,
            "link": _link,
            "last_reviews": last_reviews,
            "failed_start_in": runs.failed_start,
            "dependents_of": tasks.dependents,
            "branch_of": _branch,
            "narrate": narrate,
        }
        self._templates.filters |= {"finding_key": finding_key, "kept_picture": self._kept_picture}

    def version(self) -> str:
        with self._follower.lock:
            return f"{self._follower.version()}-{self._jobs.version()}"

    def page(self, name: str, query: Query) -> tuple[str, int]:
        """Render the overview, a task or the branch, and give the HTTP status with it."""
        with self._follower.lock:
            version, view = self.version(), self._follower.view()
            item = view.entry(query.get("id", ""))
            is_missing = name == "task" and item is None
            html = self._templates.get_template("missing.html" if is_missing else f"{name}.html").render(
                view=view,
                item=item,
                version=version,
                query=query,
                now=time.time(),
                jobs=self._jobs.all(),
                at_work=self._follower.at_work(),
                differ=self._differ(query),
            )
        return html, 404 if is_missing else 200

    def part(self, name: str, query: Query) -> str:
        """Render the files of a kept attempt, or the lines of one file."""
        diff, file = self._file(query)
        if name == "lines" and file is None:
            raise RalphError("Git no longer has this file.")
        template = self._templates.get_template(f"{name}.html")
        return template.render(diff=diff, file=file, whole="whole" in query, commentable=False)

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

    def _kept_picture(self, view: e.PageView) -> Path | None:
        """Find a screenshot, if it is a file among the runs' logs and `ralph clean` has left it."""
        home = self._follower.journal.home.resolve()
        path = (home / view.screenshot).resolve()
        return path if path.is_file() and path.is_relative_to(home / "runs") else None

    def _file(self, query: Query) -> tuple[diffs.Diff | None, diffs.DiffFile | None]:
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
