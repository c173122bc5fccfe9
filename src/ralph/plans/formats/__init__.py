"""The plan formats. To add one, write a subclass of `Checklist` or `StoryList`, and put it in the table."""

from typing import Any

from ralph.plans.document import Document
from ralph.plans.formats.backlog import Backlog
from ralph.plans.formats.beads import Beads
from ralph.plans.formats.checklists import Bmad, Kiro, OpenSpec, Superpowers
from ralph.plans.formats.gsd import Gsd
from ralph.plans.formats.spec_kit import SpecKit
from ralph.plans.formats.task_master import TaskMaster
from ralph.plans.markdown.checklist import Checklist
from ralph.plans.stories.story_list import StoryList

# The first that recognises a file reads it. `StoryList` takes all other JSON and YAML, and `Checklist` all other text.
TABLE: tuple[type[Document[Any]], ...] = (
    Beads,
    TaskMaster,
    Backlog,
    StoryList,
    Gsd,
    SpecKit,
    Bmad,
    Kiro,
    OpenSpec,
    Superpowers,
    Checklist,
)
