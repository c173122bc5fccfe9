"""Settings that select some of the tests, by globs, tags or paths. An empty selection stands for all."""

import contextlib
import re
from collections.abc import Collection


def narrows(before: Collection[str], after: Collection[str]) -> bool:
    """Tell whether a selection is new, or has lost one of its entries."""
    return bool(after) and not (before and set(before).issubset(after))


def glob_pattern(glob: str) -> str:
    """Turn a runner's glob into a regular expression for the files at or below what it names. It errs towards more."""
    pattern = re.sub(r"^(?:<rootDir>|\.(?=/|$))/?", "", glob).rstrip("/").replace(".", r"\.")
    pattern = re.sub(r"\{(.*?)\}", lambda choice: f"({choice[1].replace(',', '|')})", pattern)
    pattern = re.sub(r"[?*](\(.*?\))|[@+](?=\()", r"(?:\1)?", pattern)
    return "/" + re.sub(r"\*\*/|\*+", ".*", pattern) + ("(?:/|$)" if pattern else "")


def selects(patterns: Collection[str], test: str) -> bool:
    """Tell whether one of some regular expressions takes in a test file."""
    for pattern in patterns:
        with contextlib.suppress(re.error):
            if re.search(pattern.replace("\\\\", "\\"), f"/{test}"):
                return True
    return not patterns
