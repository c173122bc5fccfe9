"""The pages of the running services: looking at them, and what a change has made worse."""

import contextlib
import importlib.util
import itertools
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from ralph.config import Config
from ralph.errors import RalphError
from ralph.gates.services.hosting import Hosted
from ralph.journal.events import Concern, Finding, PageView
from ralph.system import files, process
from ralph.text import one_line

SHOWN_IN = ".ralph-pages"  # the folder of the screenshots in an agent's copy, as prompts/pages.md names it
SCREENSHOTS_VARIABLE = "RALPH_SCREENSHOTS"  # names the folder in which `ralph browse` leaves what it saw
INSTALL_CHROMIUM = f"Install Chromium, or run `{sys.executable} -m playwright install chromium`."
WIDTHS: dict[Literal["desktop", "phone"], int] = {"desktop": 1280, "phone": 390}
_SECONDS_A_VIEW = 90
_MOST_KEPT = 20  # of the screenshots that an agent took; the last ones
# A request to the page's own server or to this machine. A refusal of a visitor who has not logged in is no fault.
TO_THE_APP = re.compile(r"\w+ (?:/|\w+://(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])[:/])(?!.*: 40[13]$)")
# One of those that found no server. A dev server that passes it on then answers 5xx.
TO_NO_SERVER = re.compile(rf"{TO_THE_APP.pattern}.*: (?:50[0234]|net::ERR_CONNECTION_REFUSED)$")
_QUERY = re.compile(r"[?].*(?=: )")
_NUMBER = re.compile(r":\d+|\d{4,}|\b(?=[a-f]*\d)[\da-f]{7,}\b")  # of a line, a time or a hash
_numbers = itertools.count(1)

Views = tuple[PageView, ...]  # each page at each width


def are_wanted(config: Config) -> bool:
    """Tell whether any service has pages."""
    return any(service.pages for service in config.quality.services)


def check_browser(folder: Path) -> None:
    """Raise unless Chromium starts."""
    _run_chromium([], folder)


def look(hosted: Sequence[Hosted], logs: Path) -> Views:
    """Open each page at each width. The screenshots are kept under `logs`."""
    folder = files.make_private(logs.absolute() / "pages")
    wanted = []
    for each in hosted:
        for path, (device, width) in itertools.product(each.service.pages, WIDTHS.items()):
            shot = unused(folder, f"{files.slug(each.service.name)}-{device}")
            wanted.append((each.url, PageView(each.service.name, path, device, width, str(shot))))
    return _run_chromium(wanted, folder)


def has_faults(views: Views) -> bool:
    """Tell whether anything is wrong, so that it matters how the pages were before."""
    return any(view.errors or view.failed_requests or view.overflow for view in views)


def has_failed_request(views: Views, kind: re.Pattern[str]) -> bool:
    return any(kind.match(request) for view in views for request in view.failed_requests)


def findings(before: Views, after: Views) -> list[Finding]:
    """Give a finding for each console error and each failed request to the app that its page did not have before."""
    known = _faults(before)
    cure = "Remove its cause. If the task requires it, say why in <TestChange>."
    return [Finding("pages", fault, cure, waivable=True) for key, fault in _faults(after).items() if key not in known]


def _faults(views: Views) -> dict[str, str]:
    """Describe what would refuse a change, by a key that is alike from one tree to the next."""
    faults = []
    for view in views:
        faults += [f"{_named(view)} has a new console error: {error}" for error in view.errors]
        for request in filter(TO_THE_APP.match, view.failed_requests):
            faults.append(f"{_named(view)} makes a request to the app that fails: {_QUERY.sub('', request)}")
    return {_NUMBER.sub("", fault): fault for fault in faults}


def concerns(before: Views, after: Views) -> Iterator[Concern]:
    """Give new overflow and other newly failing requests. Only the task can say if they matter."""
    earlier = {(_named(view), view.device): view for view in before}
    for view in after:
        old = earlier.get((_named(view), view.device)) or replace(view, overflow=0, failed_requests=())
        if view.overflow > old.overflow:
            yield Concern("note", f"{_named(view)} is {view.overflow} px too wide for a {view.device}.")
        failed = [
            each for each in view.failed_requests if each not in old.failed_requests and not TO_THE_APP.match(each)
        ]
        if failed and view.device == "desktop":
            yield Concern("note", f"{_named(view)} makes a request that fails: {failed[0]}")


def _named(view: PageView) -> str:
    return f"The page {view.path} of `{view.service}`"


def copy_screenshots(views: Views, folder: Path) -> None:
    """Put the screenshots where an agent that is confined to a folder can open them."""
    for view in views:
        if view.screenshot:
            (folder / SHOWN_IN).mkdir(exist_ok=True)
            shutil.copyfile(view.screenshot, folder / SHOWN_IN / Path(view.screenshot).name)


def collect(taken: Path, logs: Path) -> Views:
    """Keep what an agent saw through `ralph browse`. The agent could write the folder, so no path in it is followed."""
    folder = files.make_private(logs.absolute() / "pages")
    views = []
    for shot in sorted(taken.glob("*.png"))[-_MOST_KEPT:]:
        with contextlib.suppress(OSError, msgspec.DecodeError):
            if shot.resolve() == shot:
                view = msgspec.json.decode(files.read(shot.with_suffix(".json")) or b"", type=PageView)
                kept = shutil.copyfile(shot, unused(folder, "acceptance"))
                views.append(replace(view, screenshot=str(kept)))
    return tuple(views)


def require_playwright() -> None:
    if not importlib.util.find_spec("playwright"):
        cure = "Install Ralph with its extra `browser`, as the README says."
        raise RalphError("Opening a page needs Playwright, which is not installed.", cure)


def unused(folder: Path, name: str) -> Path:
    """Name a new screenshot. A resumed run counts from 1 again, and must not overwrite what its journal points to."""
    paths = (folder / f"{number:04}-{name}.png" for number in _numbers)
    return next(path for path in paths if not path.exists())


def _run_chromium(wanted: list[tuple[str, PageView]], folder: Path) -> Views:
    require_playwright()
    command = process.Command(
        argv=[sys.executable, "-P", "-m", "ralph.gates.services.chromium"],
        folder=folder,
        stdin=msgspec.json.encode(wanted),
        timeout=_SECONDS_A_VIEW * (len(wanted) + 1),
    )
    lines: list[bytes] = []
    outcome = process.run(command, lines.append)
    if not outcome.ok:
        said = one_line(outcome.stderr.strip().rpartition("\n")[2]) or outcome.ending
        raise RalphError(f"Chromium could not open the pages: {said}", INSTALL_CHROMIUM)
    return tuple(msgspec.json.decode(line, type=PageView) for line in lines if line.strip())
