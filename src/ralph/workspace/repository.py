"""The repository inside a workspace, for agents and gates to ask. Ralph itself relies on nothing in it.

It reads the project's objects where they are, and has no remote. Its files are written directly, which takes no
process, and gives refs in files whatever git's default is.
"""

import functools
import os
import re
import shutil
import stat
from pathlib import Path

from ralph.system import files
from ralph.system.repo.foreign import parents
from ralph.system.repo.git import Git

_COPIED = ("shallow", "info/attributes", "info/exclude", "refs/remotes/origin/HEAD")
_CONFIG = "[core]\n\tbare = false\n\trepositoryformatversion = 0\n[gc]\n\tauto = 0\n"
_SHA256 = "[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"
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
        """Leave only the project's history and a copy of an index in the repository. Its submodules stay too.

        HEAD is the commit `head`, if there is one, on `branch` or else detached.
        """
        directory = self.git.dir
        if not files.is_folder(directory):
            files.remove(directory)
        wanted = {name: files.read_text(self._source.common / name) for name in _COPIED} | self._fixed
        wanted["HEAD"] = f"{head}\n" if head and not branch else f"ref: refs/heads/{branch or 'unborn'}\n"
        if head and branch:
            wanted[f"refs/heads/{branch}"] = f"{head}\n"
        due = {f"{directory}/{name}": os.fsencode(text) for name, text in wanted.items() if text}
        holders = {str(directory / folder) for name in wanted for folder in parents(name)} | {str(directory)}
        for path, status in files.walk(str(directory), [f"{directory}/modules"]):
            if stat.S_ISREG(status.st_mode) and path in due and Path(path).read_bytes() == due[path]:
                del due[path]
            elif not (stat.S_ISDIR(status.st_mode) and path in holders):
                files.remove(Path(path))
        for path, data in due.items():
            files.create(Path(path), data)
        (directory / "refs").mkdir(exist_ok=True)
        files.copy(index, directory / "index")  # git tells by its time which files it must read again
        lend_keys(self._source, directory)

    def has_own_objects(self) -> bool:
        """Tell whether anything was staged or committed here since the last reset."""
        return any(child.name != "info" for child in (self.git.dir / "objects").glob("*"))

    @functools.cached_property
    def _fixed(self) -> dict[str, str]:
        """The files that stay the same for as long as a run lasts."""
        source = self._source
        kinds = "refs/heads", "refs/remotes", "refs/tags"
        refs = source.raw("for-each-ref", "--format=%(objectname) %(refname)", *kinds)
        config = _CONFIG
        if source.new_hash().name == "sha256":
            config += _SHA256
        for key, value in source.settings("--local", "--includes", "--list"):
            if not _LEFT_OUT.fullmatch(key):
                group, _, name = key.rpartition(".")
                section, _, part = group.partition(".")
                header = f"{section} {_quoted(part)}" if part else section
                config += f"[{header}]\n\t{name} = {_quoted(value)}\n"
        alternates = f"{source.common}/objects\n"
        return {"packed-refs": os.fsdecode(refs), "config": config, "objects/info/alternates": alternates}


def lend_keys(source: Git, directory: Path) -> None:
    """Copy git-crypt's keys into a git directory, where its filter looks for them."""
    for home in source.common, source.dir:
        if (home / "git-crypt").is_dir():
            shutil.copytree(home / "git-crypt", directory / "git-crypt", dirs_exist_ok=True)


def _quoted(text: str) -> str:
    """Spell a value for one of git's config files."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
