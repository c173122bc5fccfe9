"""A Markdown file in place of an issue."""

import re
from pathlib import Path

from ralph.delivery.forges.model import Issue
from ralph.errors import RalphError
from ralph.text import one_line

_LARGEST = 1 << 20
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)


def read_objective(file: Path, issue: str) -> Issue:
    """Read the file as an issue. Its first line is the title, whether or not it is a heading."""
    try:
        if file.stat().st_size > _LARGEST:
            raise RalphError(f"The objective {file} is larger than 1 MB.", "Shorten it, and link to the rest.")
        text = file.read_text("utf-8-sig").strip()
    except FileNotFoundError as error:
        cure = "Write it there, or give an issue's number or the path of a Markdown file."
        raise RalphError(f"There is no objective {file}.", cure) from error
    except UnicodeError as error:
        raise RalphError(f"The objective {file} is not UTF-8 text.", "Save it as UTF-8.") from error
    first = _FRONT_MATTER.sub("", text).lstrip().partition("\n")[0]
    if not first:
        raise RalphError(f"The objective {file} is empty.", "Describe the work in it.")
    return Issue(issue, one_line(re.sub(r"^#+\s+", "", first), 120), text)
