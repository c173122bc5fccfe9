"""Charts as inline SVG. They carry no script and no style, so the page's light and dark colours apply."""

import math
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from itertools import accumulate
from xml.etree.ElementTree import tostring

import pygal
from markupsafe import Markup
from pygal.style import Style

from ralph.text import one_line

MOST_POINTS = 240
MOST_BARS = 8
_CLOCKS = (300 * 86400, "%b %Y"), (4 * 86400, "%d %b"), (86400, "%a %H:%M"), (300, "%H:%M"), (0, "%H:%M:%S")
_HEIGHT = 210
_UNUSED = {"defs", "desc", "title"}


def running_total(title: str, amounts: Sequence[tuple[float, float]], show: Callable[[float], str]) -> Markup:
    """A sum as it grew, from pairs of a time and an amount in order of time."""
    start, end = amounts[0][0], max(amounts[-1][0], amounts[0][0] + 1)
    totals = list(accumulate(amount for _, amount in amounts))
    every = math.ceil(len(amounts) / MOST_POINTS)
    points = [(at - start, total) for (at, _), total in zip(amounts, totals, strict=True)][::-every][::-1]
    clock = next(clock for longer, clock in _CLOCKS if end - start > longer)
    ticks = [(end - start) * step / 3 for step in range(4)]
    chart = _chart(pygal.XY, _HEIGHT, fill=True, show_dots=False, xrange=(0, end - start), range=(0, totals[-1]))
    chart.x_labels = [{"value": at, "label": datetime.fromtimestamp(start + at).strftime(clock)} for at in ticks]
    chart.y_labels = [{"value": value, "label": show(value).removesuffix(".00")} for value in _round_steps(totals[-1])]
    chart.add(title, [(0, 0), *points])
    return _inline(chart, f"{title}: {show(totals[-1])} in all")


def bars(title: str, counts: Mapping[str, int]) -> Markup:
    """The largest counts, the largest on top."""
    top = sorted(counts.items(), key=lambda item: -item[1])[:MOST_BARS]
    height = min(_HEIGHT, 50 + 55 * len(top))
    chart = _chart(pygal.HorizontalBar, height, print_values=True, print_values_position="top", rounded_bars=2)
    chart.x_labels = [one_line(name, 18) for name, _ in reversed(top)]
    chart.y_labels = [{"value": value, "label": f"{value:,.0f}"} for value in _round_steps(max(top[0][1] * 1.15, 4))]
    chart.add(title, [count for _, count in reversed(top)], formatter="{:,}".format)
    return _inline(chart, f"{title}: " + ", ".join(f"{one_line(name, 60)} {count:,}" for name, count in top))


def _chart(kind: type[pygal.Graph], height: int, **options: object) -> pygal.Graph:
    sizes = Style(label_font_size=12, major_label_font_size=12, value_font_size=12)
    frame = {"width": 360, "height": height, "margin": 6, "margin_right": 28, "margin_top": 10}
    return kind(style=sizes, css=[], js=[], show_legend=False, truncate_label=-1, **frame, **options)


def _round_steps(most: float) -> list[float]:
    """From zero to at least `most`, in at most five round steps."""
    unit = 10.0 ** math.floor(math.log10(most / 5))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times * 5 >= most)
    return [step * number for number in range(math.ceil(most / step) + 1)]


def _inline(chart: pygal.Graph, description: str) -> Markup:
    svg = chart.render_tree()
    for parent in list(svg.iter()):  # a comment's tag is not a string
        parent[:] = [child for child in parent if isinstance(child.tag, str) and child.tag not in _UNUSED]
    svg.attrib = {"viewBox": svg.get("viewBox"), "class": "chart", "role": "img", "aria-label": description}
    return Markup(tostring(svg, encoding="unicode"))
