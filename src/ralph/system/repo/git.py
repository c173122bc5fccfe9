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
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ralph.errors import RalphError
from ralph.system import files
from ralph.system.process import Env
from ralph.system.repo import spawn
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
_STAND_IN = {"NAME": "Ralph", "EMAIL": "ralph@localhost"}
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
        done = spawn.run(["git", "rev-parse", *asked], folder)
        if not done.ok:
            if "not a git repository" in done.stderr:
                return None
            raise GitError(f"git cannot use {folder}: {one_line(done.stderr, 500)}")
        root, directory, common = map(Path, done.stdout.splitlines())
        return cls(root, directory, directory.parent.parent if common.name == PRIVATE_REFS else common)

    @classmethod
    def require(cls, folder: Path) -> "Git":
        if git := cls.find(folder):
            return git
        raise RalphError(f"{folder} is not in a git repository.", "Run `ralph init` or `git init` there.")

    @classmethod
    def create(cls, root: Path, dir: Path | None = None) -> "Git":
        """Make a repository for `root`. With `dir`, it is kept there and leaves no trace in `root`."""
        directory = dir or root / ".git"
        directory.mkdir(parents=True, exist_ok=True)
        git = cls(root, directory, directory)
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
            settings += [_NO_HOOKS, *(f"hook.{name}.enabled=false" for name in self._hooks)]
        options = [word for setting in settings for word in ("-c", setting)]
        return ["git", f"--git-dir={self.dir}", f"--work-tree={self.root}", "--literal-pathspecs", *options, *args]

    def __call__(self, *args: str, stdin: bytes = b"", env: Env = None, hooks: bool = False, check: bool = True) -> str:
        """Give a command's output, less its last line end. Without `check`, that of one that fails will do."""
        done = spawn.run(self.argv(*args, hooks=hooks), self.root, stdin, env)
        if check:
            self._check(args[0], done)
        return done.stdout.removesuffix("\n")

    def raw(self, *args: str, stdin: bytes = b"", env: Env = None) -> bytes:
        return os.fsencode(self._check(args[0], spawn.run(self.argv(*args), self.root, stdin, env)))

    def fields(self, *args: str, stdin: bytes = b"", env: Env = None, check: bool = True) -> list[str]:
        """Split the output of a command that was given `-z`."""
        return self(*args, stdin=stdin, env=env, check=check).split("\0")[:-1]

    def ask(self, *args: str) -> tuple[bool, str]:
        """Run a command whose failure is an answer. Returns whether it succeeded, and its output."""
        done = spawn.run(self.argv(*args), self.root)
        return done.ok, done.stdout.removesuffix("\n")

    def resolve(self, revision: str) -> str | None:
        return self("rev-parse", "--verify", "--quiet", "--end-of-options", revision, check=False) or None

    def branch(self) -> str | None:
        """Name the current branch, or None on a detached HEAD."""
        plain = _HEAD_ON_BRANCH.fullmatch(files.read_text(self.dir / "HEAD"))
        if plain and "ref:" not in files.read_text(self.common / plain[1]):  # a branch may stand for another
            return plain[2]
        return self("symbolic-ref", "--quiet", "HEAD", check=False).removeprefix("refs/heads/") or None

    def head(self) -> tuple[str, str]:
        """Give the current commit and branch. Each is empty if there is none."""
        branch = self.branch()
        header, _ = self._look_up("info", f"refs/heads/{branch}" if branch else "HEAD")
        return header[0] if header else "", branch or ""

    def default_branch(self) -> str | None:
        remote = self("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD", check=False)
        names = [remote.removeprefix("refs/remotes/origin/"), "main", "master", self.config("init.defaultBranch")]
        return next((name for name in names if name and self.resolve(f"refs/heads/{name}")), None)

    def config(self, key: str) -> str:
        return self("config", "--get", key, check=False)

    def settings(self, *query: str, stdin: bytes = b"") -> list[tuple[str, str]]:
        """List the keys and values that `git config` finds. A key that stands alone has the value "true"."""
        found = (each.partition("\n") for each in self.fields("config", "-z", *query, stdin=stdin, check=False))
        return [(key, value if has_value else "true") for key, has_value, value in found]

    def is_set(self, key: str) -> bool:
        """Tell whether a setting is true."""
        return self("config", "--type=bool", key, check=False) == "true"

    def configured_hooks(self, event: str) -> list[str]:
        """List the shell commands that git's config has for an event, in order. Git before 2.54 runs none."""
        if not self._hooks:
            return []
        listed = self("hook", "list", "-z", event, hooks=True, check=False)
        return [self.config(f"hook.{name}.command") for name in listed.split("\0") if name in self._hooks]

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

    def commit(self, tree: str, parents: Iterable[str], message: str, *, sign: bool = False, env: Env = None) -> str:
        """Make a commit that no ref points to yet. `sign` follows the user's `commit.gpgsign`."""
        text = redact(message).replace("\0", "").encode(errors="replace")
        signs = sign and self._signs
        if not (signs or env):
            lines = [f"tree {self.tree(tree)}", *(f"parent {self._id('commit', each)}" for each in parents)]
            return self.save("commit", os.fsencode("\n".join([*lines, *self._signatures(), "\n"])) + text)
        unknown = [role for role, identity in self._identities.items() if not identity]
        env = {**identity_for(unknown), **(env or {})}
        options = [word for parent in parents for word in ("-p", parent)]
        with tempfile.NamedTemporaryFile() as file:
            file.write(text)
            file.flush()
            argv = self.argv("commit-tree", "--gpg-sign" if signs else "--no-gpg-sign", *options, "-F", file.name, tree)
            return self._check("commit-tree", spawn.run(argv, self.root, env=env, dies_with_ralph=signs)).strip()

    def ignored_among(self, paths: Iterable[str]) -> set[str]:
        """Pick the paths that an ignore rule covers, whether or not they are tracked."""
        asked = joined(f"./{path}" for path in paths)
        if not asked:
            return set()
        command = "--no-literal-pathspecs", "check-ignore", "--no-index", "-z", "--stdin"
        return {path.removeprefix("./") for path in self.fields(*command, stdin=asked, check=False)}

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
        return {role: self("var", f"GIT_{role}_IDENT", check=False) for role in ("AUTHOR", "COMMITTER")}

    @property
    def _hooks(self) -> set[str]:
        return _hooks_in_config(self.common, files.stamp(self.common / "config"))

    def _check(self, command: str, done: spawn.Completed) -> str:
        """Give the output of a command, or raise the error that explains its failure."""
        if done.ok:
            return done.stdout
        said = done.stderr or done.stdout
        # Git does not always give the cause when it cannot write a file.
        if "unable to" in said and self.root.is_dir() and shutil.disk_usage(self.root).free < _LEAST_FREE:
            raise files.disk_full(self.root)
        if "No space left on device" in said or "Out of diskspace" in said:
            raise files.disk_full(self.dir)
        if denied := _DENIED.search(said):
            raise PermissionDenied(
                f"Ralph has no permission to read or change {one_line(denied[1], 300)}.",
                "Correct its owner or mode (`chown`, `chmod u+rw`), or move it away, and start again. "
                "The work is kept.",
            )
        raise GitError(f"`git {command}` failed: {one_line(said, 500)}")

    def _signatures(self) -> Iterator[str]:
        for role, identity in self._identities.items():
            if not (identity and f"GIT_{role}_DATE" in os.environ):
                person = identity.rsplit(" ", 2)[0] or "{NAME} <{EMAIL}>".format_map(_STAND_IN)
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


def identity_for(roles: Iterable[str], **more: str) -> dict[str, str]:
    """Give the variables that make Ralph a commit's AUTHOR or COMMITTER."""
    return {f"GIT_{role}_{part}": value for role in roles for part, value in (_STAND_IN | more).items()}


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
    return set(re.findall(r"hook\.([^\0]+)\.command\0", spawn.run(asked, Path(os.sep)).stdout))
