import contextlib

import pytest
from playwright.sync_api import expect

from support.browser import chromium
from support.project import PATIENCE
from support.serving import served

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser, project, monkeypatch):
    """Opens the app, and checks that it asks no other address and that no script fails."""
    for name, value in project.env.items():  # for the commands that the app starts
        monkeypatch.setenv(name, value)
    asked, faults, stack = [], [], contextlib.ExitStack()

    def visit(task="", width=1280, folder=None):
        url = stack.enter_context(served(folder or project.dir))
        context = stack.enter_context(browser.new_context(viewport={"width": width, "height": 800}))
        page = context.new_page()
        page.set_default_timeout(PATIENCE * 1000)
        page.on("request", lambda request: asked.append(request.url.startswith(url)))
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text) if "Policy" in message.text else None)
        page.goto(f"{url}task?id={task}" if task else url)
        page.wait_for_selector("body[data-ready]")
        return page

    with stack:
        yield visit
    assert all(asked)
    assert faults == []
