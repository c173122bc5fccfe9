"""Opens pages in Chromium. Verification runs this as a program, so that Ralph can always end it."""

import contextlib
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import msgspec
from msgspec.structs import replace
from playwright.sync_api import Browser, ConsoleMessage, Error, FloatRect, Page, Request, Response, sync_playwright

from ralph.errors import RalphError
from ralph.gates.services import pages
from ralph.journal.events import PageView
from ralph.text import one_line

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_QUIET = ("--disable-background-networking", "--disable-component-update", "--no-proxy-server")
_HEIGHTS = {"desktop": 800, "phone": 844}
_LOAD_MILLISECONDS = 60_000  # a dev server compiles a page when it is first asked for
_MOMENT_MILLISECONDS = 500
_MOST_MOMENTS = 6  # in which a page may settle
_STEP_MILLISECONDS = 5000
_LARGEST_SHOT = 4000  # pixels each way
_MOST_MESSAGES = 20

Step = Sequence[str]  # a verb and its arguments
_ACTIONS: dict[str, Callable[..., object]] = {
    "click": Page.click,
    "fill": Page.fill,
    "select": Page.select_option,
    "press": lambda page, key: page.keyboard.press(key),
    "goto": lambda page, address: page.goto(urljoin(page.url, address), timeout=_LOAD_MILLISECONDS),
    "wait": Page.wait_for_selector,
}

# The overflow of the page, and the outermost element that reaches furthest right without a scrolling box around it.
_OVERFLOW = """() => {
  const root = document.documentElement;
  const overflow = root.scrollWidth - root.clientWidth;
  const isBoxed = node => {
    for (let outer = node.parentElement; outer && outer !== document.body; outer = outer.parentElement)
      if (getComputedStyle(outer).overflowX !== "visible") return true;
    return false;
  };
  let culprit = null, furthest = root.clientWidth;
  for (const node of overflow > 0 ? document.querySelectorAll("body *") : []) {
    const right = node.getBoundingClientRect().right;
    if (right > furthest && !isBoxed(node)) [culprit, furthest] = [node, right];
  }
  const name = culprit && culprit.localName + (culprit.id ? "#" + culprit.id : "")
    + [...culprit.classList].slice(0, 2).map(each => "." + each).join("");
  return [Math.max(overflow, 0), name || "", root.scrollWidth, root.scrollHeight];
}"""


def main() -> None:
    """Read a list of addresses, each with the view to fill in, and print the views as JSON."""
    wanted = msgspec.json.decode(sys.stdin.buffer.read(), type=list[tuple[str, PageView]])
    try:
        with launched() as browser:
            for origin, view in wanted:
                seen, _ = look(browser, origin, view)
                if seen.errors or seen.failed_requests:  # a dev server may fail requests while it first bundles a page
                    seen, _ = look(browser, origin, view)
                print(msgspec.json.encode(seen).decode(), flush=True)
    except RalphError as error:
        sys.exit(error.cause)


@contextlib.contextmanager
def launched() -> Iterator[Browser]:
    """Run Playwright's own Chromium if that is installed, and else the system's."""
    with sync_playwright() as playwright:
        own = playwright.chromium.executable_path
        path = own if Path(own).exists() else next(filter(None, map(shutil.which, _NAMES)), None)
        try:
            browser = playwright.chromium.launch(executable_path=path, channel=None if path else "chrome", args=_QUIET)
        except Error as error:
            raise RalphError(error.message.splitlines()[0], pages.INSTALL_CHROMIUM) from error
        with browser:
            yield browser


class _Listener:
    """Gathers what goes wrong on a page."""

    def __init__(self, page: Page) -> None:
        self.errors: list[str] = []
        self.failed: list[str] = []
        self._page = page
        self._requests = self._ended = 0
        page.on("request", self._on_request)
        page.on("requestfinished", self._on_end)
        page.on("requestfailed", self._on_end)
        page.on("response", self._on_response)
        page.on("console", self._on_console)
        page.on("pageerror", self._on_exception)

    def settle(self) -> None:
        """Wait until no request has been open for a moment. A page that polls never gets there."""
        for _ in range(_MOST_MOMENTS):
            ended = self._ended
            self._page.wait_for_timeout(_MOMENT_MILLISECONDS)
            if self._requests == ended:
                return

    def _on_request(self, _: Request) -> None:
        self._requests += 1

    def _on_end(self, request: Request) -> None:
        self._ended += 1
        if request.failure not in (None, "net::ERR_ABORTED"):
            self.failed.append(f"{request.method} {request.url}: {request.failure}")

    def _on_response(self, response: Response) -> None:
        if response.status >= 400 and not response.url.endswith("/favicon.ico"):
            self.failed.append(f"{response.request.method} {response.url}: {response.status}")

    def _on_exception(self, error: Error) -> None:
        self.errors.append("Uncaught " + f"{error.name}: {error.message}".removeprefix("Uncaught "))

    def _on_console(self, message: ConsoleMessage) -> None:
        if message.type == "error" and not message.text.startswith("Failed to load resource"):  # a failed request
            self.errors.append(message.text)


def look(browser: Browser, origin: str, view: PageView, steps: Sequence[Step] = ()) -> tuple[PageView, str]:
    """Open a page and take some steps on it. Returns the view filled in, and an outline of what the page shows."""
    with browser.new_page(viewport={"width": view.width, "height": _HEIGHTS[view.device]}) as page:
        page.on("dialog", lambda dialog: dialog.accept())
        listener = _Listener(page)
        try:
            response = page.goto(origin + view.path, timeout=_LOAD_MILLISECONDS)
            _take(steps, page, listener)
            overflow, culprit, width, height = page.evaluate(_OVERFLOW)
            clip = FloatRect(x=0, y=0, width=min(width, _LARGEST_SHOT), height=min(height or 1, _LARGEST_SHOT))
            page.screenshot(path=view.screenshot, full_page=True, clip=clip, timeout=_LOAD_MILLISECONDS)
            status = response.status if response else 0
            view = replace(view, status=status, overflow=overflow, culprit=one_line(culprit, 80))
            outline = page.locator(":root").aria_snapshot(timeout=_LOAD_MILLISECONDS)
        except Error as error:
            listener.errors.append(f"The page did not open: {error.message.splitlines()[0]}")
            view, outline = replace(view, screenshot=""), ""
        errors, failed = _told(listener.errors, origin), _told(listener.failed, origin)
    return replace(view, errors=errors, failed_requests=failed), outline


def _take(steps: Sequence[Step], page: Page, listener: _Listener) -> None:
    """Take steps until one fails, and let the page settle before and after each."""
    page.set_default_timeout(_STEP_MILLISECONDS)
    listener.settle()
    for step in steps:
        try:
            _ACTIONS[step[0]](page, *step[1:])
        except Error as error:
            listener.errors.append(f"The step `{shlex.join(step)}` failed: {error.message.splitlines()[0]}")
            return
        listener.settle()


def _told(faults: list[str], origin: str) -> tuple[str, ...]:
    """Give the first distinct faults, in words that do not depend on the port."""
    port = f":{urlsplit(origin).port}"
    lines = (one_line(fault.replace(origin, "").replace(port, ":$PORT"), 300) for fault in faults)
    return tuple(dict.fromkeys(lines))[:_MOST_MESSAGES]


if __name__ == "__main__":
    main()
