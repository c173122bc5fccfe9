"""A list of stories in JSON or YAML, as Ralph, snarktank's Ralph, ralph-tui and ralphy write it."""

from ralph.plans.document import Document
from ralph.plans.formats.file import File
from ralph.plans.stories.story_list import StoryList

PLACES: tuple[str, ...] = ()


def recognises(file: File) -> bool:
    return file.syntax is not None


def read(file: File) -> Document:
    return StoryList(file.data, file.name)
