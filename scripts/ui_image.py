"""Make docs/images/ui.png: `ralph ui` on the tests' made-up night. Needs the `dev` extra and Chromium on PATH."""

import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
IMAGE = ROOT / "docs" / "images" / "ui.png"


def main() -> None:
    sys.path.insert(0, str(ROOT / "tests"))
    from support import browser, serving, shop
    from support.project import Project

    with tempfile.TemporaryDirectory() as scratch, browser.chromium() as chromium:
        project = Project(Path(scratch).resolve())
        project.dir = project.dir.rename(project.dir.with_name("shop"))
        shop.write_night(project)
        with serving.served(project.dir) as url:
            page = chromium.new_page(viewport={"width": 1280, "height": 1100}, device_scale_factor=1.5)
            page.goto(f"{url}task?id=US-003")
            page.wait_for_selector("body[data-ready]")
            page.click(".added th")
            page.keyboard.type("A coupon will need the cart too. Mind the circular import.")
            page.wait_for_selector("#comment-count")
            page.evaluate("document.activeElement.blur(); scrollTo(0, 0)")
            page.mouse.move(0, 0)
            page.screenshot(path=IMAGE)
            page.close()


if __name__ == "__main__":
    main()
