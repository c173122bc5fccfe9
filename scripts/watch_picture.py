"""Make docs/images/watch.png: `ralph watch` during a real `ralph demo`. Needs Chromium on PATH."""

import asyncio
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from ralph import config
from ralph.journal import runs
from ralph.journal.events import CallStarted
from ralph.journal.store import Journal
from ralph.views.watch.screen import Watch

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "watch.png"


async def screenshot(folder: Path, demo: subprocess.Popen[bytes]) -> str:
    """The screen while the agent works on the last task."""
    while not (folder / ".git" / "ralph" / "runs").exists() or not runs.alive(Journal.of(folder)):
        assert demo.poll() is None, "The demo ended too soon."
        time.sleep(0.1)
    journal = Journal.of(folder)
    screen = Watch(journal, runs.find(journal), config.load(folder))
    async with screen.run_test(size=(128, 36)) as pilot:
        while not journal.latest(CallStarted, task="US-003"):
            assert demo.poll() is None, "The demo ended too soon."
            await pilot.pause(0.05)
        await pilot.pause(0.5)
        return screen.export_screenshot()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve() / "bills"
        with subprocess.Popen([sys.executable, "-m", "ralph", "demo", "--keep", folder]) as demo:
            svg = asyncio.run(screenshot(folder, demo))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(device_scale_factor=1.5)
        page.set_content(re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL))  # they would be fetched
        page.locator("svg").screenshot(path=PICTURE, omit_background=True)


if __name__ == "__main__":
    main()
