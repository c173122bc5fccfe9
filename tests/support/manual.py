"""The README and the pages under docs/, as their reader sees them."""

import re
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")])


def tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def blocks(page, section=None):
    """The language and text of each code block, in all of a page or under one of its `##` headings."""
    parsed, current = tokens(page), None
    for index, token in enumerate(parsed):
        if token.type == "heading_open" and token.tag == "h2":
            current = parsed[index + 1].content
        elif token.type == "fence" and section in (None, current):
            yield token.info.strip(), token.content


def anchors(page):
    """As GitHub makes them from the headings."""
    parsed = tokens(page)
    titles = (parsed[index + 1] for index, token in enumerate(parsed) if token.type == "heading_open")
    texts = ("".join(part.content for part in title.children) for title in titles)
    return {re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in texts}


def links(page):
    parts = (part for token in tokens(page) for part in token.children or ())
    return [part.attrs.get("href") or part.attrs["src"] for part in parts if part.type in ("link_open", "image")]
