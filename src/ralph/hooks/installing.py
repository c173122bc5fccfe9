"""Adding Ralph's hook to an agent's settings or to git, and taking it out. All else in those files stays."""

import json
import os
import re
import shlex
import shutil
import stat
import sys
from pathlib import Path
from typing import Any

import msgspec

from ralph.errors import RalphError
from ralph.hooks.protocols import AGENTS, SESSION_START
from ralph.system import files
from ralph.system.repo.git import Git

_START_SECONDS = 60
_CHECK_SECONDS = 3600  # a first check installs dependencies and runs the gates twice
_LARGEST_SETTINGS = 10 * 2**20
_BLANK = (b"", b"{}", b"#!/bin/sh")  # what is left of a file that held only Ralph's hook
_SHELL_SCRIPT = re.compile(rb"#!.*\b(?:ba|da|k|z)?sh\b")
_PROGRAM = r"(?:ralph|/[^\s;&|]*/ralph|'/[^']*/ralph'|(?:/[^\s;&|]*|'/[^']*') -P -m ralph)"  # what `program` returns
_MARK = b"# added by `ralph hook install git`"


class _Group(msgspec.Struct):
    """An entry in the list of an event. It has other keys too, such as `matcher`."""

    hooks: list[dict[str, Any]] = []


def program() -> str:
    """Give the command that starts this Ralph: its bare name if PATH finds it, since that suits a whole team."""
    script = Path(sys.executable).with_name("ralph")
    found = shutil.which("ralph")
    if not script.exists():
        return shlex.join([sys.executable, "-P", "-m", "ralph"])
    return "ralph" if found and script.samefile(found) else shlex.quote(str(script))


def change(folder: Path, target: str, *, wanted: bool) -> tuple[Path, bool]:
    """Install or uninstall the hook for an agent or for git. Returns the file, and whether it has changed."""
    git = Git.require(folder)
    if target == "git":
        return _change_script(git, folder, wanted=wanted)
    path = folder / AGENTS[target].settings
    old = _read(path)
    if wanted and not path.resolve().is_relative_to(git.root):
        cure = "Replace the link with a copy, or add the hook to a project that holds its own settings."
        raise RalphError(f"{path} leads to {path.resolve()}, which other projects may share.", cure)
    return path, _save(path, old, _edited_settings(path, old, target, wanted=wanted))


def _change_script(git: Git, folder: Path, *, wanted: bool) -> tuple[Path, bool]:
    path = _script_path(git)
    old = _read(path)
    lines = [each for each in old.splitlines(keepends=True) if _MARK not in each]
    if not wanted:
        return path, _save(path, old, b"".join(lines))
    if path.is_symlink():
        raise RalphError(
            f"{path} is a link to {path.readlink()}, which others may share.",
            "Add `ralph hook git || exit 1` to that script yourself, or replace the link with a script that calls it.",
        )
    if old and not path.stat().st_mode & stat.S_IXUSR and path.parent.name != ".husky":
        cure = "Delete it, or switch it on with `chmod +x`. Then install again."
        raise RalphError(f"{path} is switched off, and Ralph's line would not run without the rest of it.", cure)
    first, *rest = lines or [b"#!/bin/sh\n"]
    if b"\0" in old or (first.startswith(b"#!") and not _SHELL_SCRIPT.match(first)):
        raise RalphError(f"{path} is not a shell script.", "Have it run `ralph hook git`, and fail if that does.")
    line = _script_line(git, folder)  # it goes first, since a script may end with `exec` or `exit`
    lines = [first.rstrip(b"\n") + b"\n", line, *rest] if first.startswith(b"#!") else [line, *lines]
    has_changed = _save(path, old, b"".join(lines))
    if not old:
        path.chmod(path.stat().st_mode | 0o111)
    return path, has_changed


def _read(path: Path) -> bytes:
    if path.exists() and path.stat().st_size > _LARGEST_SETTINGS:
        raise RalphError(f"{path} is larger than 10 MB.", "Check that it is the right file.")
    return files.read(path) or b""


def _save(path: Path, old: bytes, new: bytes) -> bool:
    """Write a file if it has changed. One that is left blank goes, unless it is a link."""
    if new == old:
        return False
    if new.strip() not in _BLANK or path.is_symlink():
        files.write(path, new)
    else:
        path.unlink()
    return True


def _edited_settings(path: Path, old: bytes, agent: str, *, wanted: bool) -> bytes:
    """Give the file's new contents, with its own indent and line ends."""
    try:
        settings = msgspec.convert(json.loads(old.decode("utf-8-sig").strip() or "{}"), dict[str, Any])
        before = msgspec.convert(settings.get("hooks", {}), dict[str, Any])
        hooks = settings["hooks"] = _edited_hooks(dict(before), agent, wanted=wanted)
    except msgspec.ValidationError as error:
        raise RalphError(f"{path} is not an object whose `hooks` has a list for each event.", "Correct it.") from error
    except ValueError as error:
        cure = "Correct it, or take out its comments, which Ralph could not keep. The file is as it was."
        raise RalphError(f"{path} is not plain JSON in UTF-8: {error}.", cure) from error
    if hooks == before:
        return old
    if not hooks:
        del settings["hooks"]
    indent = re.search(rb'(?m)^[ \t]+(?=")', old)
    text = json.dumps(settings, indent=indent[0].decode() if indent else 2, ensure_ascii=False) + "\n"
    return text.replace("\n", "\r\n" if b"\r\n" in old else "\n").encode(errors="backslashreplace")


def _edited_hooks(hooks: dict[str, Any], agent: str, *, wanted: bool) -> dict[str, Any]:
    """Ralph's own entry is the whole command that it writes. One that only calls Ralph is the user's."""
    protocol = AGENTS[agent]
    # With some other exit codes, such as that of another program named `ralph`, an agent would block.
    command = f"{program()} hook {agent} || exit 1"
    own = re.compile(rf"{_PROGRAM} hook {agent} \|\| exit 1")
    for event in SESSION_START, protocol.turn_start, protocol.turn_end:
        groups = hooks.get(event, [])
        listed = [group.hooks for group in msgspec.convert(groups, list[_Group])]
        if wanted and any(hook.get("command") == command for each in listed for hook in each):
            continue
        kept = []
        for group, each in zip(groups, listed, strict=True):
            others = [hook for hook in each if not own.fullmatch(str(hook.get("command")))]
            if others == each:
                kept.append(group)
            elif others:
                kept.append(group | {"hooks": others})
        if wanted:
            seconds = _CHECK_SECONDS if event == protocol.turn_end else _START_SECONDS
            timeout = seconds * protocol.ticks_per_second
            kept.append({"hooks": [{"type": "command", "command": command, "timeout": timeout}]})
        if kept:
            hooks[event] = kept
        elif groups:
            del hooks[event]
    return hooks


def _script_path(git: Git) -> Path:
    hooks = git.root / git("rev-parse", "--git-path", "hooks", hooks=True)
    if hooks.parts[-2:] == (".husky", "_"):  # Husky writes that folder anew at each install
        hooks = hooks.parent
    if not any(hooks.resolve().is_relative_to(folder) for folder in (git.root, git.common)):
        raise RalphError(
            f"`core.hooksPath` is {hooks}, which other repositories may share.",
            "Add `ralph hook git` to the pre-commit hook there yourself, or take it out.",
        )
    return hooks / "pre-commit"


def _script_line(git: Git, folder: Path) -> bytes:
    """Where Ralph is not installed, the line does nothing."""
    project = "" if folder == git.root else f" --project {shlex.quote(f'./{folder.relative_to(git.root)}')}"
    executable = shlex.quote(shlex.split(program())[0])
    line = f"if command -v {executable} >/dev/null; then {program()} hook git{project} || exit 1; fi  "
    return os.fsencode(line) + _MARK + b"\n"
