"""The branch of one issue, with what the issue asks for and the plan for it."""

import re
import shlex
from pathlib import Path

from msgspec import Struct

from ralph.config.delivery import FOLDER, IDENTIFIER
from ralph.delivery.forges import custom, reviews
from ralph.delivery.hosted_repo import HostedRepo
from ralph.delivery.worktree import WorkBranch
from ralph.errors import RalphError
from ralph.report.markup import code
from ralph.run.branch import check_name
from ralph.system import files
from ralph.text import clip, one_line, printable

_LONGEST_BODY = 70_000
_LONGEST_COMMENTS = 30_000
_TOO_LARGE = "Shorten it, or split the issue."
_BEFORE_TITLE = re.compile(r"\A(?:---\n.*?\n---\n)?\s*(?:#+[ \t]+)?", re.DOTALL)


class Objective(Struct, frozen=True):
    title: str
    text: str  # untrusted, and bounded in size
    unheard: int = 0  # comments by people without write access


class IssueBranch(WorkBranch):
    """The branch for one issue.

    `name` is what the user typed: an issue's number, any other id, or the path of a Markdown file. `options` are those
    that a command needs to find the issue again.
    """

    KIND = "issue"

    def __init__(self, repo: HostedRepo, name: str, *options: str) -> None:
        name = name.strip()
        self.file = Path(name).expanduser() if name.lower().endswith((".md", ".markdown")) else None
        self.id = self.file.stem if self.file else name.removeprefix("#")
        if not self.id:
            raise RalphError("The issue's id is empty.", "Give its number, as in `ralph plan 42`.")
        self.slug = slug = files.slug(self.id)
        key = f"issue-{slug}"  # also the id of the task that implements it
        branch = repo.settings.repo.branch_name.replace(IDENTIFIER, slug)
        super().__init__(repo, branch, key=key, place=f"issues/{slug}", folder=key, label=f"issue {one_line(self.id)}")
        check_name(repo.git, branch, "Correct `repo.branch_name` in .wralph/config.yaml.")
        self.plan_path = f"{FOLDER}/plans/plan_{slug}.md"
        self.plan_file = repo.root / self.plan_path
        source = repo.settings.objective_repository.source
        self.is_on_forge = not self.file and (source == "github_issues" or (source == "auto" and self.id.isdecimal()))
        self.name = shlex.join([name, *options])
        self.resume = f"ralph execute {self.name}"

    def heading(self) -> tuple[str, str]:
        # The number of an objective from elsewhere would close some other issue.
        opening = f"Fixes #{self.id}" if self.is_on_forge else f"Implements {code(self.id)}"
        return self.objective(may_be_closed=True).title, opening

    def plan(self) -> str:
        """Read the plan as the user left it. It is empty if there is none."""
        if not self.plan_file.is_file():
            return ""
        text = files.read_input(self.plan_file, megabytes=0.2, cure=_TOO_LARGE).strip()
        return text and f"{text}\n"

    def objective(self, *, may_be_closed: bool = False) -> Objective:
        """Read what is asked for. An issue of the forge is also saved under `.wralph/objectives/`, for the user."""
        root = self.repo.root
        settings = self.repo.settings.objective_repository
        if not self.is_on_forge:
            if settings.source == "custom" and not self.file:
                return read_objective(custom.download(root / FOLDER, settings.class_name, self.id))
            return read_objective(self.file or root / settings.directory / f"{self.id}.md")
        forge = self.repo.forge
        issue = forge.issue(self.id)
        if issue.state == "closed" and not may_be_closed:
            raise RalphError(f"Issue {issue.id} is closed.", "Reopen it if there is work left.")
        comments = [comment for comment in forge.comments(issue.id) if not reviews.is_own(comment)]
        heard = reviews.trusted(forge, comments)
        title = one_line(issue.title)
        discussion = "".join(f"\n## Comment by {comment.author}\n\n{comment.body.strip()}\n" for comment in heard)
        text = printable(
            f"# {title}\n\n{clip(issue.body.strip(), _LONGEST_BODY)}\n{clip(discussion, _LONGEST_COMMENTS)}"
        )
        file = root / FOLDER / "objectives" / f"{self.slug}.md"
        if (old := files.read(file)) and not old.startswith(f"# {title}".encode()):  # it may be the user's own
            files.set_aside(file, "backup")
        files.write(file, text)
        return Objective(title, text, len(comments) - len(heard))


def read_objective(file: Path) -> Objective:
    """Read an objective from a file. Its first line is the title, whether or not it is a heading."""
    if not file.exists():
        raise RalphError(
            f"There is no objective {file}.",
            "Write it there, or give an issue's number or the path of a Markdown file.",
        )
    text = files.read_input(file, megabytes=1, cure=_TOO_LARGE).strip()
    if not (title := _BEFORE_TITLE.sub("", text).partition("\n")[0]):
        raise RalphError(f"The objective {file} is empty.", "Describe the work in it.")
    return Objective(one_line(title, 120), printable(clip(text, _LONGEST_BODY)))
