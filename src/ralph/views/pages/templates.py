"""The Jinja environment of every page. Whatever a template prints is escaped, and free of control characters."""

import re
import time
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from ralph.journal import analytics, attention, figures
from ralph.text import printable
from ralph.views.pages.timeline import timeline


def environment(folder: Path) -> jinja2.Environment:
    """Make an environment that finds templates in `folder`, and the shared ones."""
    made = figures.templates(folder, Path(__file__).parent, autoescape=True, finalize=_shown)
    made.globals |= {"attention": attention, "analytics": analytics, "timeline": timeline}
    made.filters |= {"prose": prose, "compact": compact, "when": when}
    return made


def prose(text: str) -> Markup:
    """Escape a text, and set what stands between backticks as code. No other markup is read."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(printable(text)))))


def compact(count: float) -> str:
    """Write a count in three figures, such as 12.5k."""
    for size, letter in (1e9, "B"), (1e6, "M"), (1e3, "k"):
        if count >= size * 0.9995:
            return f"{count / size:.3g}{letter}"
    return f"{count:.3g}"


def when(at: float, form: str = "%d %b %Y, %H:%M") -> str:
    """Write a time, by default with its date, since a page may be read on another day."""
    return time.strftime(form, time.localtime(at))


def _shown(value: object) -> str:
    return value if isinstance(value, Markup) else printable(str(value))
