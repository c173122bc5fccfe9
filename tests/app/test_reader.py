"""Reading diffs in the web app, and commenting on them."""

import pytest
from playwright.sync_api import expect

from ralph.journal import events as e
from support import shop
from support.reviewing import arrive, press, standing, told

pytestmark = pytest.mark.browser
LONG = "".join(f"line_{number} = {number}\n" for number in range(1, 101))


def one_task(project, before, after):
    with shop.opened(project) as made:
        made.commit(before, "Before")
        made.begin(1, shop.STORIES[0][0])
        made.land(after, "Changed")


def number(page, path, line):
    return page.locator(f".file[data-path='{path}'] .added[data-line='{line}'] th").last


def test_a_click_just_below_an_empty_box_is_not_swallowed(visit, project):
    shop.write_night(project)
    page = visit("US-003")
    number(page, "shop/coupons.py", 6).click()
    number(page, "shop/coupons.py", 7).click(delay=50)
    page.keyboard.type("a name again")
    expect(page.locator("#comment-list")).to_have_text("shop/coupons.py:7a name again")
    assert page.locator(".remark").count() == 1
    assert not standing(project, "US-003").approved


def test_an_approval_is_undone_from_the_next_task(visit, project):
    shop.write_night(project)
    page = visit("US-003")
    page.keyboard.press("a")
    arrive(page, "Round tax")
    page.keyboard.press("u")
    expect(page.locator("#toast")).to_contain_text("US-003 is no longer approved")
    assert not standing(project, "US-003").approved


def test_a_comment_on_several_lines_outlasts_the_app_and_stays_with_its_answer(visit, project):
    shop.write_night(project)
    page = visit("US-003")
    number(page, "shop/coupons.py", 7).click()
    number(page, "shop/coupons.py", 8).click(modifiers=["Shift"])
    page.keyboard.type("Check these")
    expect(page.locator("#comment-count")).to_have_text("1")

    page = visit("US-003")
    expect(page.locator(".remark textarea")).to_have_value("Check these")
    press(page, "Send back")
    press(page, "Send back")
    arrive(page, "Round tax")
    assert told(project, 3).endswith("shop/coupons.py:7-8 (`code: str percent: int`): Check these")

    with shop.next_run(project) as noon:
        noon.begin(3, shop.STORIES[2][0])
        answer = noon.land({"shop/coupons.py": f"import re\n{shop.COUPONS}"}, "They are checked.")
    page = visit("US-003")
    remark = page.locator(".added[data-line='9'] + .remark")
    expect(remark).to_contain_text(f"Check these Answered by commit {answer[:7]}", use_inner_text=True)
    whole = ["shop/cart.py", "shop/coupons.py", "tests/test_coupons.py"]
    expect(page.locator("#changes .file .name")).to_have_text(whole)
    expect(page.locator("#account")).to_contain_text("Added Coupon")
    remark.locator("a").click()
    expect(page.locator("#reading [aria-current]")).to_have_text("Since your review")
    expect(page.locator("#changes .added td")).to_have_text(["import re"])


def test_the_whole_change_leaves_out_what_another_task_did_to_the_same_file(visit, project):
    with shop.opened(project) as made:
        text = LONG
        made.commit({"long.py": text}, "Before")
        for task, old, new in (1, "= 10\n", "= 'a'\n"), (2, "= 50\n", "= 'b'\n"), (1, "= 90\n", "= 'c'\n"):
            text = text.replace(old, new)
            made.begin(task, shop.STORIES[task - 1][0])
            made.land({"long.py": text}, "Changed")
    expect(visit("US-001").locator("#changes .added td")).to_have_text(["line_10 = 'a'", "line_90 = 'c'"])


def test_the_branch_is_read_file_by_file_and_then_only_for_what_is_new(visit, project):
    shop.write_night(project)
    page = visit()
    page.keyboard.press("b")
    arrive(page, "The whole branch")
    page.keyboard.press("r")
    expect(page.locator(".tally")).to_have_text("1 of 15 read")
    expect(page.locator(".file[data-path='shop/cart.py'] .lines")).to_be_hidden()
    number(page, "shop/export.py", 2).click()
    page.keyboard.type("Stream it")
    expect(page.locator("#actions")).to_contain_text("Send back US-005")
    press(page, "Mark as reviewed")
    expect(page.locator("#actions")).to_contain_text("Undo the review")

    project.write({"shop/cart.py": shop.COUPON_CART + "# More\n"})
    project.git("commit", "-qam", "More")
    page.click("text=Since your last review")
    expect(page.locator("#changes .added td")).to_have_text(["# More"])
    expect(page.locator(".tally")).to_have_text("0 of 1 read")


def test_lines_unfold_a_few_at_a_time_and_stand_side_by_side(visit, project):
    one_task(project, {"long.py": LONG}, {"long.py": LONG.replace("= 50\n", "= 'fifty'\n")})
    page = visit("US-001")
    page.click("[data-unfold=up]")
    expect(page.locator(".same").first).to_contain_text("line_37 =")
    page.click("[data-unfold=down]")
    expect(page.locator(".same").last).to_contain_text("line_63 =")
    page.keyboard.press("v")
    old, new = (page.locator(kind).bounding_box() for kind in (".removed", ".added"))
    assert old["y"] == new["y"]
    assert old["x"] + old["width"] == pytest.approx(new["x"], abs=1)


def test_white_space_is_ignored_on_request(visit, project):
    one_task(project, {"a.py": "x = 1\ny = 2\n"}, {"a.py": "if True:\n    x = 1\n    y = 2\n"})
    page = visit("US-001")
    expect(page.locator(".added")).to_have_count(3)
    page.keyboard.press("w")
    expect(page.locator(".added td")).to_have_text(["if True:"])


def test_a_picture_shows_before_and_after(visit, project, browser):
    with browser.new_page() as blank:
        old, new = (blank.screenshot(clip={"x": 0, "y": 0, "width": width, "height": 9}) for width in (10, 20))
    one_task(project, {"logo.png": old}, {"logo.png": new})
    pictures = visit("US-001").locator(".pictures img").all()
    assert [each.evaluate("image => image.decode().then(() => image.naturalWidth)") for each in pictures] == [10, 20]


def test_a_file_that_replaces_a_folder_has_only_its_own_lines(visit, project):
    with shop.opened(project) as made:
        made.begin(1, shop.STORIES[0][0])
        project.git("rm", "-rq", "shop")
        made.land({"shop": "Closed\n"}, "Gone")
    expect(visit("US-001").locator(".file[data-path='shop'] td")).to_have_text(["Closed"])


@pytest.mark.parametrize("width", [360, 1280])
def test_the_keyboards_line_is_never_under_a_bar(visit, project, width):
    one_task(project, {"a.py": ""}, {"a.py": LONG})
    page = visit("US-001", width=width)
    page.keyboard.press("c")
    is_in_sight = """() => {
      const box = document.activeElement.getBoundingClientRect();
      return document.activeElement.contains(document.elementFromPoint(box.x + 9, box.y + box.height / 2));
    }"""
    for key in ["ArrowDown"] * 45 + ["ArrowUp"] * 45:
        page.keyboard.press(key)
        assert page.evaluate(is_in_sight)


def test_a_reviewers_fix_shows_its_finding_and_takes_comments(visit, project):
    shop.write_night(project)
    with shop.next_run(project) as noon:
        commit = noon.commit({"shop/export.py": "def export(orders):\n    yield from orders\n"}, "fix: stream")
        noon.emit(e.Landed(shop.WARNING.message, commit, "judged", task="review-1"))
    page = visit("review-1")
    expect(page.locator("#finding")).to_contain_text("shop/export.py:2")
    number(page, "shop/export.py", 2).click()
    page.keyboard.type("Unpaid ones slip through")
    press(page, "Send back")
    press(page, "Send back")
    expect(page.locator("#toast")).to_contain_text("US-011 is added")
    assert "shop/export.py:2 (`yield from orders`): Unpaid ones slip through" in project.read(shop.PLAN)
