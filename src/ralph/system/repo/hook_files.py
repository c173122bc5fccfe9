"""The commit hooks that git does not track, and the way back to them. Tracked ones are left to the diff rules."""

import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from ralph.system import files
from ralph.system.repo.git import Git

_SETTING = "core.hooksPath"
_EVENTS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")


class HookScript(Struct, frozen=True):
    data: bytes
    mode: int
    link: str


class HookFiles(Struct, frozen=True):
    folder: str
    setting: str
    scripts: dict[str, HookScript]  # by name
    commands: dict[str, list[str]] = {}  # of the hooks in git's config, by event


def record(git: Git) -> HookFiles:
    """Read the hooks. A new worktree lacks an ignored folder, such as husky's, and uses the main checkout's."""
    named = git("rev-parse", "--git-path", "hooks", hooks=True)
    own, main = (Path(os.path.normpath(root / named)) for root in (git.root, git.common.parent))
    folder = main if main.is_dir() and not own.is_dir() else own
    commands = {event: git.configured_hooks(event) for event in _EVENTS}
    return HookFiles(str(folder), _setting(git), _scripts(git, folder), commands)


def restore(git: Git, before: HookFiles, tracked: Callable[[list[str]], list[str]]) -> list[str]:
    """Put the hooks back, keep what they replace, and name them. `tracked` picks the paths that are in the tree."""
    restored = []
    folder = Path(before.folder)
    if _setting(git) != before.setting:
        change = ("--replace-all", _SETTING, before.setting) if before.setting else ("--unset-all", _SETTING)
        git("config", "--local", *change)
        restored.append(_SETTING)
    now = _scripts(git, folder)
    names = (name for name in before.scripts | now if before.scripts.get(name) != now.get(name))
    changed = {os.path.relpath(folder / name, git.root): name for name in names}
    if changed and is_in_tree(git, folder):
        for path in tracked(list(changed)):
            del changed[path]
    for name in changed.values():
        _put_back(git, folder / name, before.scripts.get(name))
    return [*restored, *changed]


def is_in_tree(git: Git, folder: Path) -> bool:
    return folder.is_relative_to(git.root) and not folder.is_relative_to(git.common)


def _setting(git: Git) -> str:
    may_be_set = "hookspath" in files.read_text(git.common / "config").lower()
    return git("config", "--local", "--get", _SETTING, check=False) if may_be_set else ""


def _scripts(git: Git, folder: Path) -> dict[str, HookScript]:
    """Read a folder's scripts. Of one in the work tree, which may hold much else, take only the hooks."""
    whole = folder.is_relative_to(git.common) or folder.name == "_"
    candidates = folder.glob("*" if whole else "*commit*")
    return {file.name: _script(file) for file in candidates if file.suffix != ".sample" and not file.is_dir()}


def _script(file: Path) -> HookScript:
    if file.is_symlink():
        return HookScript(data=b"", mode=0, link=str(file.readlink()))
    return HookScript(data=file.read_bytes(), mode=file.stat().st_mode, link="")


def _put_back(git: Git, file: Path, script: HookScript | None) -> None:
    if os.path.lexists(file):
        kept = git.common / "ralph" / "overwritten" / str(time.time_ns())
        kept.mkdir(parents=True)
        shutil.move(file, kept / file.name)
    if script and script.link:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.symlink_to(script.link)
    elif script:
        files.write(file, script.data)
        file.chmod(script.mode)
