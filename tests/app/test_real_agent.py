"""The live page with the real Claude CLI behind it, on a scripted model."""

import json
import re

import pytest
from playwright.sync_api import expect

from support.project import DONE, PATIENCE, wait_for
from support.real_agents import real_agent
from support.reviewing import arrive, press

pytestmark = [pytest.mark.browser, pytest.mark.real_agent]
SCRIPT = [
    {"shell": 'until test -e "$HOME/go"; do sleep 0.2; done; echo "ANSWER = 41" > answer.py'},
    {"text": "There is more to do."},
    {"shell": "sleep 900; echo never"},
    {"shell": "echo 'ANSWER = 42' > answer.py"},
    {"text": DONE},
    {"shell": "echo 'MEANING = 42' > answer.py"},
    {"text": DONE},
]


def test_a_run_is_followed_paused_killed_resumed_and_sent_a_comment(browser):
    with real_agent("claude", SCRIPT) as real, browser.new_page() as page:
        project = real.project
        project.create(check="true")
        project.env["RALPH_JUDGE_WHEN"] = "never"
        app = project.start("ui", "--no-open")
        run = project.start("loop", "--skip-review", "--max-cost", "5")
        page.set_default_timeout(PATIENCE * 1000)
        page.goto(wait_for(lambda: re.search(r"http://\S+/\S{30,}", app.log.read_text()))[0])

        expect(page.locator(".worker")).to_contain_text("until test -e")
        press(page, "Pause")
        expect(page.locator("#verdict")).to_contain_text("1 still working")
        (project.dir.parent / "home/go").touch()
        expect(page.locator("#bar .badge")).to_have_text("paused")
        press(page, "Resume")
        expect(page.locator(".worker")).to_contain_text("echo never")

        run.kill()
        run.wait()
        press(page, "Resume the run")
        press(page, "Resume")
        expect(page.locator("#bar .badge")).to_have_text("complete")

        page.keyboard.press("j")
        arrive(page, "Feature 1")
        page.locator(".file[data-path='answer.py'] .added th").last.click()
        page.keyboard.type("Call it MEANING")
        press(page, "Send back")
        press(page, "Send back")
        arrive(page, "0 tasks done")
        press(page, "Start a run")
        page.check("[name=same]")
        press(page, "Start")
        arrive(page, "1 task done")
        expect(page.locator("#bar .badge")).to_have_text("complete")
        assert "answer.py:1 (`ANSWER = 42`): Call it MEANING" in json.dumps(real.model.requests, default=str)
