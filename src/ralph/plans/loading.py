"""From the bytes of a plan file to its tasks, by the file's suffix."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import PurePath

from ralph.errors import RalphError
from ralph.plans.document import Document, Edit, malformed, splice
from ralph.plans.model import Plan
from ralph.plans.stories.json_syntax import Json
from ralph.plans.stories.story_list import Stories

MAX_BYTES = 16 * 1024 * 1024


def _json(text: str, name: str) -> Document:
    return Stories(Json(text, name), name)


def _yaml(text: str, name: str) -> Document:
    from ralph.plans.stories.yaml_syntax import Yaml

    return Stories(Yaml(text, name), name)


def _markdown(text: str, name: str) -> Document:
    from ralph.plans.markdown.checklist import Checklist

    return Checklist(text, name)


_FORMATS: dict[str, Callable[[str, str], Document]] = {".json": _json, ".yaml": _yaml, ".yml": _yaml}


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise RalphError(f"{name} is too large: the limit for a plan is {MAX_BYTES >> 20} MB.", "Split it up.")


@lru_cache(maxsize=2)  # a turn of the loop parses, reconciles and ticks the same bytes
def load(data: bytes, name: str) -> Document:
    check_size(name, len(data))
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise malformed(name, line, "the text is not UTF-8", "Save the file as UTF-8.") from None
    return _FORMATS.get(PurePath(name).suffix.lower(), _markdown)(text, name)


def edited(data: bytes, document: Document, edits: Iterable[Edit]) -> bytes:
    mark = BOM_UTF8 if data.startswith(BOM_UTF8) else b""
    return mark + splice(document.text, edits).encode(errors="backslashreplace")


def parse(data: bytes, name: str, *, allow_empty: bool = False) -> Plan:
    """`name` is the path that errors show, and its suffix picks the format."""
    plan = load(data, name).plan
    if not (plan.tasks or allow_empty):
        by_hand = "write each as `- [ ] Title`" if plan.kind == "checklist" else "run `ralph tasks SPEC`"
        raise RalphError(f"{name} has no tasks.", f"Add some with `ralph task add TITLE`, or {by_hand}.")
    return plan
