"""What the tests of the web app do in a page, and how they see what came of it."""

import contextlib

from playwright.sync_api import expect

from ralph.cli.follow import status
from ralph.journal import feedback
from ralph.journal.store import Journal
from support import shop


def standing(project, id):
    return next(task for task in status.current(project.dir).tasks if task.id == id)


def told(project, number):
    with contextlib.closing(Journal.of(project.dir)) as journal:
        return "\n".join(feedback.for_task(journal, f"US-{number:03}", shop.STORIES[number - 1][0]))


def arrive(page, title):
    expect(page.locator("h1")).to_contain_text(title)
    page.wait_for_selector("body[data-ready]")


def press(page, name):
    page.get_by_role("button", name=name).filter(visible=True).last.click()
