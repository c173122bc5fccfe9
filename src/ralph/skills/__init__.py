"""Skills in Claude Code's format: the bundled ones, in the folders beside this file, and a project's own."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from ralph.errors import RalphError
from ralph.system import artifacts, files
from ralph.text import nearest, one_line

BUNDLED = Path(__file__).parent
FILE = "SKILL.md"
PROJECT_FOLDERS = ("skills", ".claude/skills")

# How a RALPH:REVIEWERS block refers to the bundled reviewers.
REVIEWERS = {
    "reviewers/code-simplifier": "code-simplifier",
    "reviewers/repo-structure": "repo-structure-reviewer",
    "reviewers/language/python": "python-code-reviewer",
    "reviewers/language/typescript": "typescript-code-reviewer",
    "reviewers/language/go": "go-code-reviewer",
    "reviewers/language/rust": "rust-code-reviewer",
    "reviewers/language/bicep": "bicep-reviewer",
    "reviewers/github-actions": "github-actions-reviewer",
    "reviewers/test-quality": "test-quality-reviewer",
    "reviewers/release": "release-reviewer",
}

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)?---[ \t]*(?:\n|\Z)", re.DOTALL)
# Not a YAML parser: Claude Code accepts `description: Use when: …`, so skills in the wild are written that way.
_FIELD = re.compile(r"^(name|description)[ \t]*:[ \t]*(?:[>|][-+]?)?(.*(?:\n+[ \t]+.*)*)", re.MULTILINE | re.IGNORECASE)
_NAME = re.compile(r"\w[\w .-]{0,63}")


class Skill(Struct, frozen=True):
    name: str  # safe as the name of a folder
    description: str
    body: str  # the instructions, without the front matter
    folder: Path


def installed_folder() -> Path:
    """Where Claude Code looks for the user's skills."""
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "skills"


def read(folder: Path) -> Skill:
    path = folder / FILE
    text = files.read_input(path, megabytes=1, cure="Move the details into files beside it.")
    front = _FRONT_MATTER.match(text)
    found = _FIELD.findall(front[1] or "") if front else []
    fields = {key.lower(): " ".join(value.split()).strip("\"'") for key, value in found}
    if not (front and fields.get("name") and fields.get("description")):
        raise RalphError(
            f"{path} lacks a `name` or a `description`.", "Give both at the top of the file, between two `---` lines."
        )
    if not _NAME.fullmatch(fields["name"]):
        raise RalphError(
            f"{path}: `{one_line(fields['name'])}` cannot be a skill's name.",
            "Use up to 64 letters, digits and hyphens.",
        )
    return Skill(fields["name"], fields["description"], text[front.end() :].strip(), folder)


def scan(root: Path) -> tuple[list[Skill], list[RalphError]]:
    """The skills at any depth under `root`, and what is wrong with those that cannot be used."""
    skills: dict[str, Skill] = {}
    problems = []
    for folder in _folders(root, set()):
        try:
            skill = read(folder)
        except RalphError as error:
            problems.append(error)
            continue
        if (first := skills.setdefault(skill.name.casefold(), skill)) is not skill:
            problems.append(RalphError(f"{folder} and {first.folder} are both named `{skill.name}`.", "Rename one."))
    return list(skills.values()), problems


def find(project: Path, reference: str) -> Skill:
    """Find a skill by name or by path.

    The project's own wins over a bundled one, and that over one the user installed.
    """
    name = REVIEWERS.get(reference, reference)
    own = [project / folder for folder in PROJECT_FOLDERS]
    for root in *own, project:
        if (folder := root / reference.removesuffix(FILE)).joinpath(FILE).is_file():
            return read(folder)
    names = set()
    for root in *own, BUNDLED, installed_folder():
        for skill in scan(root)[0]:
            if name in (skill.name, skill.folder.relative_to(root).as_posix()):
                return skill
            names.add(skill.name)
    raise RalphError(
        f"There is no skill `{one_line(reference)}` in {' or '.join(PROJECT_FOLDERS)}, bundled or installed.",
        nearest(reference, {*names, *REVIEWERS}),
    )


def _folders(root: Path, seen: set[Path]) -> Iterator[Path]:
    """Links are followed, once: people link skills in from a shared checkout."""
    if not root.is_dir() or root.resolve() in seen:
        return
    seen.add(root.resolve())
    if (root / FILE).is_file():
        yield root
    for child in sorted(root.iterdir()):
        if child.name != ".git" and not artifacts.holds_packages(f"{child.name}/"):
            yield from _folders(child, seen)
