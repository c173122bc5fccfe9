"""The repository inside a workspace, for agents and gates to ask. Ralph itself relies on nothing in it.

It reads the project's objects where they are, and has no remote. Its files are written directly, which takes no
process, and gives refs in files whatever git's default is.
"""

import functools
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from ralph.system import files
from ralph.system.repo.git import Git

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
        common = self._source.common
        wanted = {name: data for name in _COPIED if (data := files.read(common / name))}
        wanted |= {
            "objects/info/alternates": os.fsencode(common / "objects") + b"\n",
            "config": os.fsencode(self._settings),
            "packed-refs": self._refs,
            "index": index.read_bytes(),
            "HEAD": os.fsencode(f"{head}\n" if head and not branch else f"ref: refs/heads/{branch or 'unborn'}\n"),
        }
        if head and branch:
            wanted[f"refs/heads/{branch}"] = f"{head}\n".encode()
        if not files.is_folder(self.git.dir):
            files.remove(self.git.dir)
            self.git.dir.mkdir()
        for name in wanted.keys() - set(_keep_only(self.git.dir, "", wanted)):
            files.create(self.git.dir / name, wanted[name])
        (self.git.dir / "refs").mkdir(exist_ok=True)
        shutil.copystat(index, self.git.dir / "index")  # git tells by its time which files it must read again
        lend_keys(self._source, self.git.dir)

    def has_own_objects(self) -> bool:
        """Tell whether anything was staged or committed here since the last reset."""
        return any(child.name != "info" for child in (self.git.dir / "objects").glob("*"))

    @functools.cached_property
    def _refs(self) -> bytes:
        kinds = "refs/heads", "refs/remotes", "refs/tags"
        return self._source.raw("for-each-ref", "--format=%(objectname) %(refname)", *kinds)

    @functools.cached_property
    def _settings(self) -> str:
        lines = ["[core]", "\tbare = false", "\trepositoryformatversion = 0", "[gc]", "\tauto = 0"]
        if self._source.new_hash().name == "sha256":
            lines += ["[core]", "\trepositoryformatversion = 1", "[extensions]", "\tobjectformat = sha256"]
        for setting in self._source.fields("config", "--local", "--includes", "--list", "-z"):
            key, has_value, value = setting.partition("\n")
            if not _LEFT_OUT.fullmatch(key):
                group, _, name = key.rpartition(".")
                section, _, part = group.partition(".")
                lines.append(f"[{section} {quoted(part)}]" if part else f"[{section}]")
                lines.append(f"\t{name} = {quoted(value)}" if has_value else f"\t{name}")
        return "".join(f"{line}\n" for line in lines)


def lend_keys(source: Git, directory: Path) -> None:
    """Copy git-crypt's keys into a git directory, where its filter looks for them."""
    for home in source.common, source.dir:
        if (home / "git-crypt").is_dir():
            shutil.copytree(home / "git-crypt", directory / "git-crypt", dirs_exist_ok=True)


def _keep_only(folder: Path, prefix: str, wanted: Mapping[str, bytes]) -> Iterator[str]:
    """Remove from a git directory all but its submodules and the files that are as wanted, and name those."""
    for entry in list(os.scandir(folder)):
        name = prefix + entry.name
        path = Path(entry)
        if entry.is_dir(follow_symlinks=False) and any(each.startswith(f"{name}/") for each in wanted):
            yield from _keep_only(path, f"{name}/", wanted)
        elif name in wanted and entry.is_file(follow_symlinks=False) and path.read_bytes() == wanted[name]:
            yield name
        elif name != "modules":
            files.remove(path)


def quoted(text: str) -> str:
    """Spell a value for one of git's config files."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
