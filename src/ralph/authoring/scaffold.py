"""The files of a project that is new to Ralph."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import tomlkit
from msgspec import Struct

from ralph import config, prompts, templates
from ralph.authoring import asking, changelog, layout, stories
from ralph.authoring.drafts import PlanDraft
from ralph.commands.survey import Survey
from ralph.config.quality import Check
from ralph.ecosystems.javascript import prettier
from ralph.errors import RalphError
from ralph.gates import blocks
from ralph.gates.detection import proposals
from ralph.gates.detection.model import Detected, LeftOut
from ralph.gates.gate import Gate
from ralph.plans.files import glob
from ralph.run.session.session import Session
from ralph.run.sources import progress
from ralph.run.workspace import own
from ralph.system import files

AGENTS = "AGENTS.md"
_NOTES_START = "<!-- RALPH:NOTES:START -->"
_NOTES_END = "<!-- RALPH:NOTES:END -->"
_NOTES_LIMIT = 20_000


class Written(Struct, frozen=True):
    path: Path
    action: Literal["created", "kept", "extended", "replaced"]
    note: str = ""


def write(folder: Path, name: str, detected: Detected, *, force: bool) -> Iterator[Written]:
    """Write the files that are missing, or all of them with `force`. A changelog is never replaced."""
    listed = worth_listing(detected)
    has_checks = not force and blocks.checks(files.read_text(folder / blocks.FILE)) is not None
    has_own_guide = not force and (folder / AGENTS).is_file() and blocks.FILE not in files.read_text(folder / AGENTS)
    place = changelog.place(Survey.of_folder(folder))
    guide = templates.render(
        blocks.FILE,
        name=name,
        imports=f"\n@{AGENTS}\n" if has_own_guide else "",
        changes=place and f"- Record changes that users will notice in {place}.\n",
    )
    prepare = () if has_checks else detected.prepare
    wanted: dict[Path | str, str] = {
        layout.SPEC: templates.render(layout.SPEC.name, name=name),
        layout.TASKS: PlanDraft(name, stories.branch_for(name), "").as_json(),
        progress.FILE: progress.HEADER,
        blocks.FILE: blocks.with_checks(guide, listed),
        AGENTS: templates.render(AGENTS, name=name),
        config.FILE: _with_prepare(templates.render(config.FILE), prepare),
    }
    if place.lower() == "`changelog.md`":
        wanted[changelog.FILE] = templates.render(changelog.FILE)
    for file, template in wanted.items():
        path = _as_spelled(folder / file)
        old = files.read_text(path)
        text = prettier.formatted(folder, path, template)
        if not path.exists():
            written = Written(path, "created")
        elif force and file != changelog.FILE and text != old:
            written = Written(path, "replaced", f"the old one is {files.set_aside(path, 'backup').name}")
        elif file == blocks.FILE and not (force or has_checks):
            written = Written(path, "extended", "with the checks")
            text = blocks.with_checks(old, listed)
        elif file == config.FILE and (text := _with_prepare(old, prepare)) != old:
            written = Written(path, "extended", "with the steps that come before the checks")
        else:
            yield Written(path, "kept")
            continue
        files.write(path, text)
        yield written


def worth_listing(detected: Detected) -> list[Gate]:
    """List the checks to write down: those that can run, and the tests even while they cannot.

    A check that a project has and its list lacks counts as left out by choice, so such tests would never be run.
    """
    return [gate for gate in detected.gates if not gate.missing or gate.kind == "tests"]


def checks(folder: Path) -> tuple[Check, ...]:
    return blocks.checks(files.read_text(folder / blocks.FILE)) or ()


def lacks_notes(folder: Path) -> bool:
    """Tell whether the project is still to be described. One with no code yet has nothing to describe."""
    return _NOTES_START not in files.read_text(folder / blocks.FILE) and bool(layout.overview(folder))


def add_notes(session: Session, detected: Detected) -> tuple[list[Gate], list[LeftOut]]:
    """Have the agent describe the project at the end of CLAUDE.md, and propose the checks that detection missed.

    Returns the proposals that were added and those that were not. A list that the user has edited gets none.
    """
    folder = session.folder
    path = folder / blocks.FILE
    listed = checks(folder)
    commands = [check.command for check in listed]
    is_as_detected = commands == [gate.command for gate in worth_listing(detected)]
    shown = "\n".join(commands) if is_as_detected else None
    prompt = prompts.render(folder, "notes", files=layout.overview(folder), checks=shown)
    notes, proposed = asking.ask(session, prompt, _read_notes)
    added, left_out = proposals.vet(Survey.of_folder(folder), proposed if is_as_detected else (), listed)
    text = files.read_text(path)
    if added:
        text = blocks.with_checks(text, [*listed, *added])
    section = prettier.formatted(folder, path, f"{_NOTES_START}\n\n{notes}\n{_NOTES_END}\n")
    newline = "\r\n" if "\r\n" in text else "\n"
    files.write(path, newline.join([text.rstrip(), "", *section.splitlines(), ""]))
    own.remember(folder, [path])
    return added, left_out


def _with_prepare(settings: str, prepare: Sequence[str]) -> str:
    """Add the preparing steps to settings, unless those have their own or cannot be read."""
    try:
        document = tomlkit.parse(settings)
    except tomlkit.exceptions.TOMLKitError:
        return settings
    quality = document.get("quality", {})
    if not prepare or not isinstance(quality, dict) or "prepare" in quality:
        return settings
    document.setdefault("quality", tomlkit.table())["prepare"] = list(prepare)
    return tomlkit.dumps(document)


def _read_notes(reply: str) -> tuple[str, list[str]]:
    """Take the notes from a reply, and the commands that it proposes as checks."""
    notes = asking.document(reply, "notes")
    if "<!--" in notes:  # a comment could open a block of checks or reviewers
        raise RalphError("The notes hold an HTML comment.", "Leave it out.")
    if len(notes) > _NOTES_LIMIT:
        raise RalphError("The notes are too long.", "Keep the 40 lines that matter most.")
    found = re.search(r"(?ms)^[ \t]*<checks>(.*?)</checks>", reply)
    lines = (line.strip().removeprefix("- ").strip("`") for line in (found[1] if found else "").splitlines())
    return notes, [line for line in lines if line not in ("", "sh", "bash", "(none)")]


def _as_spelled(path: Path) -> Path:
    """Find a file under another case. Beside a Changelog.md, a CHANGELOG.md would collide on macOS."""
    if path.exists() or path.name not in (changelog.FILE, layout.TASKS.name):
        return path
    return min(glob(path.parent, path.name.lower()), default=path)
