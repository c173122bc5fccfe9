"""The repository's remote, through git. Fetches go to Ralph's own refs, so issues do not compete for a lock."""

import base64
import re
from collections.abc import Callable

from ralph.delivery.forges.http import Token, Unavailable
from ralph.delivery.forges.remote import split_remote
from ralph.errors import RalphError
from ralph.system import process
from ralph.system.repo import worktrees
from ralph.system.repo.git import Git
from ralph.text import clip, conceal

_SECONDS = 1800  # a pre-push hook may run the tests
_NO_CREDENTIALS = re.compile("could not read (Username|Password)|Authentication failed")
_MOVED = re.compile(r"\((fetch first|non-fast-forward|stale info)\)|cannot lock ref")
_OUTAGE = re.compile(r"Could not resolve host|Failed to connect|Connection (refused|reset|timed out)|error: 5\d\d")
_PASSWORD_IN_URL = re.compile(r"(?<=://)[^/@\s]+@")


class Moved(RalphError):
    """Someone else has pushed to the ref."""


class Upstream:
    """One remote. `token` gives the forge's token for a server such as `https://example.com`, or nothing."""

    def __init__(self, git: Git, name: str, token: Callable[[str], Token | None]) -> None:
        self.git = git
        self.name = name
        self._token = token
        self._lent = ""  # the token that git is given
        self._header = ""  # that holds it. It goes through the environment, so that it is in no file or command line.
        self._login: tuple[str, ...] = ()  # the options with which git sends that

    @property
    def url(self) -> str:
        if not (written := self.git.config(f"remote.{self.name}.url")):
            raise RalphError(
                f"This repository has no remote `{self.name}`.",
                f"Add it with `git remote add {self.name} URL`, or set `repo.remote` in .wralph/config.yaml.",
            )
        # `url.<base>.insteadOf` may turn an alias into the forge's address, or that address into a mirror's.
        return written if "." in split_remote(written)[0] else self.git("remote", "get-url", self.name)

    def default_branch(self) -> str:
        """Ask the remote. The HEAD of a plain git server often names no branch, and then this clone's counts."""
        listed = self._run("ls-remote", "--symref", self.name, "HEAD") or ""
        found = re.search(r"^ref: refs/heads/(\S+)\tHEAD$", listed, re.MULTILINE)
        if not (name := found[1] if found else self.git.default_branch()):
            raise RalphError(
                f"The remote `{self.name}` has no default branch.",
                "Push your main branch, or set `repo.base_branch` in .wralph/config.yaml.",
            )
        return name

    def fetch(self, ref: str, into: str) -> str | None:
        """Fetch the remote's `ref` into a local one, and return its commit, or None if there is no such ref."""
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=")
        found = self._run("fetch", *options, self.name, f"+{ref}:{into}")
        return None if found is None else self.git.resolve(into)

    def push(self, commit: str, ref: str, *, lease: str | None = None, hooks_in: Git | None = None) -> None:
        """Push forward, or with `lease` from that very commit ("" for a new ref). An empty `commit` deletes `ref`."""
        force = [] if lease is None else [f"--force-with-lease={ref}:{lease}"]
        self._run("push", "--no-follow-tags", *force, self.name, f"{commit}:{ref}", hooks_in=hooks_in)

    def rehearse_push(self, commit: str, ref: str = "refs/heads/ralph-trial") -> None:
        """Raise if this account may not push. Nothing is changed."""
        self._run("push", "--dry-run", self.name, f"+{commit}:{ref}")

    def _run(self, verb: str, *args: str, hooks_in: Git | None = None, logins: int = 2) -> str | None:
        """Run git, and return its output, or None if the remote lacks the ref.

        One of the `logins` is for a token that may have expired, and one for its successor.
        """
        git = hooks_in or self.git
        lent = self._lent
        env = process.environment(LC_ALL="C", GIT_TERMINAL_PROMPT="0", RALPH_PUSHING="1", RALPH_GIT_LOGIN=self._header)
        command = process.Command(
            git.argv(*self._login, verb, *args, hooks=bool(hooks_in)), git.root, env, timeout=_SECONDS
        )
        done = process.run(command)
        if not done.ok and verb == "fetch" and "worktrees/" in done.stderr:  # another issue's was being made
            with worktrees.unchanging(git):
                done = process.run(command)
        if done.ok:
            return done.stdout
        if verb == "fetch" and "couldn't find remote ref" in done.stderr:
            return None
        if _NO_CREDENTIALS.search(done.stderr) and logins and self._log_in(refused=lent):
            return self._run(verb, *args, hooks_in=hooks_in, logins=logins - 1)
        said = _PASSWORD_IN_URL.sub("", clip(f"{done.stdout}\n{done.stderr}".strip(), 2000)) or "It timed out."
        kind = Unavailable if _OUTAGE.search(done.stderr) else RalphError
        if verb == "push" and _MOVED.search(done.stderr):
            kind = Moved
        raise kind(
            f"`git {verb}` failed:\n{said}",
            f"Make sure that `git {verb} {self.name}` works without a question, and run the command again.",
        )

    def _log_in(self, refused: str) -> bool:
        """Lend git the forge's token, and tell whether that is another than the one that was refused."""
        server = split_remote(self.url)[0]
        token = self._token(server)
        if not (token and token.renew(refused)):
            return False
        basic = base64.b64encode(f"x-access-token:{token.value}".encode()).decode()
        conceal(basic)
        self._header = f"Authorization: Basic {basic}"
        self._login = f"--config-env=http.{server}/.extraHeader=RALPH_GIT_LOGIN", "-c", "http.followRedirects=false"
        self._lent = token.value
        return True
