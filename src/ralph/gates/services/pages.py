"""The pages of the running services: looking at them, and what a change has made worse."""

import importlib.util
import itertools
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from ralph.config import Config
from ralph.errors import RalphError
from ralph.gates.services.hosting import Hosted
from ralph.journal.events import Concern, Finding, PageView
from ralph.system import files, process
from ralph.text import one_line

_SHOWN_IN = ".ralph-pages"  # the folder of the screenshots in the judge's copy, as prompts/pages.md names it
_WIDTHS: dict[Literal["desktop", "phone"], int] = {"desktop": 1280, "phone": 390}
_SECONDS_A_VIEW = 90
_numbers = itertools.count(1)


def are_wanted(config: Config) -> bool:
    """Whether any service has pages."""
    return any(service.pages for service in config.quality.services)


def check_browser(folder: Path) -> None:
    """Raise unless Chromium starts."""
    _run_chromium([], folder)


def look(hosted: Sequence[Hosted], logs: Path) -> tuple[PageView, ...]:
    """Open each page at each width. The screenshots are kept under `logs`."""
    folder = logs.absolute() / "pages"
    folder.mkdir(parents=True, exist_ok=True)
    wanted = []
    for each in hosted:
        for path, (device, width) in itertools.product(each.service.pages, _WIDTHS.items()):
            shot = _unused(folder, f"{files.slug(each.service.name)}-{device}")
            wanted.append((each.url, PageView(each.service.name, path, device, width, str(shot))))
    return _run_chromium(wanted, folder)


def has_faults(views: Sequence[PageView]) -> bool:
    """Whether anything is wrong, so that it matters how the pages were before."""
    return any(view.errors or view.failed_requests or view.overflow for view in views)


def findings(before: Sequence[PageView], after: Sequence[PageView]) -> list[Finding]:
    """A finding for each console error that its page did not have before, at either width."""
    known = {(view.service, view.path, _without_numbers(error)) for view in before for error in view.errors}
    messages = [
        f"The page {view.path} of `{view.service}` has a new console error: {error}"
        for view in after
        for error in view.errors
        if (view.service, view.path, _without_numbers(error)) not in known
    ]
    cure = "Remove its cause. If the task requires it, say why in <TestChange>."
    return [Finding("pages", message, cure, waivable=True) for message in dict.fromkeys(messages)]


def concerns(before: Sequence[PageView], after: Sequence[PageView]) -> Iterator[Concern]:
    """New overflow and newly failing requests. They refuse nothing, since only the task can say if they matter."""
    earlier = {(view.service, view.path, view.device): view for view in before}
    for view in after:
        old = earlier.get((view.service, view.path, view.device))
        page = f"The page {view.path} of `{view.service}`"
        if view.overflow > (old.overflow if old else 0):
            yield Concern("note", f"{page} is {view.overflow} px too wide for a {view.device}.")
        failed = [each for each in view.failed_requests if not old or each not in old.failed_requests]
        if failed and view.device == "desktop":
            yield Concern("note", f"{page} makes a request that fails: {failed[0]}")


def copy_screenshots(views: Sequence[PageView], folder: Path) -> None:
    """Put the screenshots where an agent that is confined to a folder can open them."""
    for view in views:
        if view.screenshot:
            (folder / _SHOWN_IN).mkdir(exist_ok=True)
            shutil.copyfile(view.screenshot, folder / _SHOWN_IN / Path(view.screenshot).name)


def _unused(folder: Path, name: str) -> Path:
    """A resumed run counts from 1 again, and must not overwrite what its journal points to."""
    paths = (folder / f"{number:04}-{name}.png" for number in _numbers)
    return next(path for path in paths if not path.exists())


def _without_numbers(error: str) -> str:
    """Line numbers, times and hashes differ from one tree to the next."""
    return re.sub(r":\d+|\d{4,}|\b(?=[a-f]*\d)[\da-f]{7,}\b", "", error)


def _run_chromium(wanted: list[tuple[str, PageView]], folder: Path) -> tuple[PageView, ...]:
    if not importlib.util.find_spec("playwright"):
        cure = "Install Ralph with its extra `browser`, or remove `pages` from ralph.toml."
        raise RalphError("Opening a service's `pages` needs Playwright, which is not installed.", cure)
    argv = [sys.executable, "-P", "-m", "ralph.gates.services.chromium"]
    timeout = _SECONDS_A_VIEW * (len(wanted) + 1)
    lines: list[bytes] = []
    command = process.Command(argv, folder, stdin=msgspec.json.encode(wanted), timeout=timeout)
    outcome = process.run(command, lines.append)
    if not outcome.ok:
        said = one_line(outcome.stderr.strip().rpartition("\n")[2]) or outcome.ending
        cure = f"Install Chromium, or run `{sys.executable} -m playwright install chromium`."
        raise RalphError(f"Chromium could not open the pages: {said}", cure)
    return tuple(msgspec.json.decode(line, type=PageView) for line in lines if line.strip())
