"""The journal's figures and terms in words, the same on a terminal as in a report."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ralph.journal.events import Evidence, Usage
from ralph.text import clip, listing, one_line, plural

if TYPE_CHECKING:
    import jinja2

MEANINGS: dict[Evidence, str] = {
    "proven": "a test went from red to green, and a test or a gate checks each criterion",
    "judged": "a second agent read the change and passed it",
    "checked": "the gates passed; no judge read it",
    "claimed": "NOT VERIFIED: no gate applied and the judge is off, so this is only the agent's word",
}
REVIEW_VERDICTS = {"pass": "passed", "needs_work": "needs work", "none": "gave no verdict"}


def duration(seconds: float) -> str:
    if 0 < seconds < 9.95 and seconds % 1:
        return f"{max(seconds, 0.1):.1f}s"
    minutes, rest = divmod(max(round(seconds), 0), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h {minutes:02}m"
    if minutes:
        return f"{minutes}m {rest:02}s"
    return f"{rest}s"


def money(dollars: float | None) -> str:
    """Write an amount in dollars, or nothing if it is not known."""
    if dollars is None:
        return ""
    return "<$0.01" if 0 < dollars < 0.005 else f"${dollars:,.2f}"


def dollars(cost: float | None) -> str:
    return money(cost) or "-"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def clock(at: float) -> str:
    """Write a local time, with the date unless it is today."""
    then = time.localtime(at)
    return time.strftime("%H:%M" if then[:3] == time.localtime()[:3] else "%a %d %b %H:%M", then)


def spent(usage: Usage, *, detailed: bool = False) -> str:
    """Write the cost and the tokens, as far as the agent has reported them."""
    tokens = plural(usage.tokens, "token") if usage.tokens else ""
    if tokens and detailed:
        cached = usage.cache_read + usage.cache_write
        cache = f"; cache {usage.cache_read:,} read, {usage.cache_write:,} written" if cached else ""
        tokens += f" ({usage.input:,} in, {usage.output:,} out{cache})"
    return " · ".join(filter(None, [money(usage.cost), tokens]))


def templates(*folders: Path, **options: Any) -> "jinja2.Environment":
    """Make an environment for the templates in these folders, in which these terms and figures are known."""
    import jinja2

    loader = jinja2.FileSystemLoader(folders)
    made = jinja2.Environment(
        loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True, **options
    )
    made.globals |= {"MEANINGS": MEANINGS, "REVIEW_VERDICTS": REVIEW_VERDICTS}
    made.filters |= {each.__name__: each for each in (duration, money, dollars, percent, clock, spent, listing, plural)}
    made.filters |= {"line": one_line, "clip": clip, "number": "{:,}".format}
    return made
