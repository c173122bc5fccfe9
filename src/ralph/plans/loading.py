"""From the bytes of a plan to its tasks, and back."""

from codecs import BOM_UTF8
from collections.abc import Iterable
from functools import lru_cache

from ralph.errors import RalphError
from ralph.plans import formats
from ralph.plans.document import Document
from ralph.plans.file import File
from ralph.plans.model import Origin, Plan
from ralph.plans.splicing import Edit, malformed, splice

MAX_BYTES = 16 * 1024 * 1024


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise RalphError(f"{name} is too large: the limit for a plan is {MAX_BYTES >> 20} MB.", "Split it up.")


def load(data: bytes, origin: Origin | str) -> Document:
    """Read a plan in whichever format it has. Raises if it is malformed."""
    return _load(data, Origin.of(origin))


@lru_cache(maxsize=2)  # a turn of the loop parses, reconciles and ticks the same bytes
def _load(data: bytes, origin: Origin) -> Document:
    check_size(origin.name, len(data))
    try:
        file = File(data.decode("utf-8-sig"), origin)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise malformed(origin.name, line, "the text is not UTF-8", "Save the file as UTF-8.") from None
    document = next(each for each in formats.TABLE if each.recognises(file))(file)
    _ = document.plan  # its errors belong to this call
    return document


def edited(data: bytes, document: Document, edits: Iterable[Edit]) -> bytes:
    """Apply edits to the bytes that a document was loaded from."""
    mark = BOM_UTF8 if data.startswith(BOM_UTF8) else b""
    return mark + splice(document.text, edits).encode(errors="backslashreplace")


def parse(data: bytes, origin: Origin | str, *, allow_empty: bool = False) -> Plan:
    """Read a plan. One with no tasks is an error, unless that is allowed."""
    plan = load(data, origin).plan
    return plan if allow_empty else with_tasks(plan, Origin.of(origin).name)


def with_tasks(plan: Plan, name: str) -> Plan:
    """Return a plan, or raise if it has no tasks."""
    if not plan.tasks:
        error = no_tasks(plan, name)
        raise RalphError(" ".join([error.cause, *plan.warnings[:5]]), error.cure)
    return plan


def no_tasks(plan: Plan, name: str) -> RalphError:
    """Say that a plan has no tasks, with the cure."""
    by_hand = "write each as `- [ ] Title`" if plan.kind == "checklist" else "run `ralph tasks SPEC`"
    return RalphError(f"{name} has no tasks.", f"Add some with `ralph task add TITLE`, or {by_hand}.")
