"""The command `ralph browse`."""

import os
import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import click
import msgspec

from ralph.errors import RalphError
from ralph.journal.events import PageView
from ralph.text import clip, one_line, printable

_STEPS = {
    "click": "TARGET",
    "fill": "TARGET TEXT",
    "select": "TARGET OPTION",
    "press": "KEY",
    "goto": "PATH",
    "wait": "TARGET",
}
_OUTLINE_LIMIT = 8000


@click.command(context_settings={"ignore_unknown_options": True})  # a text to type may start with a hyphen
@click.argument("url")
@click.argument("steps", nargs=-1)
@click.option("--phone", is_flag=True, help="Use a phone's width.")
def browse_command(url: str, steps: tuple[str, ...], phone: bool) -> int:
    """Open a page in a new Chromium, take some steps, and print what it then shows.

    The steps are `click TARGET`, `fill TARGET TEXT`, `select TARGET OPTION`, `press KEY`, `goto PATH` and
    `wait TARGET`. A target is a CSS selector, `text=Add` or `role=button[name="Add"]`.
    Exits 2 if a step or a request fails, or the page logs an error.

    Examples:
      ralph browse http://localhost:3000/
      ralph browse http://localhost:3000/ fill '#title' Milk click text=Add goto /list
    """
    from ralph.gates.services import pages

    address = urlsplit(url)
    taken = _parsed(steps)
    if address.scheme not in ("http", "https"):
        raise RalphError(f"`{one_line(url)}` is no address of a page.", "Begin it with `http://`.")
    pages.require_playwright()
    from ralph.gates.services import chromium

    folder = Path(os.environ.get(pages.SCREENSHOTS_VARIABLE) or tempfile.mkdtemp(prefix="ralph-browse-"))
    folder.mkdir(parents=True, exist_ok=True)
    device: Literal["desktop", "phone"] = "phone" if phone else "desktop"
    origin = f"{address.scheme}://{address.netloc}"
    shot = pages.unused(folder, "page")
    wanted = PageView(address.netloc, url[len(origin) :] or "/", device, pages.WIDTHS[device], str(shot))
    with chromium.launched() as browser:
        view, outline = chromium.look(browser, origin, wanted, taken)
    described = msgspec.structs.replace(view, path=f"{view.path} {shlex.join(steps)}".strip())
    shot.with_suffix(".json").write_bytes(msgspec.json.encode(described))
    lines = [clip(outline, _OUTLINE_LIMIT), ""]
    lines += [f"Error: {error}" for error in view.errors]
    lines += [f"Failed request: {request}" for request in view.failed_requests]
    if view.overflow:
        lines.append(f"Too wide by {view.overflow} px: {view.culprit}")
    if view.screenshot:
        lines.append(f"Screenshot: {view.screenshot}")
    click.echo(printable("\n".join(lines)))
    return 2 if view.errors or view.failed_requests else 0


def _parsed(words: Sequence[str]) -> list[Sequence[str]]:
    steps = []
    while words:
        length = 1 + len(_STEPS.get(words[0], "").split())
        if words[0] not in _STEPS or len(words) < length:
            known = ", ".join(f"`{verb} {arguments}`" for verb, arguments in _STEPS.items())
            raise RalphError(f"`{one_line(shlex.join(words[:length]))}` is no step.", f"The steps are {known}.")
        steps.append(words[:length])
        words = words[length:]
    return steps
