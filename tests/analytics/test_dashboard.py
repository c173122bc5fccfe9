import pytest

from ralph.journal import events as e
from support import night
from support.browser import LOWEST_CONTRAST, MARKUP, chromium, overflow, unfold
from support.journals import fill

pytestmark = pytest.mark.browser

START = e.RunStarted("loop", "/shop", 1)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser, ralph, project):
    """Opens the dashboard offline, and checks that it asks for nothing else and reports no error."""
    context, heard = browser.new_context(offline=True), []
    address = (project.dir / ".ralph/dashboard.html").as_uri()

    def visit(width=1280):
        ralph("analytics", "dashboard")
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("request", lambda request: heard.append(request.url))
        page.on("console", lambda message: heard.append(message.text))
        page.goto(address)
        return page

    yield visit
    context.close()
    assert heard == [address]


def test_it_says_what_got_done_on_what_evidence_at_what_cost_and_where_time_was_lost(visit, write):
    finding = e.Finding("test", "test_add passed before and fails now")
    write(
        "r",
        *(START, e.IterationStarted("Add numbers", 1, task="A"), 300),
        e.CallEnded("work", "claude", 300, e.Usage(9000, 1000, cost=3), task="A"),
        e.AttemptEnded(1, "refused", False, 300, (finding,), task="A"),
        *(86400, START, 100, e.CallEnded("work", "claude", 100, e.Usage(2000, 500, cost=1), task="A")),
        e.AttemptEnded(2, "accepted", True, 100, task="A"),
        e.Landed("Add numbers", "3f2a91c" + "0" * 33, "proven", proof=("test_sum",), task="A"),
        *(e.Blocked("Divide", "The spec is silent on zero", task="B"), e.RunStopped("blocked", "B is blocked.")),
    )
    page = visit()

    assert page.inner_text("h1") == "1 task done, 1 blocked"
    assert "1 of 1" in page.inner_text("#proven") and "$4.00" in page.inner_text("#cost")
    assert "6m 40s" in page.inner_text("#time") and "75% of it lost" in page.inner_text("#time")
    assert page.locator("#uses .lost .amount").all_inner_texts() == ["5m 00s"]

    track, refused, accepted = (page.locator(f".track {kind}").bounding_box() for kind in ("", ".refused", ".accepted"))
    assert refused["width"] == pytest.approx(track["width"] * 0.75, abs=2)
    tick = page.locator(".ticks span", has_text="4m").bounding_box()
    assert tick["x"] == pytest.approx(track["x"] + track["width"] * 240 / 400, abs=2)
    assert accepted["x"] == pytest.approx(refused["x"] + refused["width"], abs=2)

    for chart, label in (
        ("cost", "Cost: $4.00 in all"),
        ("token", "Tokens: 12.5k in all"),
        ("failure", "Failures: test 1"),
    ):
        assert page.get_attribute(f"#{chart}-chart svg", "aria-label") == label
        drawn = page.locator(f"#{chart}-chart .drawn").first.bounding_box()
        assert drawn["width"] > 30 and drawn["height"] > 10

    assert finding.message not in page.inner_text("#done")
    page.click("#done summary")
    assert all(text in page.inner_text("#done") for text in (finding.message, "3f2a91c", "test_sum", "red to green"))
    page.click("#blocked summary")
    assert "silent on zero" in page.inner_text("#blocked")


def test_it_is_legible_in_light_and_dark_and_fits_a_phone(visit, journal):
    fill(journal, 60, seed=1)
    page = visit(width=360)
    unfold(page)
    backgrounds = set()
    for scheme in "light", "dark":
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert page.evaluate(LOWEST_CONTRAST) >= 4.5
    assert len(backgrounds) == 2 and overflow(page) == 0
    assert page.locator("#cost-chart .axis text").first.bounding_box()["height"] >= 10


def test_text_from_plans_and_agents_stays_text(visit, write):
    text, task = f"{MARKUP}\x1b[31m{'w' * 400}", MARKUP
    write(
        MARKUP,
        *(e.RunStarted(MARKUP, text, 1), e.IterationStarted(text, 1, task=task), e.Waiting("limit", text, task=task)),
        *(5, e.CallEnded(MARKUP, text, 5, e.Usage(1, 1, cost=0.001), text, task=task)),
        e.AttemptEnded(1, "refused", False, 5, (e.Finding(text, text), e.Finding("<b>&", text)), ref=text, task=task),
        e.Landed(text, text, "claimed", summary=text, proof=(text,), waived=(text,), test_change=text, task=task),
        *(e.Blocked(text, text, task="B"), e.RunStopped("blocked", text, text)),
    )
    page = visit(width=360)
    unfold(page)
    assert page.locator("script, img, [onerror]").count() == 0
    assert all(MARKUP in page.inner_text(part) for part in ("header", "#timeline", "#done", "#blocked", "#uses"))
    assert "<b>&" in page.locator("#failure-chart text").all_text_contents()
    assert "\x1b" not in page.content() and overflow(page) == 0


def test_before_the_first_run(visit):
    assert "ralph loop" in visit().inner_text("header")


def finished(task, cost, *findings):
    return [
        e.IterationStarted(f"Task {task}", 1, task=task),
        e.CallEnded("work", "claude", 5, e.Usage(10, 1, cost=cost), task=task),
        *(e.AttemptEnded(1, "refused", False, 5, (e.Finding("test", each),), task=task) for each in findings),
        e.Landed(f"Task {task}", "3f2a91c", "proven", task=task),
    ]


COMPLETE = e.RunStopped("complete", "Every task is done.")


@pytest.mark.parametrize(
    ("ending", "badge", "words"),
    [([e.RunStopped("error", "The key is wrong.")], "error", "The key is wrong."), ([], "killed", "was killed")],
)
def test_the_header_and_its_figures_are_the_last_runs(visit, write, ending, badge, words):
    write("old", START, *finished("A", 3), COMPLETE)
    write("new", START, *ending)
    write("prd", e.RunStarted("prd", "/shop", 1), e.RunStopped("complete", ""))
    page = visit()
    assert (page.inner_text("h1"), page.inner_text("header .badge")) == ("0 tasks done", badge)
    assert words in page.inner_text("header") and "Every task" not in page.inner_text("header")
    assert "$3.00" not in page.inner_text("#cost") and "$3.00" in page.inner_text("#all-cost")


def test_a_run_that_has_only_just_begun(visit, write, project):
    write("r", night.started(project.dir))
    with night.alive(project.dir):
        page = visit()
    assert "still going" in page.inner_text("header") and "No call reported a cost" in page.inner_text("#cost-chart")


def test_a_reopened_task_counts_once(visit, write, ralph):
    write("first", START, *finished("A", 1), COMPLETE, e.TaskDecided("reopen", "Task A", task="A"))
    assert ralph("analytics", "aggregate", "--json")["tasks_done"] == 0
    write("second", START, *finished("A", 1), COMPLETE)
    assert "1 task done" in visit().inner_text("#all")


def test_it_ranks_tasks_and_failures_and_shows_a_reason_to_the_keyboard(visit, write):
    write("r", START, 20, *finished("A", 1, "rare"), 20, *finished("B", 2, "common", "common"), COMPLETE)
    page = visit()
    assert page.locator("#dearest .amount").all_inner_texts() == ["$2.00", "$1.00"]
    assert page.locator("#commonest .meter > :first-child").all_inner_texts() == ["test common", "test rare"]
    assert page.locator("[title]").count() == 0 and "rare" not in page.inner_text("#timeline")
    page.focus("#timeline summary")
    page.keyboard.press("Tab")
    assert "rare" in page.inner_text("#timeline")
