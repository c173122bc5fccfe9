"""Opens pages in Chromium, and prints what it saw as JSON. This is a program, so that Ralph can always end it."""

import contextlib
import shutil
import sys
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from playwright.sync_api import (
    Browser,
    ConsoleMessage,
    Error,
    FloatRect,
    Page,
    Playwright,
    Request,
    Response,
    sync_playwright,
)

from ralph.journal.events import PageView
from ralph.text import one_line

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_QUIET = ("--disable-background-networking", "--disable-component-update", "--no-proxy-server")
_HEIGHTS = {"desktop": 800, "phone": 844}
_LOAD_MILLISECONDS = 60_000  # a dev server compiles a page when it is first asked for
_SETTLE_MILLISECONDS = 3000
_LARGEST_SHOT = 4000  # pixels each way
_MOST_MESSAGES = 20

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
    """Read a list of addresses, each with the view to fill in, and print the views."""
    wanted = msgspec.json.decode(sys.stdin.buffer.read(), type=list[tuple[str, PageView]])
    with sync_playwright() as playwright:
        browser = _launch(playwright)
        for origin, view in wanted:
            print(msgspec.json.encode(_look(browser, origin, view)).decode(), flush=True)
        browser.close()


def _launch(playwright: Playwright) -> Browser:
    """Start Playwright's own Chromium if that is installed, and else the system's."""
    own = playwright.chromium.executable_path
    path = own if Path(own).exists() else next(filter(None, map(shutil.which, _NAMES)), None)
    try:
        return playwright.chromium.launch(executable_path=path, channel=None if path else "chrome", args=_QUIET)
    except Error as error:
        sys.exit(error.message.splitlines()[0])


class _Listener:
    """Gathers what goes wrong on a page, in words that do not depend on the port."""

    def __init__(self, page: Page, origin: str) -> None:
        self.errors: dict[str, None] = {}
        self.failed: dict[str, None] = {}
        self._origin = origin
        page.on("console", self._on_console)
        page.on("pageerror", lambda error: self.note(self.errors, f"Uncaught {error.name}: {error.message}"))
        page.on("requestfailed", self._on_failure)
        page.on("response", self._on_response)

    def note(self, found: dict[str, None], text: str) -> None:
        if len(found) < _MOST_MESSAGES:
            port = f":{urlsplit(self._origin).port}"
            found[one_line(text.replace(self._origin, "").replace(port, ":$PORT"), 300)] = None

    def _on_console(self, message: ConsoleMessage) -> None:
        url = message.location["url"]
        if message.type != "error":
            return
        if not message.text.startswith("Failed to load resource"):
            self.note(self.errors, message.text)
        elif url.startswith(self._origin) and not _is_favicon(url):  # another host's failure may be the network's
            self.note(self.errors, f"{url.partition('?')[0]}: {message.text}")

    def _on_failure(self, request: Request) -> None:
        if request.failure != "net::ERR_ABORTED":
            self.note(self.failed, f"{request.method} {request.url}: {request.failure}")

    def _on_response(self, response: Response) -> None:
        if response.status >= 400 and not _is_favicon(response.url):
            self.note(self.failed, f"{response.request.method} {response.url}: {response.status}")


def _is_favicon(url: str) -> bool:
    return url.endswith("/favicon.ico")


def _look(browser: Browser, origin: str, view: PageView) -> PageView:
    with browser.new_context(viewport={"width": view.width, "height": _HEIGHTS[view.device]}) as context:
        page = context.new_page()
        listener = _Listener(page, origin)
        try:
            response = page.goto(origin + view.path, timeout=_LOAD_MILLISECONDS)
            with contextlib.suppress(Error):  # a page that polls is never idle
                page.wait_for_load_state("networkidle", timeout=_SETTLE_MILLISECONDS)
            overflow, culprit, width, height = page.evaluate(_OVERFLOW)
            clip = FloatRect(x=0, y=0, width=min(width, _LARGEST_SHOT), height=min(max(height, 1), _LARGEST_SHOT))
            page.screenshot(path=view.screenshot, full_page=True, clip=clip)
            status = response.status if response else 0
            view = msgspec.structs.replace(view, status=status, overflow=int(overflow), culprit=one_line(culprit, 80))
        except Error as error:
            listener.note(listener.errors, f"The page did not open: {error.message.splitlines()[0]}")
            view = msgspec.structs.replace(view, screenshot="")
        return msgspec.structs.replace(view, errors=tuple(listener.errors), failed_requests=tuple(listener.failed))


if __name__ == "__main__":
    main()
