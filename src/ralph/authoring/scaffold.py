"""The files of a project that is new to Ralph."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ralph import config, plans, prompts, templates
from ralph.authoring import asking, layout, stories
from ralph.authoring.drafts import Draft
from ralph.config.quality import Check
from ralph.errors import RalphError
from ralph.loop.session.session import Session
from ralph.loop.sources import progress
from ralph.loop.workspace import own
from ralph.system import files
from ralph.verify.detection import detect
from ralph.verify.gates import blocks

AGENTS, CHANGELOG = "AGENTS.md", "CHANGELOG.md"
_NOTES_START, _NOTES_END = "<!-- RALPH:NOTES:START -->", "<!-- RALPH:NOTES:END -->"
_NOTES_LIMIT = 20_000


class Written(Struct, frozen=True):
    path: Path
    action: Literal["created", "kept", "extended", "replaced"]
    note: str = ""


def write(folder: Path, name: str, *, force: bool) -> Iterator[Written]:
    """Only what is missing, unless `force`. A changelog is never replaced."""
    checks = detect.detect(folder)
    has_own_guide = not force and (folder / AGENTS).is_file() and blocks.FILE not in _text(folder / AGENTS)
    guide = templates.render(blocks.FILE, name=name, imports=f"\n@{AGENTS}\n" if has_own_guide else "")
    wanted: dict[Path | str, str] = {
        layout.SPEC: templates.render(layout.SPEC.name, name=name),
        layout.TASKS: Draft(name, stories.branch_for(name), "").encode().decode(),
        progress.FILE: progress.HEADER,
        blocks.FILE: blocks.with_checks(guide, checks),
        AGENTS: templates.render(AGENTS, name=name),
        CHANGELOG: templates.render(CHANGELOG),
        config.FILE: templates.render(config.FILE),
    }
    for file, text in wanted.items():
        path = _as_spelled(folder / file)
        if not path.exists():
            files.write(path, text)
            yield Written(path, "created")
        elif force and file != CHANGELOG and path.read_bytes() != text.encode():
            backup = files.set_aside(path, "backup")
            files.write(path, text)
            yield Written(path, "replaced", f"the old one is {backup.name}")
        elif file == blocks.FILE and blocks.checks(old := _text(path)) is None:
            files.write(path, blocks.with_checks(old, checks).encode(errors="surrogateescape"))
            yield Written(path, "extended", "with the checks")
        else:
            yield Written(path, "kept")


def checks(folder: Path) -> tuple[Check, ...]:
    return blocks.checks(_text(folder / blocks.FILE)) or ()


def has_work(folder: Path) -> bool:
    try:
        plan = plans.discover(folder)
        return bool(plans.parse(plans.read(plan), plan.name).queue)
    except RalphError:
        return False


def lacks_notes(folder: Path) -> bool:
    """A project with no code yet has nothing to describe."""
    return _NOTES_START not in _text(folder / blocks.FILE) and bool(layout.overview(folder))


def add_notes(session: Session) -> None:
    """Have the agent describe the project at the end of CLAUDE.md."""
    path = session.folder / blocks.FILE
    prompt = prompts.render(session.folder, "notes", files=layout.overview(session.folder))
    notes = asking.ask(session, prompt, _read_notes)
    old = _text(path)
    section = f"\n\n{_NOTES_START}\n{notes}{_NOTES_END}\n".replace("\n", "\r\n" if "\r\n" in old else "\n")
    files.write(path, (old.rstrip() + section).encode(errors="surrogateescape"))
    own.remember(session.folder, [path])


def _read_notes(reply: str) -> str:
    notes = asking.document(reply, "notes")
    if "<!--" in notes:  # a comment could open a block of checks or reviewers
        raise RalphError("The notes hold an HTML comment.", "Leave it out.")
    if len(notes) > _NOTES_LIMIT:
        raise RalphError("The notes are too long.", "Keep the 40 lines that matter most.")
    return notes


def _text(path: Path) -> str:
    """Whatever its encoding, it is written back as it was."""
    return (files.read(path) or b"").decode(errors="surrogateescape")


def _as_spelled(path: Path) -> Path:
    """Beside a Changelog.md, a CHANGELOG.md would collide on macOS."""
    if path.exists() or path.name not in (CHANGELOG, layout.TASKS.name) or not path.parent.is_dir():
        return path
    return next((other for other in path.parent.iterdir() if other.name.lower() == path.name.lower()), path)
