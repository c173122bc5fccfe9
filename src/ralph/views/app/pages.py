"""The app's pages, and the parts that the browser asks for later. Each is made from its address's query."""

import time
from pathlib import Path
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import Route

from ralph.checkpoints.catalog import repositories
from ralph.decisions import tasks
from ralph.errors import RalphError
from ralph.gates import baseline
from ralph.journal import events as e
from ralph.journal import runs
from ralph.journal.history import finding_key, last_reviews
from ralph.journal.state import events_in
from ralph.run.sources import bookkeeping
from ralph.text import printable
from ralph.views.app import diffs
from ralph.views.app.follower import Follower, View
from ralph.views.pages import templates
from ralph.views.terminal.narration import narrate

_NO_FILE = "There is no such file. `ralph clean` may have removed it."


class Pages:
    def __init__(self, follower: Follower) -> None:
        self._follower = follower
        self._templates = templates.environment(Path(__file__).with_name("templates"))
        self._templates.globals |= {
            "MOST_FILES": diffs.MOST_FILES,
            "rows_of": diffs.rows,
            "events": e,
            "link": _link,
            "last_reviews": last_reviews,
            "failed_start_in": runs.failed_start,
            "dependents_of": tasks.dependents,
            "branch_of": _branch,
            "narrate": narrate,
        }
        self._templates.filters |= {"finding_key": finding_key, "kept_picture": self._kept_picture}

    def routes(self) -> list[Route]:
        return [
            Route("/", self._page),
            Route("/task", self._page),
            Route("/branch", self._page),
            Route("/changes", self._part),
            Route("/lines", self._part),
            Route("/picture", self._picture),
            Route("/screenshot", self._screenshot),
        ]

    def _page(self, request: Request) -> Response:
        """Render the overview, a task or the branch."""
        follower, query = self._follower, request.query_params
        with follower.lock:
            version, view = follower.version(), follower.view()
            item = view.entry(query.get("id", ""))
            name = _template(request)
            if name == "task.html" and item is None:
                name = "missing.html"
            html = self._templates.get_template(name).render(
                view=view,
                item=item,
                version=version,
                query=query,
                now=time.time(),
                jobs=follower.jobs,
                differ=self._differ(),
            )
        return HTMLResponse(html, 404 if name == "missing.html" else 200)

    def _part(self, request: Request) -> Response:
        """Render the files of a kept attempt, or the lines of one file."""
        diff, file = self._file(request)
        name = _template(request)
        if name == "lines.html" and file is None:
            raise RalphError("Git no longer has this file.")
        template = self._templates.get_template(name)
        return HTMLResponse(template.render(diff=diff, file=file, query=request.query_params, commentable=False))

    def _picture(self, request: Request) -> Response:
        """Send one side of a changed picture."""
        diff, file = self._file(request)
        side = 0 if "old" in request.query_params else 1
        if diff and file and file.picture_type and (data := diff.git.load(file.blobs[side])):
            return Response(data, media_type=file.picture_type)
        raise HTTPException(404, _NO_FILE)

    def _screenshot(self, request: Request) -> Response:
        if path := self._kept_picture(request.query_params.get("path", "")):
            return FileResponse(path)
        raise HTTPException(404, _NO_FILE)

    def _kept_picture(self, name: str) -> Path | None:
        """Find a screenshot, if it is a PNG file among the runs' logs and `ralph clean` has left it."""
        home = self._follower.journal.home.resolve()
        path = (home / printable(name)).resolve()
        return path if path.suffix == ".png" and path.is_relative_to(home / "runs") and path.is_file() else None

    def _file(self, request: Request) -> tuple[diffs.Diff | None, diffs.DiffFile | None]:
        query = request.query_params
        diff = self._differ().between(query.get("base", ""), query.get("commit", ""))
        files = diff.files if diff else ()
        return diff, next((file for file in files if str(file.number) == query.get("file")), None)

    def _differ(self) -> diffs.Differ:
        """Look in the project's repository and, for the commits of `ralph run`, in Ralph's history of their folders."""
        journal, plan = self._follower.journal, self._follower.plan_path
        found = repositories(journal).values()
        return diffs.Differ({git: bookkeeping.matcher(git.root, journal.folder, plan, baseline.FILE) for git in found})


def _template(request: Request) -> str:
    return (request.url.path.rpartition("/")[2] or "overview") + ".html"


def _link(page: str, **query: object) -> str:
    """Make an address from the values that are given. Being relative, it keeps the token."""
    given = {name: value for name, value in query.items() if value not in ("", None)}
    return f"{page}?{urlencode(given, errors='replace')}"


def _branch(view: View) -> tuple[str, str, str]:
    """Give the ref of the work's branch, the commit at which the work began, and its tip."""
    git = view.project.journal.git
    name = f"refs/heads/{view.run.start.branch}" if view.run.start and view.run.start.branch else "HEAD"
    tip = git and git.resolve(name)
    if not (git and tip):
        return name, "", ""
    default = git.default_branch()
    fork = git.ask("merge-base", f"refs/heads/{default}", tip)[1] if default else ""
    if fork in ("", tip):  # the work was done on the default branch, or is merged
        first = next((landed.commit for landed in events_in(view.runs, e.Landed) if landed.commit), "")
        fork = first and (git.resolve(f"{first}^") or "")
    return name, fork, tip
