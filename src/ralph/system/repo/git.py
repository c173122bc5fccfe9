"""Git's command line, with its quirks handled once."""

import errno
import functools
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ralph.errors import RalphError
from ralph.system import files
from ralph.system.repo import locks, spawn
from ralph.text import listing, one_line, redact

_SETTINGS = (
    "submodule.recurse=false",
    "gc.auto=0",  # these three would leave a daemon behind
    "maintenance.auto=false",
    "core.fsmonitor=false",
    "core.splitIndex=false",  # an index is copied as one file
    "core.safecrlf=false",
    "core.ignoreStat=false",  # it hides every edit
    "color.ui=false",
)
_NO_HOOKS = f"core.hooksPath={os.devnull}"
_STAND_IN = {"NAME": "Ralph", "EMAIL": "ralph@localhost"}
_MOST_LOCKS = 5
_LEAST_FREE = 2**16  # bytes
_DENIED = re.compile(r"""^(?:error|fatal): [^'"(\n]*\(?['"](.+)['"]\)?: Permission denied""", re.MULTILINE)
PRIVATE_REFS = "ralph-private-refs"  # in a worktree's git directory; see `call.private_refs`


class GitError(RalphError):
    pass


class PermissionDenied(GitError):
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
        if done.returncode:
            return None
        root, directory, common = map(Path, os.fsdecode(done.stdout).splitlines())
        return cls(root, directory, directory.parent.parent if common.name == PRIVATE_REFS else common)

    @classmethod
    def require(cls, folder: Path) -> "Git":
        if git := cls.find(folder):
            return git
        raise RalphError(f"{folder} is not in a git repository.", "Run `ralph init` or `git init` there.")

    @classmethod
    def create(cls, root: Path, dir: Path | None = None) -> "Git":
        """Make a repository for `root`. With `dir`, it is kept there and leaves no trace in `root`."""
        git = cls(root, dir or root / ".git", dir or root / ".git")
        git.dir.mkdir(parents=True, exist_ok=True)
        git("init", "--quiet", *(["--template="] if dir else []))
        return git

    def argv(self, *args: str, hooks: bool = False) -> list[str]:
        """Build a command line for `process.run`, which suits commands that use the network or the user's hooks."""
        settings = list(_SETTINGS)
        if not hooks:
            named = _hooks_in_config(self.common, files.stamp(self.common / "config"))
            settings += [_NO_HOOKS, *(f"hook.{name}.enabled=false" for name in named)]
        options = [word for setting in settings for word in ("-c", setting)]
        return ["git", f"--git-dir={self.dir}", f"--work-tree={self.root}", "--literal-pathspecs", *options, *args]

    def raw(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, hooks: bool = False) -> bytes:
        done = _spawn(self.argv(*args, hooks=hooks), self.root, stdin, env)
        if done.returncode:
            raise _failure(args[0], done, self)
        return done.stdout

    def __call__(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, hooks: bool = False
    ) -> str:
        return os.fsdecode(self.raw(*args, stdin=stdin, env=env, hooks=hooks)).removesuffix("\n")

    def fields(self, *args: str, env: Mapping[str, str] | None = None) -> list[str]:
        """Split the output of a command that was given `-z`."""
        return os.fsdecode(self.raw(*args, env=env)).split("\0")[:-1]

    def ask(self, *args: str, stdin: bytes = b"") -> tuple[bool, str]:
        """Run a command whose failure is an answer. Returns whether it succeeded, and its output."""
        done = _spawn(self.argv(*args), self.root, stdin)
        return done.returncode == 0, os.fsdecode(done.stdout).removesuffix("\n")

    def resolve(self, revision: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", revision)[1] or None

    def branch(self) -> str | None:
        """Name the current branch, or None on a detached HEAD."""
        return self.ask("symbolic-ref", "--quiet", "HEAD")[1].removeprefix("refs/heads/") or None

    def default_branch(self) -> str | None:
        remote = self.ask("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")[1]
        names = [remote.removeprefix("refs/remotes/origin/"), "main", "master", self.config("init.defaultBranch")]
        return next((name for name in names if name and self.resolve(f"refs/heads/{name}")), None)

    def config(self, key: str) -> str:
        return self.ask("config", "--get", key)[1]

    def configured_hooks(self, event: str) -> list[str]:
        """List the shell commands that git's config has for an event, in order. Git before 2.54 runs none."""
        known = _hooks_in_config(self.common, files.stamp(self.common / "config"))
        if not known:
            return []
        listed = os.fsdecode(_spawn(self.argv("hook", "list", "-z", event, hooks=True), self.root).stdout)
        return [self.config(f"hook.{name}.command") for name in listed.split("\0") if name in known]

    def contains(self, tip: str, commit: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", commit, tip)[0]

    def tree(self, commit: str) -> str:
        return self("rev-parse", "--verify", "--end-of-options", f"{commit}^{{tree}}")

    def read(self, tree: str, path: str) -> bytes | None:
        done = _spawn(self.argv("cat-file", "blob", f"{tree}:{path}"), self.root)
        return None if done.returncode else done.stdout

    def commit(
        self,
        tree: str,
        parents: Iterable[str],
        message: str,
        *,
        sign: bool = False,
        env: Mapping[str, str] | None = None,
    ) -> str:
        """Make a commit that no ref points to yet. `sign` follows the user's `commit.gpgsign`."""
        env = {**self._identity, **(env or {})}
        options = [word for parent in parents for word in ("-p", parent)]
        text = redact(message).replace("\0", "").encode(errors="replace")
        if not (sign and self._signs):
            return self("commit-tree", "--no-gpg-sign", *options, tree, stdin=text, env=env)
        with tempfile.NamedTemporaryFile() as file:
            file.write(text)
            file.flush()
            argv = self.argv("commit-tree", "--gpg-sign", *options, "-F", file.name, tree)
            done = _spawn(argv, self.root, env=env, dies_with_ralph=True)
        if done.returncode:
            raise _failure("commit-tree", done, self)
        return done.stdout.decode().strip()

    def ignored_among(self, paths: Iterable[str]) -> set[str]:
        """Pick the paths that an ignore rule covers, whether or not they are tracked."""
        asked = joined(f"./{path}" for path in paths)
        if not asked:
            return set()
        answer = self.ask("--no-literal-pathspecs", "check-ignore", "--no-index", "-z", "--stdin", stdin=asked)[1]
        return {path.removeprefix("./") for path in answer.split("\0")[:-1]}

    def exclude(self, *patterns: str) -> None:
        """Ignore files without touching the user's `.gitignore`."""
        file = self.common / "info" / "exclude"
        known = file.read_bytes().splitlines() if file.exists() else []
        if missing := [pattern for pattern in patterns if pattern.encode() not in known]:
            file.parent.mkdir(exist_ok=True)
            with file.open("a") as stream:
                stream.write("".join(f"\n{pattern}" for pattern in missing) + "\n")

    @functools.cached_property
    def ignores_case(self) -> bool:
        return self.ask("config", "--type=bool", "core.ignoreCase")[1] == "true"

    @functools.cached_property
    def _signs(self) -> bool:
        return self.ask("config", "--type=bool", "commit.gpgsign")[1] == "true"

    @functools.cached_property
    def _identity(self) -> dict[str, str]:
        unknown = [role for role in ("AUTHOR", "COMMITTER") if not self.ask("var", f"GIT_{role}_IDENT")[0]]
        return {f"GIT_{role}_{part}": value for role in unknown for part, value in _STAND_IN.items()}


def joined(paths: Iterable[str]) -> bytes:
    """Encode paths for a command that was given `-z --stdin`."""
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


@functools.lru_cache
def _hooks_in_config(common: Path, stamp: object) -> set[str]:
    """Name the hooks that git 2.54 and later run whatever `core.hooksPath` says. `stamp` only keys the cache."""
    asked = ["git", f"--git-dir={common}", "config", "-z", "--name-only", "--get-regexp", r"^hook\..+\.command$"]
    keys = os.fsdecode(_spawn(asked, Path(os.sep)).stdout).split("\0")[:-1]
    return {key.removeprefix("hook.").removesuffix(".command") for key in keys}


def _spawn(
    argv: list[str],
    folder: Path,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    *,
    dies_with_ralph: bool = False,
) -> spawn.Completed:
    """Run git, and again after each lock that was in its way."""
    try:
        for _ in range(_MOST_LOCKS):
            done = spawn.run(argv, folder, stdin, env, dies_with_ralph=dies_with_ralph)
            lock = locks.named_in(os.fsdecode(done.stderr)) if done.returncode else None
            if lock is None:
                break
            locks.wait(folder / lock, folder)
    except FileNotFoundError as error:
        if not folder.is_dir():
            raise GitError(f"The folder {folder} is gone.") from error
        raise GitError("git is not on PATH.", "Install git 2.38 or newer.") from error
    except spawn.Stalled as stalled:
        raise GitError(
            f"git waited for {listing(stalled.waited_for) or 'a program that it started'}, which did not answer.",
            "If that signs commits or filters files, unlock it or log in, and start again. The work is kept.",
        ) from stalled
    return done


def _is_full(said: str, folder: Path) -> bool:
    """Tell whether the disk is why git could not write a file, of which it does not always give the cause."""
    return "unable to" in said and folder.is_dir() and shutil.disk_usage(folder).free < _LEAST_FREE


def _failure(command: str, done: spawn.Completed, git: Git) -> Exception:
    said = os.fsdecode(done.stderr or done.stdout)
    if os.strerror(errno.ENOSPC) in said or "Out of diskspace" in said or _is_full(said, git.root):
        return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(git.root if _is_full(said, git.root) else git.dir))
    if denied := _DENIED.search(said):
        return PermissionDenied(
            f"Ralph has no permission to read or change {one_line(denied[1], 300)}.",
            "Correct its owner or mode (`chown`, `chmod u+rw`), or move it away, and start again. The work is kept.",
        )
    return GitError(f"`git {command}` failed: {one_line(said, 500)}")
