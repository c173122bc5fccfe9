"""The repository inside a workspace, for agents and gates to ask. Ralph itself relies on nothing in it.

It reads the project's objects where they are, and has no remote. Its files are written directly, which takes no
process, and gives refs in files whatever git's default is.
"""

import functools
import glob
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from ralph.system import files
from ralph.system.repo.git import Git

_SHA256_LENGTH = 64
_COPIED = ("shallow", "info/attributes", "info/exclude", "refs/remotes/origin/HEAD")
# The settings that name a remote or the user's own folders, or that would run hooks and signing for an agent's commits.
_LEFT_OUT = re.compile(
    r"(?:remote|branch|url|credential|http|lfs|submodule|include|includeif|extensions|gc|maintenance|hook|index)\..+"
    r"|core\.(?:worktree|bare|hookspath|repositoryformatversion|sparse.*|fsmonitor|splitindex)|.+\.gpgsign"
)


class OwnRepository:
    """The `.git` of a workspace. `source` is the project's repository."""

    def __init__(self, root: Path, source: Git) -> None:
        self.git = Git(root, root / ".git", root / ".git")
        self._source = source

    def reset(self, index: Path, head: str, branch: str) -> None:
        """Make the repository anew, with the project's history and a copy of an index. Its submodules stay.

        HEAD is the commit `head`, if there is one, on `branch` or else detached.
        """
        own, common = self.git.dir, self._source.common
        if not files.is_folder(own):
            files.remove(own)
            own.mkdir()
        for child in own.iterdir():
            if child.name != "modules":
                files.remove(child)
        (own / "refs").mkdir()
        files.write(own / "objects" / "info" / "alternates", os.fsencode(common / "objects") + b"\n")
        files.write(own / "config", os.fsencode(_format_settings(head) + self._settings))
        files.write(own / "packed-refs", self._refs)
        for name in _COPIED:
            if data := files.read(common / name):
                files.write(own / name, data)
        lend_keys(self._source, own)
        shutil.copy2(index, own / "index")
        if head and not branch:
            files.write(own / "HEAD", f"{head}\n")
            return
        ref = f"refs/heads/{branch or 'unborn'}"
        files.write(own / "HEAD", os.fsencode(f"ref: {ref}\n"))
        if head:
            files.write(own / ref, f"{head}\n")

    def exclude(self, paths: Iterable[str]) -> None:
        """Have git ignore paths, such as links to folders that `.gitignore` names with a slash."""
        lines = b"".join(b"\n/" + os.fsencode(glob.escape(path)) for path in sorted(paths))
        users = files.read(self._source.common / "info" / "exclude") or b""
        files.write(self.git.dir / "info" / "exclude", users + lines + b"\n")

    def has_own_objects(self) -> bool:
        """Tell whether anything was staged or committed here since the last reset."""
        return any(child.name != "info" for child in (self.git.dir / "objects").glob("*"))

    @functools.cached_property
    def _refs(self) -> bytes:
        kinds = "refs/heads", "refs/remotes", "refs/tags"
        return self._source.raw("for-each-ref", "--format=%(objectname) %(refname)", *kinds)

    @functools.cached_property
    def _settings(self) -> str:
        lines = []
        for setting in self._source.fields("config", "--local", "--includes", "--list", "-z"):
            key, has_value, value = setting.partition("\n")
            if not _LEFT_OUT.fullmatch(key):
                group, _, name = key.rpartition(".")
                section, _, part = group.partition(".")
                lines.append(f"[{section} {_quoted(part)}]" if part else f"[{section}]")
                lines.append(f"\t{name} = {_quoted(value)}" if has_value else f"\t{name}")
        return "".join(f"{line}\n" for line in lines)


def lend_keys(source: Git, directory: Path) -> None:
    """Copy git-crypt's keys into a git directory, where its filter looks for them."""
    for home in source.common, source.dir:
        if (home / "git-crypt").is_dir():
            shutil.copytree(home / "git-crypt", directory / "git-crypt", dirs_exist_ok=True)


def _format_settings(head: str) -> str:
    is_sha256 = len(head) == _SHA256_LENGTH
    extensions = "[extensions]\n\tobjectformat = sha256\n" if is_sha256 else ""
    return f"[core]\n\trepositoryformatversion = {int(is_sha256)}\n\tbare = false\n[gc]\n\tauto = 0\n{extensions}"


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
