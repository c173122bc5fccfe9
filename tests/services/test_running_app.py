"""Services and pages in a run."""

import contextlib
import json
import os
import sys
from pathlib import Path

import pytest

from ralph.gates.services import pages
from ralph.journal.events import PagesSeen, PageView
from ralph.journal.store import Journal
from support import tools
from support.project import QUICK_PYTEST, alive, feature, story, wait_for, work

SERVE = f"{sys.executable} -m http.server $PORT -b 127.0.0.1"
FETCH = f'{sys.executable} -c "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())"'
PAGE = '<!doctype html><meta name="viewport" content="width=device-width"><h1>Shop</h1>'
OLD_ERROR = "<script>console.error('an old complaint')</script>"


def service(command=SERVE, more=""):
    return {"ralph.toml": f'[[quality.services]]\nname = "web"\ncommand = {json.dumps(command)}\n{more}'}


def test_each_worker_and_each_run_of_the_gates_has_a_service_of_its_own(project):
    pids = project.control / "pids"
    serves_this_tree = f'for file in *.py; do {FETCH} "$WEB_URL/$file" | grep -q def || exit 1; done'
    stories = [story(1, dependsOn=[]), story(2, dependsOn=[])]
    project.create(stories, service(f"echo $$ >> {pids}; exec {SERVE}"), check=f"{serves_this_tree}; {QUICK_PYTEST}")
    steps = {
        task: [work(f"{feature(name)}{FETCH} $WEB_URL/{name}.py > {project.control}/{name}")]
        for task, name in [("US-001", "one"), ("US-002", "two")]
    }
    project.agent(by_task=steps)
    assert project.loop("--jobs", "2").returncode == 0
    assert all(f"def {name}" in (project.control / name).read_text() for name in ("one", "two"))
    assert all("web: http://127.0.0.1:" in call["prompt"] for call in project.calls())
    assert not any(alive(int(pid)) for pid in pids.read_text().split())


def test_a_service_that_does_not_come_up_stops_the_run_before_any_call(project):
    project.create(files=service("echo no database here; exit 3"))
    run = project.loop()
    assert run.returncode == 1 and "exited with 3" in run.output and "no database here" in run.output
    assert project.calls(None) == []


def test_an_attempt_that_breaks_the_service_is_shown_its_log(project):
    project.create(files=service(f"cat fault.txt && exit 1; {SERVE}"))
    project.agent(work("printf 'cannot %s shop' import > fault.txt"), work("mv fault.txt cured.txt"))
    assert project.loop().returncode == 0
    assert project.calls()[1]["prompt"].count("cannot import shop") == 2  # in the finding, and of the worker's own


def test_services_end_when_ralph_is_killed(project):
    pid = project.control / "pid"
    project.create(files=service(f"echo $$ > {pid}; exec {SERVE}"), check=f"touch {pid}.ready; sleep 900")
    run = project.start("loop")
    assert wait_for(pid.with_suffix(".ready").exists)
    run.kill()
    assert wait_for(lambda: not alive(int(pid.read_text())))


@pytest.mark.browser
def test_a_page_that_is_too_wide_for_a_phone_is_repaired(project):
    tools.program("chromium", debian="chromium")
    project.create(
        [story(1, acceptanceCriteria=["The cart fits a phone"])],
        service(more='pages = ["/"]') | {"index.html": PAGE + OLD_ERROR},
    )
    wide = '<div class="cart" style="width: 900px">Cart</div>'
    project.agent(
        work(f"echo '{wide}<script>total()</script>' >> index.html"),
        work("sed -i 's|<script>total()</script>||' index.html"),
        work("sed -i 's/width: 900px/max-width: 900px/' index.html"),
        judge=[
            {
                "sh": f"cp .ralph-pages/*phone.png {project.control}/seen.png",
                "say": "Too wide.\n<ralph-review>NEEDS_WORK</ralph-review>",
            },
            {"say": "<ralph-review>PASS</ralph-review>"},
        ],
    )
    assert project.loop().returncode == 0
    second = project.calls()[1]["prompt"]
    assert (
        "new console error: Uncaught ReferenceError: total is not defined" in second and "old complaint" not in second
    )
    refusing, passing = (call["prompt"] for call in project.calls("judge"))
    assert "on a phone (390 px): HTTP 200, too wide by 518 px at `div.cart`" in refusing
    assert "on a desktop (1280 px): HTTP 200, fits" in refusing and "too wide" not in passing
    assert (project.control / "seen.png").read_bytes().startswith(b"\x89PNG")
    with contextlib.closing(Journal.of(project.dir)) as journal:
        last = journal.latest(PagesSeen).event
    assert [(view.overflow, Path(view.screenshot).is_file()) for view in last.views] == [(0, True), (0, True)]


def test_tasks_hears_of_the_pages(project):
    project.write(service(more='pages = ["/"]') | {"spec.md": "# Shop\n\nA cart.\n"})
    project.agent(plan=[{"say": "```json\n" + json.dumps({"userStories": [story(1, dependsOn=[])]}) + "\n```"}])
    assert project.ralph("tasks", "spec.md").returncode == 0
    assert "at desktop and phone width: /." in project.calls("plan")[0]["prompt"]


def test_only_what_is_new_on_a_page_counts():
    def view(**seen):
        return PageView("web", "/", "desktop", 1280, **seen)

    before = [view(errors=("boom at app.js:10",), failed_requests=("GET /a: 404",), overflow=5)]
    to_the_app = "GET /b: 500", "GET http://localhost:3000/api: net::ERR_CONNECTION_REFUSED"
    others = "GET /me: 401", "GET https://fonts.example.test/a.css: 503"
    failed = "GET /a?t=1: 404", *to_the_app, *others
    after = [view(errors=("boom at app.js:12", "bang"), failed_requests=failed, overflow=5)]
    assert [each.message.partition(": ")[2] for each in pages.findings(before, after)] == ["bang", *to_the_app]
    assert [each.message.partition(": ")[2] for each in pages.concerns(before, after)] == [others[0]]


def test_a_screenshot_whose_description_is_no_file_is_passed_over(tmp_path):
    (tmp_path / "page.png").touch()
    os.mkfifo(tmp_path / "page.json")
    assert pages.collect(tmp_path.resolve(), tmp_path / "logs") == ()
