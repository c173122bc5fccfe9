"""Chromium, and what the tests of pages measure in it."""

import contextlib

from playwright.sync_api import sync_playwright

from support.tools import program

MARKUP = "\"'></style></svg></title><img src=x onerror=alert(1)><script>alert(1)</script>{{ 7*7 }}&lt;"

# The contrast of each text with what lies behind it, as WCAG defines it.
LOWEST_CONTRAST = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const luminance = layers => {
    for (const colour of layers) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(v => v / 255)
      .map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = node => node ? [...behind(node.parentElement), getComputedStyle(node).backgroundColor] : [];
  const hasText = node => [...node.childNodes].some(child => child.nodeType == 3 && child.data.trim());
  return Math.min(...[...document.body.querySelectorAll("*")].filter(hasText).map(node => {
    const ink = getComputedStyle(node)[node instanceof SVGElement ? "fill" : "color"];
    const ratio = luminance([ink]) / luminance(behind(node));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        path = program("chromium", debian="chromium")
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")


def overflow(page):
    return page.evaluate("document.documentElement.scrollWidth - innerWidth")
