"""What an issue asks for: its text, and the comments of those who have a say."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ralph.config.delivery import FOLDER
from ralph.delivery.topic import TopicBranch
from ralph.errors import RalphError
from ralph.forges import reviews
from ralph.forges.custom import CustomTracker
from ralph.forges.markdown import read_objective
from ralph.forges.model import Issue
from ralph.system import files
from ralph.text import clip, one_line, printable

_LONGEST_BODY, _LONGEST_COMMENTS = 70_000, 30_000


class Objective(Struct, frozen=True):
    issue: Issue
    text: str  # untrusted, and bounded in size
    unheard: int = 0  # comments by people without write access


def fetch(topic: TopicBranch) -> Objective:
    """An issue of the forge is also saved under `.wralph/objectives/`, for the user to read."""
    repo, settings = topic.repo, topic.repo.settings.objective_repository
    if topic.file:
        issue = read_objective(topic.file, topic.id)
    elif settings.source == "custom":
        issue = CustomTracker(repo.root / FOLDER, settings.class_name).issue(topic.id)
    elif settings.source == "markdown" or (settings.source == "auto" and not topic.id.isdecimal()):
        issue = read_objective(repo.root / settings.directory / f"{topic.id}.md", topic.id)
    else:
        objective = _from_forge(topic)
        _save(repo.root / FOLDER / "objectives" / f"{topic.slug}.md", objective.text)
        return objective
    return Objective(issue, printable(clip(issue.body, _LONGEST_BODY)))


def require_open(objective: Objective) -> None:
    if not objective.issue.open:
        raise RalphError(f"Issue {objective.issue.id} is closed.", "Reopen it if there is work left.")


def _from_forge(topic: TopicBranch) -> Objective:
    forge = topic.repo.forge
    issue = forge.issue(topic.id)
    issue = replace(issue, title=one_line(issue.title))
    comments = [comment for comment in forge.comments(topic.id) if not reviews.is_own(comment)]
    heard = reviews.trusted(forge, comments)
    discussion = "".join(f"\n## Comment by {comment.author}\n\n{comment.body.strip()}\n" for comment in heard)
    text = f"# {issue.title}\n\n{clip(issue.body.strip(), _LONGEST_BODY)}\n{clip(discussion, _LONGEST_COMMENTS)}"
    return Objective(issue, printable(text), len(comments) - len(heard))


def _save(file: Path, text: str) -> None:
    """A file under another title may be the user's own."""
    if (old := files.read(file)) and not old.startswith(text.partition("\n")[0].encode()):
        files.set_aside(file, "backup")
    files.write(file, text)
