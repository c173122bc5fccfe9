"""What an issue asks for: its text, and the comments of those who have a say."""

import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ralph.config.delivery import FOLDER
from ralph.delivery.forges import reviews
from ralph.delivery.forges.custom import CustomTracker
from ralph.delivery.forges.model import Forge, Issue
from ralph.delivery.hosted_repo import HostedRepo
from ralph.errors import RalphError
from ralph.system import files
from ralph.text import clip, one_line, printable

_LONGEST_BODY, _LONGEST_COMMENTS = 70_000, 30_000
_LARGEST = 1 << 20
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)


class Objective(Struct, frozen=True):
    issue: Issue
    text: str  # untrusted, and bounded in size
    unheard: int = 0  # comments by people without write access


def is_on_forge(repo: HostedRepo, issue_id: str, file: Path | None) -> bool:
    source = repo.settings.objective_repository.source
    return not file and (source == "github_issues" or (source == "auto" and issue_id.isdecimal()))


def fetch(repo: HostedRepo, issue_id: str, file: Path | None) -> Objective:
    """Read an objective. An issue of the forge is also saved under `.wralph/objectives/`, for the user to read."""
    settings = repo.settings.objective_repository
    if is_on_forge(repo, issue_id, file):
        objective = _from_forge(repo.forge, issue_id)
        _save(repo.root / FOLDER / "objectives" / f"{files.slug(issue_id)}.md", objective.text)
        return objective
    if settings.source == "custom" and not file:
        file = CustomTracker(repo.root / FOLDER, settings.class_name).download(issue_id)
    issue = read_objective(file or repo.root / settings.directory / f"{issue_id}.md", issue_id)
    return Objective(issue, printable(clip(issue.body, _LONGEST_BODY)))


def require_open(objective: Objective) -> None:
    if not objective.issue.open:
        raise RalphError(f"Issue {objective.issue.id} is closed.", "Reopen it if there is work left.")


def _from_forge(forge: Forge, issue_id: str) -> Objective:
    issue = forge.issue(issue_id)
    issue = replace(issue, title=one_line(issue.title))
    comments = [comment for comment in forge.comments(issue_id) if not reviews.is_own(comment)]
    heard = reviews.trusted(forge, comments)
    discussion = "".join(f"\n## Comment by {comment.author}\n\n{comment.body.strip()}\n" for comment in heard)
    text = f"# {issue.title}\n\n{clip(issue.body.strip(), _LONGEST_BODY)}\n{clip(discussion, _LONGEST_COMMENTS)}"
    return Objective(issue, printable(text), len(comments) - len(heard))


def _save(file: Path, text: str) -> None:
    """Write the file. One under another title may be the user's own, and is set aside."""
    old = files.read(file)
    if old and not old.startswith(text.partition("\n")[0].encode()):
        files.set_aside(file, "backup")
    files.write(file, text)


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
