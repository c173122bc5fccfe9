"""The documents that a plan was made from: its spec, requirements and design."""

import os
import re
from pathlib import Path

from ralph.plans.files import glob
from ralph.plans.model import Plan

_MOST = 30
_FALLBACK = "plans/spec.md"
_COMMENT_OR_HEADING = re.compile(r"<!--.*?-->|^#[^\n]*", re.DOTALL | re.MULTILINE)


def documents(folder: Path, path: Path, plan: Plan) -> tuple[str, ...]:
    """List the documents of the plan at `path`, relative to the project in `folder`."""
    found = [file for pattern in plan.beside for file in glob(path.parent, pattern.lower())]
    for reference in plan.references:
        places = (Path(os.path.normpath(base / reference)) for base in (folder, path.parent))
        found += [place for place in places if place.is_relative_to(folder) and os.path.isfile(place)][:1]  # noqa: PTH113
    usable = [file for file in found if file != path and _says_something(file)]
    if not (usable or plan.references):
        usable = [file for file in glob(folder, _FALLBACK) if file != path and _says_something(file)]
    return tuple(dict.fromkeys(Path(os.path.relpath(file, folder)).as_posix() for file in usable))[:_MOST]


def _says_something(file: Path) -> bool:
    """The outline that `ralph init` writes is no spec until someone fills it in."""
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            text = stream.read(20_000)
    except OSError:
        return False
    if "<!--" in text:
        text = _COMMENT_OR_HEADING.sub("", text)
    return bool(text.strip())
