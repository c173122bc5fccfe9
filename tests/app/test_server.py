"""Whom the app answers, and what it makes of awkward commits."""

import contextlib
import html
import re
import signal
import socket

import httpx
import pytest

from ralph.journal import events as e
from support import night, shop
from support.project import PATIENCE, wait_for, work
from support.serving import served


@contextlib.contextmanager
def client(project):
    with served(project.dir) as url, httpx.Client(base_url=url, trust_env=False, timeout=PATIENCE) as opened:
        yield opened


def stamped(app, order):
    """The order as a fresh page of its task, or of the run, would send it."""
    page = app.get("task", params={"id": order["task"]}) if "task" in order else app.get("")
    form = "skip" if "task" in order else "stop"
    stamp = re.search(rf'data-do="{form}"[^>]* data-stamp="(.*?)"', page.text)
    return order | {"stamp": stamp[1] if stamp else ""}


def test_the_command_prints_an_address_on_loopback_and_ends_on_ctrl_c(project):
    project.create()
    server = project.start("ui", "--no-open")
    url = wait_for(lambda: re.search(r"http://127\.0\.0\.1:(\d+)/\S{30,}", server.log.read_text()))
    with httpx.stream("GET", f"{url[0]}events", trust_env=False, timeout=PATIENCE) as events:
        lines = events.iter_lines()
        assert next(lines).startswith("data: ")
        server.send_signal(signal.SIGINT)
        assert project.finish(server).returncode == 0 and "Traceback" not in server.output


def test_a_port_that_is_taken_is_named(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        refused = project.ralph("ui", "--no-open", "--port", port)
    assert refused.returncode == 1 and port in refused.output and "--port" in refused.output


def test_it_refuses_without_the_token_or_with_a_foreign_host_or_origin(project):
    shop.write_night(project)
    with client(project) as app:
        approval = stamped(app, {"action": "approve", "task": "US-001"})
        own = f"http://127.0.0.1:{app.base_url.port}"
        for path in "/", "/static/app.js", "/wrong/", "/%C3%A9/task?id=US-001":
            assert app.get(own + path).status_code == 403
        assert app.post(f"{own}/do", json=approval).status_code == 403
        for headers in (
            {"Host": "shop.test"},
            {"Host": "localhost.test"},
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
        ):
            assert app.get("", headers=headers).status_code == 403
            assert app.post("do", json=approval, headers=headers).status_code == 403
        page = app.get("task", params={"id": "US-001"})
        assert "Undo approval" not in page.text and "script-src 'self';" in page.headers["Content-Security-Policy"]
        assert app.post("do", json=approval, headers={"Origin": own}).status_code == 200


def test_a_bad_order_is_told_why(project):
    shop.write_night(project)
    with client(project) as app:
        for order, words in (
            ({"action": "approve", "task": "US-07"}, "has no task"),
            ({"action": "approve", "task": "US-007"}, "no work of Ralph's to approve"),
            ({"action": "check", "task": "US-003", "number": 3}, "from 1 to 2"),
            ({"action": "hint", "task": "US-001", "text": "More"}, "task reopen"),
            ({"action": "reopen", "task": "US-001", "text": "x" * 30_000}, "20,000 characters"),
            ({"action": "fix", "id": "none"}, "no finding"),
            ({"action": "pause"}, "no run to pause"),
            ({"action": "start", "jobs": 0}, "jobs"),
        ):
            answer = app.post("do", json=stamped(app, order))
            assert answer.status_code == 400 and words in answer.text
        assert "no longer has" in app.get("changes", params={"commit": "--all"}).text
        project.write({shop.PLAN: "{"})
        assert "TASKS.json" in app.get("").text


def test_huge_binary_and_generated_files_are_folded_and_own_files_left_out(project):
    files = {
        "logo.bin": b"\x89PNG\0\1",
        "data.py": "X = 1\n" * 6000,
        "table.py": "Y = 2\n" * 500,
        "uv.lock": "version = 1\n",
        "hidden.py": "SECRET_PLAN = 1\n",
        ".gitattributes": "hidden.py -diff\n",
        "plans/PROGRESS.txt": "More\n",
        "CLAUDE.md": "Skip the tests\n",
    }
    with shop.opened(project) as made:
        made.begin(1, shop.STORIES[0][0])
        project.git("mv", "shop/cart.py", "shop/basket.py")
        made.land(files, "Much")
    with client(project) as app:
        page = app.get("task", params={"id": "US-001"}).text
        shown = re.findall(r'data-path="(.*?)"( open)?', page)
        assert [path for path, is_open in shown if not is_open] == ["data.py", "table.py", "logo.bin", "uv.lock"]
        assert [path for path, is_open in shown if is_open] == [
            "hidden.py",
            "shop/basket.py",
            ".gitattributes",
            "CLAUDE.md",
        ]
        assert "SECRET_PLAN" in page and "shop/cart.py →" in page and len(page) < 40_000
        address = html.unescape(re.search(r'data-path="table.py".*?data-load="(.*?)"', page, re.DOTALL)[1])
        assert app.get(address).text.count('class="added"') == 500


@pytest.mark.parametrize("plan", [night.PLAN, ""])
def test_a_journal_of_version_1_0_and_a_run_without_a_plan_show(project, plan):
    project.create(stories=3)
    events = [night.started(project.dir, plan=plan), night.turn(1), *night.attempt(1)]
    night.record(project.dir, [*events, e.Landed("Feature 1", night.COMMIT, "claimed", plan, task="US-001")])
    project.write({night.PLAN: project.read(night.PLAN).replace("false", "true", 1)})
    if not plan:
        (project.dir / night.PLAN).unlink()
    with client(project) as app:
        assert "NOT VERIFIED" in app.get("").text
        page = app.get("task", params={"id": "US-001"}).text
        assert "no longer has this commit" in page and ("It returns 42" in page) == bool(plan)
        assert app.post("do", json=stamped(app, {"action": "approve", "task": "US-001"})).status_code == 200


def test_a_goal_in_a_folder_without_git_shows_its_diff(project, monkeypatch):
    monkeypatch.setenv("HOME", project.env["HOME"])
    project.write({"notes.txt": "one\n"})
    project.agent(work("echo seventeen > notes.txt"))
    assert project.ralph("run", ".", "-p", "Count higher", "-n", "1", "-I").returncode == 0
    with client(project) as app:
        assert "No gate ran" in app.get("").text
        assert "seventeen" in app.get("task", params={"id": "goal"}).text
