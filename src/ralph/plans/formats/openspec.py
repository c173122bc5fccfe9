"""OpenSpec's tasks.md, in the folder of a change: boxes such as 1.1 under numbered headings, which only group them."""

from ralph.plans.document import Document
from ralph.plans.formats import freeform
from ralph.plans.formats.file import File
from ralph.plans.markdown.checklist import Checklist
from ralph.plans.markdown.items import box_items

PLACES: tuple[str, ...] = ("openspec/changes/*/tasks.md",)
_BESIDE = ("proposal.md", "design.md", "specs/*/spec.md")


def recognises(file: File) -> bool:
    return file.lies_in("openspec")


def read(file: File) -> Document:
    boxes = box_items(file.lines)
    if file.origin.unit == "auto" and any("." in box.number for box in boxes):
        found = freeform.box_layout(boxes)
    else:
        found = freeform.layout(file.lines, file.origin.unit)
    return Checklist(file.text, file.name, file.lines, freeform.named(found, "OpenSpec", _BESIDE))
