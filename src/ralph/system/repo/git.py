"""Git's command line, with its quirks handled once."""

import contextlib
import functools
import hashlib
import os
import re
import shutil
import tempfile
import threading
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ralph.errors import RalphError
from ralph.system import files
from ralph.system.repo import locks, spawn
from ralph.system.repo.spawn import GitError as GitError
from ralph.text import one_line, redact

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
STAND_IN = {"NAME": "Ralph", "EMAIL": "ralph@localhost"}
_MOST_LOCKS = 5
_LEAST_FREE = 2**16  # bytes
_DENIED = re.compile(r"""^(?:error|fatal): [^'"(\n]*\(?['"](.+)['"]\)?: Permission denied""", re.MULTILINE)
# The names that mean the same in every work tree, and that fit on a line.
_SHARED_NAME = re.compile(r"(?:[0-9a-f]{40,64}|refs/heads/[\w./-]+)(?:\^\{\w+\}|:(?!\.\.?/)[ -~]*)?")
_HEAD_ON_BRANCH = re.compile(r"ref: (refs/heads/(?!\.invalid\n)(.+))\n")  # with reftable, the file does not tell
PRIVATE_REFS = "ralph-private-refs"  # in a worktree's git directory; see `in_place.private_refs`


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

    @staticmethod
    @functools.lru_cache
    def bare(directory: Path) -> "Git":
        """Give the repository in a git directory, for commands that need no files."""
        return Git(directory, directory, directory)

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

    def fields(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, check: bool = True
    ) -> list[str]:
        """Split the output of a command that was given `-z`. Without `check`, its failure is an answer."""
        output = self(*args, stdin=stdin, env=env) if check else self.ask(*args, stdin=stdin)[1]
        return output.split("\0")[:-1]

    def ask(self, *args: str, stdin: bytes = b"") -> tuple[bool, str]:
        """Run a command whose failure is an answer. Returns whether it succeeded, and its output."""
        done = _spawn(self.argv(*args), self.root, stdin)
        return done.returncode == 0, os.fsdecode(done.stdout).removesuffix("\n")

    def resolve(self, revision: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", revision)[1] or None

    def branch(self) -> str | None:
        """Name the current branch, or None on a detached HEAD."""
        plain = _HEAD_ON_BRANCH.fullmatch(os.fsdecode(files.read(self.dir / "HEAD") or b""))
        if plain and "ref:" not in files.read_text(self.common / plain[1]):  # a branch may stand for another
            return plain[2]
        return self.ask("symbolic-ref", "--quiet", "HEAD")[1].removeprefix("refs/heads/") or None

    def head(self) -> tuple[str, str]:
        """Give the current commit and branch. Each is empty if there is none."""
        branch = self.branch()
        header, _ = self._look_up("info", f"refs/heads/{branch}" if branch else "HEAD")
        return header[0] if header else "", branch or ""

    def default_branch(self) -> str | None:
        remote = self.ask("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")[1]
        names = [remote.removeprefix("refs/remotes/origin/"), "main", "master", self.config("init.defaultBranch")]
        return next((name for name in names if name and self.resolve(f"refs/heads/{name}")), None)

    def config(self, key: str) -> str:
        return self.ask("config", "--get", key)[1]

    def is_set(self, key: str) -> bool:
        """Tell whether a setting is true."""
        return self.ask("config", "--type=bool", key)[1] == "true"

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
        return self._id("tree", commit)

    def read(self, tree: str, path: str, *, follow_links: bool = False) -> bytes | None:
        """Read a file of a tree or commit, if it has one there."""
        return self.load(f"{tree}:{path}", follow_links=follow_links)

    def load(self, name: str, kind: str = "blob", *, follow_links: bool = False) -> bytes | None:
        """Give the content of an object, if there is one of that name and kind."""
        header, content = self._look_up("contents", name, follow_links=follow_links)
        return content if header[1:-1] == [kind] else None

    def size(self, name: str) -> int | None:
        """Give the size of a blob, if there is one of that name."""
        header, _ = self._look_up("info", name)
        return int(header[-1]) if header[1:-1] == ["blob"] else None

    def save(self, kind: str, content: bytes) -> str:
        """Store a loose object, and return its id. Most are trees, whose ids do not compress, so it is not tried."""
        data = b"%s %d\0%s" % (kind.encode(), len(content), content)
        id = self.new_hash(data).hexdigest()
        objects = self.common / "objects"
        folder, mode = objects / id[:2], objects.stat().st_mode  # a group may share the repository
        with contextlib.suppress(OSError):
            os.utime(folder / id[2:])  # it is there already, and now too new to be pruned
            return id
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            folder.chmod(mode)
        draft = folder / f"tmp_obj_{threading.get_native_id()}"  # git prunes one of this name that a kill leaves
        draft.unlink(missing_ok=True)
        draft.write_bytes(zlib.compress(data, level=0))
        draft.chmod(mode & 0o444)
        draft.replace(folder / id[2:])
        return id

    def new_hash(self, data: bytes = b"") -> "hashlib._Hash":
        """Start a hash of the kind that names this repository's objects."""
        return hashlib.sha256(data) if self.shared._is_sha256 else hashlib.sha1(data, usedforsecurity=False)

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
        text = redact(message).replace("\0", "").encode(errors="replace")
        if not (sign or env):  # it is only for Ralph's own use
            lines = [f"tree {self.tree(tree)}", *(f"parent {self._id('commit', each)}" for each in parents)]
            return self.save("commit", os.fsencode("\n".join([*lines, *self._signatures(), "\n"])) + text)
        env = {**self._stand_in, **(env or {})}
        options = [word for parent in parents for word in ("-p", parent)]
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
        text = files.read_text(file)
        known = set(text.splitlines())
        if missing := [pattern for pattern in patterns if pattern not in known]:
            files.write(file, "\n".join([text, *missing, ""]))

    @functools.cached_property
    def shared(self) -> "Git":
        """The repository as all its work trees have it: the objects, and the real refs."""
        return Git.bare(self.common)

    @functools.cached_property
    def ignores_case(self) -> bool:
        return self.is_set("core.ignoreCase")

    @functools.cached_property
    def _signs(self) -> bool:
        return self.is_set("commit.gpgsign")

    @functools.cached_property
    def _is_sha256(self) -> bool:
        return self("rev-parse", "--show-object-format") == "sha256"

    @functools.cached_property
    def _identities(self) -> dict[str, str]:
        """The author's and the committer's name, address and date. Each is empty if git does not know them."""
        return {role: self.ask("var", f"GIT_{role}_IDENT")[1] for role in ("AUTHOR", "COMMITTER")}

    @property
    def _stand_in(self) -> dict[str, str]:
        unknown = [role for role, identity in self._identities.items() if not identity]
        return {f"GIT_{role}_{part}": value for role in unknown for part, value in STAND_IN.items()}

    def _signatures(self) -> Iterator[str]:
        for role, identity in self._identities.items():
            if not (identity and f"GIT_{role}_DATE" in os.environ):
                person = identity.rsplit(" ", 2)[0] or "{NAME} <{EMAIL}>".format_map(STAND_IN)
                identity = f"{person} {int(time.time())} {time.strftime('%z')}"
            yield f"{role.lower()} {identity}"

    def _id(self, kind: str, name: str) -> str:
        header, _ = self._look_up("info", f"{name}^{{{kind}}}")
        if not header:
            raise GitError(f"git knows no {kind} `{one_line(name)}`.")
        return header[0]

    def _look_up(self, command: str, name: str, *, follow_links: bool = False) -> tuple[list[str], bytes]:
        """Ask the repository's reader. For an object that exists, the first line has its id, kind and size."""
        if not _SHARED_NAME.fullmatch(name) and not (name := self.resolve(name) or ""):
            return [], b""
        header, content = _reader(self.common, follow_links).ask(command, name)
        return header if header[-1].isdecimal() else [], content


def joined(paths: Iterable[str]) -> bytes:
    """Encode paths for a command that was given `-z --stdin`."""
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


@functools.lru_cache(maxsize=8)
def _reader(common: Path, follow_links: bool) -> spawn.ObjectReader:
    options = ["--follow-symlinks"] if follow_links else []
    return spawn.ObjectReader(["git", f"--git-dir={common}", "cat-file", "--batch-command", *options])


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
    for _ in range(_MOST_LOCKS):
        done = spawn.run(argv, folder, stdin, env, dies_with_ralph=dies_with_ralph)
        lock = locks.named_in(os.fsdecode(done.stderr)) if done.returncode else None
        if lock is None:
            break
        locks.wait(folder / lock, folder)
    return done


def _is_full(said: str, folder: Path) -> bool:
    """Tell whether the disk is why git could not write a file, of which it does not always give the cause."""
    return "unable to" in said and folder.is_dir() and shutil.disk_usage(folder).free < _LEAST_FREE


def _failure(command: str, done: spawn.Completed, git: Git) -> Exception:
    said = os.fsdecode(done.stderr or done.stdout)
    if _is_full(said, git.root):
        return files.disk_full(git.root)
    if "No space left on device" in said or "Out of diskspace" in said:
        return files.disk_full(git.dir)
    if denied := _DENIED.search(said):
        return PermissionDenied(
            f"Ralph has no permission to read or change {one_line(denied[1], 300)}.",
            "Correct its owner or mode (`chown`, `chmod u+rw`), or move it away, and start again. The work is kept.",
        )
    return GitError(f"`git {command}` failed: {one_line(said, 500)}")
