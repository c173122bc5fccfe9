"""The plan formats. To add one, write a module that is a `Format`, and put it in the table."""

from typing import Protocol

from ralph.plans.document import Document
from ralph.plans.formats import (
    backlog,
    beads,
    bmad,
    freeform,
    kiro,
    openspec,
    spec_kit,
    stories,
    superpowers,
    task_master,
)
from ralph.plans.formats.file import File


class Format(Protocol):
    PLACES: tuple[str, ...]  # where its tool keeps plans, as patterns in lower case, beyond those in `discovery`

    def recognises(self, file: File) -> bool: ...

    def read(self, file: File) -> Document: ...


# The first that recognises a file reads it. `stories` takes all other JSON and YAML, and `freeform` all other text.
TABLE: tuple[Format, ...] = (
    beads,
    task_master,
    stories,
    backlog,
    spec_kit,
    bmad,
    kiro,
    openspec,
    superpowers,
    freeform,
)
