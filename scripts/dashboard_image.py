"""Make docs/images/dashboard.png from a real `ralph demo` run. Needs the `dev` extra and Chromium on PATH."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

IMAGE = Path(__file__).parents[1] / "docs" / "images" / "dashboard.png"


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("chromium is not on PATH.")
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        # The project is named by a relative path, so that the page shows no path of this machine.
        for arguments in ["demo", "--keep", "bills"], ["--project", "bills", "analytics", "dashboard"]:
            subprocess.run([sys.executable, "-m", "ralph", *arguments], cwd=scratch, check=True)
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        page = browser.new_page(viewport={"width": 1180, "height": 600}, device_scale_factor=1.5)
        page.goto(Path(scratch, "bills", ".ralph", "dashboard.html").as_uri())
        for task in page.locator(".tasks summary", has_text="refused").all():
            task.click()
        page.screenshot(path=IMAGE, full_page=True)


if __name__ == "__main__":
    main()
