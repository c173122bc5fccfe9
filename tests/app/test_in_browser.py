"""Each action of the web app, as a user takes it."""

import contextlib
import re

import pytest
from playwright.sync_api import expect

from ralph.journal import events as e
from ralph.journal.store import Journal
from support import night, shop
from support.browser import LOWEST_CONTRAST, MARKUP, overflow, unfold
from support.project import feature, work
from support.reviewing import arrive, press, standing, told

pytestmark = pytest.mark.browser


def test_a_night_is_reviewed_with_the_keys(visit, project):
    shop.write_night(project)
    page = visit()
    arrive(page, "7 tasks done, 4 need you")
    assert page.locator("#needs .name code").all_inner_texts() == ["US-007", "US-003", "US-004", "US-006"]
    assert "$5.30" in page.inner_text("#cost") and "US-010 · not started" in page.inner_text("#queue")

    page.keyboard.press("j")
    arrive(page, "Take card payments")
    page.keyboard.press("s")
    page.keyboard.type("Use the bank's test API")
    page.keyboard.press("Control+Enter")
    arrive(page, "Apply a coupon")
    assert standing(project, "US-007").state == "open" and told(project, 7) == "Use the bank's test API"

    assert page.locator("#changes .file .name").all_inner_texts() == [
        *("shop/cart.py", "shop/coupons.py", "tests/test_coupons.py")
    ]
    assert "I could not open the page" in page.inner_text("#account")
    page.keyboard.press("2")
    expect(page.locator("#concerns")).to_have_count(0)
    assert [each.state for each in standing(project, "US-003").criteria] == ["proven", "checked"]
    page.keyboard.press("2")
    expect(page.locator("#concerns")).to_contain_text("fits a phone")

    page.keyboard.press("a")
    arrive(page, "Round tax")
    assert standing(project, "US-003").approved and "US-003 is approved" in page.inner_text("#toast")
    page.click("#queue a:has-text('US-003')")
    arrive(page, "Apply a coupon")
    press(page, "Undo approval")
    expect(page.get_by_role("button", name="Approve")).to_be_visible()
    assert not standing(project, "US-003").approved


def test_comments_on_lines_outlast_a_reload_and_go_back_with_the_task(visit, project):
    shop.write_night(project)
    page = visit("US-003")
    arrive(page, "Apply a coupon")
    page.click(".removed th")
    page.keyboard.type("Why did this go?")
    expect(page.locator("#comment-count")).to_have_text("1")
    page.reload()
    arrive(page, "Apply a coupon")
    page.evaluate("scrollTo(0, 0)")
    for key in "c", "Enter":
        page.keyboard.press(key)
    page.keyboard.type("Import it lazily")
    page.keyboard.press("Escape")
    page.keyboard.press("a")
    expect(page.locator("#toast")).to_contain_text("comments that are not sent")

    press(page, "Send back")
    page.fill("#reopen textarea", "Two things")
    press(page, "Send back")
    arrive(page, "Round tax")
    assert told(project, 3).splitlines()[1:] == [
        "Two things",
        "shop/cart.py:22, which the change removed (`return sum(line.price * line.quantity for line in self.lines)`):"
        " Why did this go?",
        "shop/cart.py:6 (`from shop.coupons import Coupon`): Import it lazily",
    ]
    assert "US-003" not in project.passed()


def test_a_refused_attempt_shows_its_claim_its_reason_and_its_own_diff(visit, project):
    shop.write_night(project)
    page = visit("US-003")
    page.click("#attempts summary")
    for text in "All tests pass.", "test_total passed before", "18.00 != 17.99", "ROUND_HALF_UP":
        expect(page.locator("#attempts")).to_contain_text(text)
    assert "ROUND_HALF_UP" not in page.inner_text("#changes") and "quantity: int" not in page.inner_text("#changes")
    page.click("#changes [data-unfold=all]")
    expect(page.locator("#changes")).to_contain_text("quantity: int")


def test_screenshots_show_with_their_faults(visit, project):
    picture = project.dir / ".git/ralph/runs/night/cart.png"
    views = [
        e.PageView("web", "/cart", "phone", 375, str(picture), 200, overflow=40, culprit="input.coupon"),
        e.PageView("web", "/", "desktop", 1280, str(project.dir / "calc.py"), 200),
    ]
    shop.write_night(project, screenshots=views)
    page = visit("US-003")
    page.screenshot(path=picture)
    page.reload()
    assert "40 px too wide: input.coupon" in page.inner_text("#screenshots")
    assert (
        page.locator("#screenshots img").first.evaluate("image => image.decode().then(() => image.naturalWidth)")
        == 1280
    )
    assert page.locator("#screenshots img").count() == 1
    for other in project.dir / "outside.png", picture.with_name("call.jsonl"):
        other.write_bytes(picture.read_bytes())
        assert page.evaluate("path => fetch(`screenshot?path=${path}`).then(got => got.status)", str(other)) == 404
    picture.unlink()
    page.reload()
    assert page.locator("#screenshots img").count() == 0
    assert "The picture is gone" in page.inner_text("#screenshots")


def test_a_task_is_dropped_a_finding_becomes_a_task_and_one_is_skipped(visit, project):
    shop.write_night(project)
    page = visit("US-001")
    press(page, "Drop")
    assert "US-002" in page.inner_text("#drop")
    press(page, "Drop")
    expect(page.locator("#jobs")).to_contain_text("These depend on it: US-002 (done)")
    expect(page.locator("#verdict .badge")).to_have_text("dropped")
    assert "shop/stock.py" not in project.committed()
    press(page, "Dismiss")
    expect(page.locator("#jobs")).to_be_empty()

    page.keyboard.press("o")
    press(page, "Have it fixed")
    page.click("#findings a:has-text('Task US-011')")
    arrive(page, "Fix: The export builds")
    assert "as they are read" in project.read(shop.PLAN)
    press(page, "Skip")
    press(page, "Skip")
    arrive(page, "Take card payments")
    assert standing(project, "US-011").decision == "skip"


def test_a_living_run_is_followed_and_steered(visit, project):
    shop.write_night(project, ended=False)
    with night.alive(project.dir), contextlib.closing(Journal.of(project.dir)) as journal:
        page = visit()
        expect(page.locator("#now")).to_contain_text("Show delivery dates")
        press(page, "Hint")
        page.keyboard.type("Mind the")
        night.record(project.dir, [e.GateRan("types", "passed", 1, "no faults", task="US-010")])
        expect(page.locator("#log")).to_contain_text("no faults")
        page.keyboard.type(" holidays")
        press(page, "Send hint")
        press(page, "Pause")
        expect(page.locator("#bar .badge")).to_have_text("pausing")
        press(page, "Resume")
        expect(page.locator("#bar .badge")).to_have_text("running")
        press(page, "Stop")
        press(page, "Stop the run")
        expect(page.locator("#bar .badge")).to_have_text("stopping")
        orders = [(each.event.command, each.event.text) for each in journal.read(e.Steered, run="night")]
        assert orders == [("hint", "Mind the holidays"), ("pause", ""), ("resume", ""), ("stop", "")]

        page.click("#queue a:has-text('US-009')")
        arrive(page, "Refund an order")
        page.keyboard.press("h")
        page.keyboard.type("Refund in full")
        press(page, "Send hint")
        expect(page.locator("#account")).to_contain_text("Refund in full")
        assert told(project, 9) == "Refund in full"
    expect(page.locator("#bar .badge")).to_have_text("killed")


def test_the_next_run_is_started_and_a_failed_start_says_why(visit, project):
    project.create(check="true")
    project.write({"calc.py": "# An edit of the user's\n"})
    project.agent(work(feature("one")))
    page = visit()
    arrive(page, "No run yet")
    press(page, "Start a run")
    press(page, "Start")
    expect(page.locator("#jobs")).to_contain_text("uncommitted changes in calc.py")

    project.git("checkout", "calc.py")
    press(page, "Start a run")
    page.fill("[name=iterations]", "3")
    press(page, "Start")
    expect(page.locator("#bar .badge")).to_have_text("complete")
    expect(page.locator("h1")).to_contain_text("1 task done")
    with contextlib.closing(Journal.of(project.dir)) as journal:
        assert journal.latest(e.RunStarted).event.limit == 3


def test_every_screen_is_legible_in_light_and_dark_and_fits_a_phone(visit, project):
    shop.write_night(project)
    page = visit(width=360)
    home = page.url
    for address in "", "task?id=US-003", "task?id=US-007", "task?id=gone", "branch":
        page.goto(home + address)
        unfold(page)
        expect(page.locator("[data-load]")).to_have_count(0)
        for scheme in "light", "dark":
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate(LOWEST_CONTRAST) >= 4.5, (address, scheme)
        assert overflow(page) == 0


def test_text_from_agents_and_diffs_stays_text(visit, project):
    text = f"{MARKUP} `{MARKUP}` {'w' * 300}"
    name = '<img src=x onerror=alert(1)>".py'
    with shop.opened(project, [(text, [text], [])]) as made:
        made.begin(1, text)
        made.refuse({name: text}, text, e.Finding(text, text, detail=text))
        files = {name: f"{text}\nadmin = '\u202e'\n", "page.html": MARKUP}
        made.land(files, text, e.Judged(True, text, task="US-001"), concerns=(e.Concern("note", text),))
        remark = e.Remark(text, text, text, text, place=text)
        made.emit(e.Reviewed(text, text, "needs_work", True, findings=(remark,)), e.RunStopped("error", text, text))
    page = visit(width=360)
    for parts in ("#verdict", "#needs", "#findings", "#queue"), ("#criteria", "#account", "#changes", "#attempts"):
        unfold(page)
        for part in parts:
            expect(page.locator(part)).to_contain_text(MARKUP)
        assert page.locator("body script, img, [onerror]").count() == 0 and overflow(page) == 0
        page.goto(re.sub(r"[^/]*$", "task?id=US-001", page.url, count=1))
    assert "U+202E" in page.inner_text("#changes")
