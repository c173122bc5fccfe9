"""The page says what is so, while a run lives and at the edges."""

import contextlib
import time

import pytest
from playwright.sync_api import expect

from ralph.journal import events as e
from ralph.journal.store import Journal
from support import night, shop
from support.project import feature, story, wait_for, work
from support.reviewing import arrive, press, standing, told

pytestmark = pytest.mark.browser


def three_at_work(project):
    project.create(3)
    night.record(project.dir, [night.started(project.dir, jobs=3), night.planned(3)])
    for n in 1, 2, 3:
        task, transcript = f"US-{n:03}", project.control / f"{n}.jsonl"
        transcript.write_text(night.tool_call(f"make step-{n}"))
        called = e.CallStarted("work", "claude", str(transcript), task=task)
        night.record(project.dir, [night.turn(n), *night.attempt(n, "refused"), e.AttemptStarted(2, task=task), called])


def finish(project, n):
    task = f"US-{n:03}"
    ended = e.AttemptEnded(2, "refused", False, task=task)
    night.record(project.dir, [e.CallEnded("work", "claude", 1, task=task), ended])


def test_each_worker_shows_its_latest_tool_call_its_cost_and_a_clock_that_runs(visit, project):
    three_at_work(project)
    with night.alive(project.dir):
        page = visit()
        workers = page.locator(".worker")
        expect(workers).to_contain_text(["make step-1", "make step-2", "make step-3"])
        expect(workers.first).to_contain_text("$0.25")
        for clock in workers.first.locator("time"), page.locator("#time time"):
            expect(clock).not_to_have_text(clock.inner_text())
        with (project.control / "2.jsonl").open("a") as transcript:
            transcript.write(night.tool_call("pytest -x"))
        expect(workers.nth(1)).to_contain_text("pytest -x")


def test_a_pause_counts_those_still_working_until_none_is(visit, project):
    three_at_work(project)
    with night.alive(project.dir):
        page = visit()
        press(page, "Pause")
        finish(project, 1)
        night.record(project.dir, [e.Waiting("pause", ""), e.CallStarted("judge", "claude", "", task="US-002")])
        expect(page.locator("#verdict")).to_contain_text("2 still working")
        night.record(project.dir, [e.CallEnded("judge", "claude", 1, task="US-002")])
        finish(project, 2)
        finish(project, 3)
        expect(page.locator("#bar .badge")).to_have_text("paused")
        expect(page.locator("#verdict")).to_contain_text("It spends nothing")


def test_a_killed_run_resumes_with_its_flags_and_settings(visit, project):
    project.create([story(n, dependsOn=[]) for n in (1, 2, 3)], check="true")
    began = project.control / "began"
    project.agent(work(f"test -e {began} || {{ touch {began}; sleep 900; }}\n{feature('three')}"))
    project.env["RALPH_MODEL"] = "small"
    run = project.start("loop", "--fresh", "--max-cost", "1.2", "--only", "US-003", "--skip-review")
    del project.env["RALPH_MODEL"]
    assert wait_for(began.exists)
    run.kill()
    run.wait()
    page = visit()
    press(page, "Resume the run")
    expect(page.locator("#start")).to_contain_text("ralph loop --max-cost 1.2 --only US-003 --skip-review")
    press(page, "Resume")
    expect(page.locator("#bar .badge")).to_have_text("complete")
    assert project.passed() == ["US-003"]
    with contextlib.closing(Journal.of(project.dir)) as journal:
        assert journal.latest(e.RunStarted).event.resumed
        assert "1.2" in journal.latest(e.Invoked).event.arguments
        assert [call.event.model for call in journal.read(e.CallStarted) if call.event.role == "work"] == ["small"] * 2


def test_a_resumed_run_has_one_time_and_an_iteration_within_its_limit(visit, project):
    project.create(1)
    start = night.started(project.dir, limit=6)
    with contextlib.closing(Journal.of(project.dir, create=True)) as journal:
        for ago, event in (9000, start), (8880, night.turn(1, 5)), (100, start), (90, night.turn(1, 10)):
            journal.append("night", event, time.time() - ago)
    with night.alive(project.dir):
        page = visit()
        expect(page.locator("#verdict")).to_contain_text("Iteration 10 of at most 11")
    night.record(project.dir, [e.RunStopped("limit", "Used up.", iterations=10, seconds=100)])
    expect(page.locator("#time .figure")).to_have_text("3m 40s")
    assert "3m 40s" in project.ralph("report").output
    assert "3m 40s" in project.ralph("status").output


def test_an_answer_starts_its_task_while_another_is_under_way(visit, project):
    project.create([story(n, dependsOn=[]) for n in (1, 2)], check="true")
    go = project.control / "go"
    asking = work("true", say="<Blocked>Which provider?</Blocked>")
    slow = work(f"until test -e {go}; do sleep 0.2; done\n{feature('two')}")
    project.agent(by_task={"US-001": [asking, work(feature("one"))], "US-002": [slow]})
    run = project.start("loop", "--jobs", "2", "--skip-review")
    page = visit("US-001")
    press(page, "Answer")
    page.keyboard.type("The bank")
    page.keyboard.press("Control+Enter")
    expect(page.locator("h1")).to_contain_text("1 task done so far")
    go.touch()
    assert project.finish(run).returncode == 0


def test_with_no_run_an_answer_ends_the_block_and_a_long_question_is_whole(visit, project):
    shop.write_night(project)
    question = "Which one? " * 300 + "The last word."
    night.record(project.dir, [e.Blocked(shop.STORIES[6][0], question, shop.PLAN, task="US-007")])
    page = visit("US-007")
    press(page, "Answer")
    expect(page.locator("#reopen")).to_contain_text("The last word.")
    page.fill("#reopen textarea", "The bank")
    press(page, "Answer and reopen")
    expect(page.locator("#bar .badge")).to_have_text("answered")
    assert "is blocked" not in project.ralph("status").output


def test_an_answer_that_comes_after_the_task_has_landed_is_refused(visit, project):
    shop.write_night(project)
    page = visit("US-007")
    press(page, "Answer")
    page.keyboard.type("The bank")
    with shop.next_run(project) as noon:
        noon.begin(7, shop.STORIES[6][0])
        noon.land(shop.module("cards"), "Cards are taken.")
    expect(page.locator("#verdict .badge")).to_have_text("proven")
    press(page, "Answer and reopen")
    expect(page.locator("#reopen .refusal")).to_contain_text("US-007 is no longer blocked")
    assert standing(project, "US-007").state == "done"


def test_an_order_for_one_run_does_not_reach_the_next(visit, project):
    three_at_work(project)
    with night.alive(project.dir):
        page = visit()
        press(page, "Stop")
        night.record(project.dir, [night.started(project.dir)], run="next")
        press(page, "Stop the run")
        expect(page.locator("#stop .refusal")).to_contain_text("Another run has begun")


def test_sending_back_needs_words_and_then_drop_stands_in_place_of_skip(visit, project):
    shop.write_night(project)
    page = visit("US-005")
    press(page, "Send back")
    press(page, "Send back")
    expect(page.locator("#reopen .refusal")).to_contain_text("Say what should change")
    assert standing(project, "US-005").state == "done"
    page.fill("#reopen textarea", "Wrong columns")
    press(page, "Send back")
    page.click("#queue a:has-text('sent back')")
    arrive(page, "Export orders")
    assert told(project, 5).endswith("Wrong columns")
    assert [text.split()[0] for text in page.locator("#actions button").all_inner_texts()] == ["Send", "Hint", "Drop"]
    project.ralph("task", "skip", "US-005")
    expect(page.locator("#why")).to_contain_text("its code is still on the branch")
    assert "ralph task drop US-005" in project.ralph("pr", "--no-push").output


def test_the_nights_work_shows_on_main_and_in_another_worktree(visit, project):
    shop.write_night(project)
    other = project.dir.parent / "other"
    project.git("worktree", "add", "-q", "--detach", str(other), "main")
    project.git("switch", "-q", "main")
    for folder in project.dir, other:
        page = visit(folder=folder)
        arrive(page, "7 tasks done, 4 need you")
        expect(page.locator("#elsewhere")).to_contain_text(shop.BRANCH)
        page.click("#queue a:has-text('US-003')")
        expect(page.locator("#changes")).to_contain_text("ROUND_HALF_DOWN")


def test_a_task_whose_title_is_edited_still_needs_review(visit, project):
    shop.write_night(project)
    page = visit("US-003")
    project.write({shop.PLAN: project.read(shop.PLAN).replace("Apply a coupon to the cart", "Coupons")})
    expect(page.locator("h1")).to_have_text("Coupons")
    expect(page.locator("#concerns")).to_contain_text("fits a phone")
    page.click(".added th")
    page.keyboard.type("Why here?")
    expect(page.locator("#comment-count")).to_have_text("1")
    expect(visit("US-003").locator(".remark textarea")).to_have_value("Why here?")


def test_a_run_on_a_finished_plan_leaves_the_nights_summary(visit, project):
    shop.write_night(project)
    with shop.next_run(project):
        pass
    page = visit()
    arrive(page, "7 tasks done")
    expect(page.locator("#cost")).to_contain_text("Cost in 2 runs $5.30", use_inner_text=True)
    page.locator("#runs a").last.click()
    expect(page.locator("#timeline .ending")).to_contain_text("US-007 is blocked")


def test_a_run_that_fails_at_its_start_shows_on_both_pages(visit, project, browser):
    shop.write_night(project)
    project.write({shop.PLAN: "{"})
    assert project.ralph("loop").returncode == 1
    project.git("checkout", shop.PLAN)
    page = visit()
    expect(page.locator("#failed-start")).to_contain_text("TASKS.json")
    project.ralph("analytics", "dashboard")
    with shop.next_run(project):
        expect(page.locator("#failed-start")).to_have_count(0)
    with browser.new_page() as dashboard:
        dashboard.set_content(project.read(".ralph/dashboard.html"))
        expect(dashboard.locator("#failed-start")).to_contain_text("did not start")


def test_what_needs_you_stands_above_the_log(visit, project):
    shop.write_night(project, ended=False)
    with night.alive(project.dir):
        page = visit()
        assert page.locator("#needs").bounding_box()["y"] < page.locator("#log").bounding_box()["y"]


def test_racers_stand_side_by_side_and_the_ladder_is_summed_up(visit, project):
    project.create([story(1, passes=True)])
    race = night.raced(1, rung=2, attempts={1: "kept", 2: "accepted"}, cost=1)
    night.record(project.dir, [night.started(project.dir), night.turn(1), *race])
    page = visit("US-001")
    expect(page.locator(".racer .badge")).to_have_text(["kept", "landed"])
    assert len({racer.bounding_box()["y"] for racer in page.locator(".racer").all()}) == 1
    page.keyboard.press("o")
    expect(page.locator("#rungs")).to_contain_text("$2.00")


def test_a_task_in_the_timeline_leads_to_its_page(visit, project):
    shop.write_night(project)
    page = visit()
    page.click("#timeline a:has-text('US-003')")
    expect(page.locator("h1")).to_have_text("Apply a coupon to the cart")
