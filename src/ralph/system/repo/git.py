"""Git's command line, with its quirks handled once."""

import errno
import functools
import os
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ralph.errors import RalphError
from ralph.system import process
from ralph.text import one_line

_SETTINGS = (
    "submodule.recurse=false",
    "gc.auto=0",  # these three would leave a daemon behind
    "maintenance.auto=false",
    "core.fsmonitor=false",
    "core.splitIndex=false",  # an index is copied as one file
    "core.safecrlf=false",
    "color.ui=false",
)
_NO_HOOKS = f"core.hooksPath={os.devnull}"
_STAND_IN = {"NAME": "Ralph", "EMAIL": "ralph@localhost"}


class GitError(RalphError):
    pass


@dataclass(frozen=True)
class Git:
    root: Path
    dir: Path  # in a linked worktree, this differs from `common`
    common: Path

    @classmethod
    def find(cls, folder: Path) -> "Git | None":
        asked = ("--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
        done = _spawn(["git", "rev-parse", *asked], folder)
        if done.returncode and b"not a git repository" not in done.stderr:
            raise GitError(f"git cannot use {folder}: {one_line(os.fsdecode(done.stderr), 500)}")
        return None if done.returncode else cls(*map(Path, os.fsdecode(done.stdout).splitlines()))

    @classmethod
    def require(cls, folder: Path) -> "Git":
        if git := cls.find(folder):
            return git
        raise RalphError(f"{folder} is not in a git repository.", "Run `ralph init` or `git init` there.")

    @classmethod
    def create(cls, root: Path, dir: Path | None = None) -> "Git":
        """A new repository for `root`. With `dir`, it is kept there and leaves no trace in `root`."""
        git = cls(root, dir or root / ".git", dir or root / ".git")
        git.dir.mkdir(parents=True, exist_ok=True)
        git("init", "--quiet", *(["--template="] if dir else []))
        return git

    def argv(self, *args: str, hooks: bool = False) -> list[str]:
        """For `process.run`, which suits commands that use the network or run the user's hooks."""
        settings = _SETTINGS if hooks else (*_SETTINGS, _NO_HOOKS)
        options = [word for setting in settings for word in ("-c", setting)]
        return ["git", f"--git-dir={self.dir}", f"--work-tree={self.root}", "--literal-pathspecs", *options, *args]

    def raw(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, hooks: bool = False) -> bytes:
        done = _spawn(self.argv(*args, hooks=hooks), self.root, stdin, env)
        if done.returncode:
            if os.strerror(errno.ENOSPC).encode() in done.stderr or b"Out of diskspace" in done.stderr:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self.dir))
            raise GitError(f"`git {args[0]}` failed: {one_line(os.fsdecode(done.stderr or done.stdout), 500)}")
        return done.stdout

    def __call__(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, hooks: bool = False
    ) -> str:
        return os.fsdecode(self.raw(*args, stdin=stdin, env=env, hooks=hooks)).removesuffix("\n")

    def fields(self, *args: str, env: Mapping[str, str] | None = None) -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(self.raw(*args, env=env)).split("\0")[:-1]

    def ask(self, *args: str) -> tuple[bool, str]:
        """For commands whose failure is an answer."""
        done = _spawn(self.argv(*args), self.root)
        return done.returncode == 0, os.fsdecode(done.stdout).removesuffix("\n")

    def resolve(self, revision: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", revision)[1] or None

    def branch(self) -> str | None:
        """None on a detached HEAD."""
        return self.ask("symbolic-ref", "--quiet", "HEAD")[1].removeprefix("refs/heads/") or None

    def default_branch(self) -> str | None:
        remote = self.ask("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")[1]
        names = [remote.removeprefix("refs/remotes/origin/"), "main", "master", self.config("init.defaultBranch")]
        return next((name for name in names if name and self.resolve(f"refs/heads/{name}")), None)

    def config(self, key: str) -> str:
        return self.ask("config", "--get", key)[1]

    def contains(self, tip: str, commit: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", commit, tip)[0]

    def tree(self, commit: str) -> str:
        return self("rev-parse", "--verify", "--end-of-options", f"{commit}^{{tree}}")

    def read(self, tree: str, path: str) -> bytes | None:
        done = _spawn(self.argv("cat-file", "blob", f"{tree}:{path}"), self.root)
        return None if done.returncode else done.stdout

    def commit(self, tree: str, parents: Iterable[str], message: str, *, sign: bool = False) -> str:
        """A commit that no ref points to yet. `sign` follows the user's `commit.gpgsign`."""
        options = [word for parent in parents for word in ("-p", parent)]
        signing = "--gpg-sign" if sign and self._signs else "--no-gpg-sign"
        text = message.replace("\0", "").encode(errors="replace")
        return self("commit-tree", signing, *options, tree, stdin=text, env=self._identity)

    def exclude(self, *patterns: str) -> None:
        """Ignore files without touching the user's `.gitignore`."""
        file = self.common / "info" / "exclude"
        known = file.read_bytes().splitlines() if file.exists() else []
        if missing := [pattern for pattern in patterns if pattern.encode() not in known]:
            file.parent.mkdir(exist_ok=True)
            with file.open("a") as stream:
                stream.write("".join(f"\n{pattern}" for pattern in missing) + "\n")

    @functools.cached_property
    def _signs(self) -> bool:
        return self.ask("config", "--type=bool", "commit.gpgsign")[1] == "true"

    @functools.cached_property
    def _identity(self) -> dict[str, str]:
        unknown = [role for role in ("AUTHOR", "COMMITTER") if not self.ask("var", f"GIT_{role}_IDENT")[0]]
        return {f"GIT_{role}_{part}": value for role in unknown for part, value in _STAND_IN.items()}


def _spawn(
    argv: list[str], folder: Path, stdin: bytes = b"", env: Mapping[str, str] | None = None
) -> "subprocess.CompletedProcess[bytes]":
    """In a session of its own and never killed, so that git finishes a write and leaves no lock file behind."""
    try:
        child = subprocess.Popen(
            argv,
            cwd=folder,
            env=process.environment(LC_ALL="C", GIT_TERMINAL_PROMPT="0", GIT_OPTIONAL_LOCKS="0", **env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            pass_fds=process.lifelines.get(),
        )
    except FileNotFoundError as error:
        if not folder.is_dir():
            raise GitError(f"The folder {folder} is gone.") from error
        raise GitError("git is not on PATH.", "Install git 2.38 or newer.") from error
    with child:
        stdout, stderr = child.communicate(stdin)
    return subprocess.CompletedProcess(argv, child.returncode, stdout, stderr)
