"""A dev server that nobody declared."""

import html
import re
from urllib.parse import urljoin

import httpx
import pytest

from support import tools
from support.project import PATIENCE, work
from support.serving import served

# What Ralph takes for Django's: it runs `manage.py runserver PORT`.
MANAGE = """import http.server, sys
if sys.argv[1] == "runserver":
    http.server.test(http.server.SimpleHTTPRequestHandler, port=int(sys.argv[2]), bind="127.0.0.1")
"""
CALLS = "<!doctype html><h1>Shop</h1><script>fetch('{}').catch(() => null)</script>"
APP = {"manage.py": MANAGE, "index.html": CALLS.format("/items.json"), "items.json": "[]"}


def write(files):
    return work("\n".join(f"cat > {name} <<'EOF'\n{text}\nEOF" for name, text in files.items()))


def concerns(project):
    return [(each["kind"], each["message"]) for each in project.status()["tasks"][0]["concerns"]]


@pytest.fixture
def web(project):
    tools.program("chromium", debian="chromium")
    return lambda files=None: project.create(files=files, check="true")


@pytest.mark.browser
def test_a_new_app_whose_page_calls_the_wrong_address_is_refused(project, web):
    web()
    project.agent(write(APP | {"index.html": CALLS.format("/api/items")}), write(APP))
    assert project.loop().returncode == 0
    assert "makes a request to the app that fails: GET /api/items: 404" in project.calls()[1]["prompt"]
    assert "/ on a phone (390 px): HTTP 200" in project.calls("judge")[0]["prompt"]


@pytest.mark.browser
def test_the_agent_that_repairs_a_page_sees_it_in_verify(project, web):
    web()
    project.env |= {"RALPH_LOOP_AHEAD": "6", "RALPH_QUALITY_QUICK_SECONDS": str(PATIENCE)}
    repair = 'ralph verify > "$CONTROL/before"\n' + write(APP)["sh"] + '\nralph verify > "$CONTROL/after"'
    project.agent(write(APP | {"index.html": CALLS.format("/api/items")}), work(repair))
    assert project.loop().returncode == 0
    before = (project.control / "before").read_text()
    assert before.startswith("REFUSED")
    assert "GET /api/items: 404" in before
    assert (project.control / "after").read_text().startswith("VERIFIED")


@pytest.mark.browser
def test_a_request_that_fails_only_while_the_server_warms_up_refuses_nothing(project, web):
    cold = """class Handler(http.server.SimpleHTTPRequestHandler):
    asked = []
    def do_GET(self):
        self.asked.append(self.path)
        self.send_error(504) if self.asked == ["/", "/items.json"] else super().do_GET()
if sys"""
    web()
    manage = MANAGE.replace("http.server.SimpleHTTPRequestHandler", "Handler").replace("if sys", cold)
    project.agent(write(APP | {"manage.py": manage}))
    assert project.loop().returncode == 0
    assert len(project.calls()) == 1


@pytest.mark.browser
def test_a_change_that_breaks_the_dev_server_is_refused(project, web):
    web(APP)
    project.agent(
        work("echo 'raise SystemExit(3)' > shop.py; sed -i '1i import shop' manage.py"), write({"shop.py": ""})
    )
    assert project.loop().returncode == 0
    assert "The service `web` exited with 3" in project.calls()[1]["prompt"]


@pytest.mark.browser
def test_an_app_whose_other_half_was_never_there_gets_a_concern(project, web):
    web(APP | {"index.html": CALLS.format("/api/items")})
    project.agent(write({"index.html": CALLS.format("/api/items") + CALLS.format("/api/cart")}))
    assert project.loop().returncode == 0
    assert ("note", "The page / of `web` makes a request to the app that fails: GET /api/cart: 404") in concerns(
        project
    )


@pytest.mark.browser
@pytest.mark.parametrize(("status", "attempts"), [(502, 1), (404, 2)])
def test_a_page_whose_api_is_another_package_is_refused_only_for_a_wrong_address(project, web, status, attempts):
    proxy = f"""class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        self.send_error({status}) if "api" in self.path else super().do_GET()
if sys"""
    manage = MANAGE.replace("http.server.SimpleHTTPRequestHandler", "Handler").replace("if sys", proxy)
    web(APP | {"manage.py": manage, "api/go.mod": "module api\n"})
    project.agent(write({"index.html": CALLS.format("/api/items")}), write({"index.html": "<h1>Shop</h1>"}))
    assert project.loop().returncode == 0
    assert len(project.calls()) == attempts
    assert any("[[quality.services]]" in message for _, message in concerns(project)) == (attempts == 1)


@pytest.mark.browser
def test_acceptance_uses_the_command_in_its_prompt_and_the_page_shows_its_screenshot(project, web):
    web(APP | {"plans/SPEC.md": "# Shop\n\nIt has a heading.\n"})
    named = 'grep -o "run .[^ ]* -P -m ralph browse" "$CONTROL/calls.jsonl" | cut -c 6-'
    use = f'$({named}) "$WEB_URL" click h1 > "$CONTROL/seen"; ln -s "$PWD/items.json" "$RALPH_SCREENSHOTS/link.png"'
    project.agent(work("echo more >> index.html"), accept=[work(use, "<ralph-review>PASS</ralph-review>")])
    assert project.ralph("loop").returncode == 0
    assert 'heading "Shop"' in (project.control / "seen").read_text()
    assert "opens / in Chromium" in project.calls()[0]["prompt"]
    assert "fails the work" not in project.calls("accept")[0]["prompt"]
    subjects = project.git("log", "-2", "--format=%s").splitlines()
    assert subjects == ["chore: record the review", "chore: record the acceptance"]
    with served(project.dir) as url, httpx.Client(base_url=url, trust_env=False, timeout=PATIENCE) as app:
        [address] = re.findall(r'<img src="(.*?)" alt="/ click h1', app.get("").text)
        assert app.get(urljoin(url, html.unescape(address))).content.startswith(b"\x89PNG")


def test_a_dev_server_that_never_came_up_stops_nothing(project):
    project.create(files=APP | {"manage.py": "import sys\nsys.exit(sys.argv[1] == 'runserver')\n"}, check="true")
    project.agent(work("echo more >> index.html"))
    assert project.loop().returncode == 0
    assert "Nobody opened the app's page. The service `web` exited with 1" in dict(concerns(project))["unchecked"]


def test_without_a_browser_the_page_is_unchecked_and_the_cure_is_given(project):
    project.create(files=APP, check="true")
    (project.control / "chromium").touch(0o755)
    project.agent(work("echo more >> index.html"))
    assert project.loop().returncode == 0
    assert "playwright install chromium" in dict(concerns(project))["unchecked"]
