"""The user's commit hooks, as they were before any agent ran. Ralph commits with plumbing, so it runs them itself."""

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from ralph.config import Config
from ralph.errors import RalphError
from ralph.journal.events import Finding
from ralph.system import files, process
from ralph.system.checkout import Checkout
from ralph.system.git import Git
from ralph.system.sandbox import Sandbox
from ralph.text import clip, one_line, printable
from ralph.verify.rules import paths

_SETTING = "core.hooksPath"
_RUNS = 3  # a formatter fails when it rewrites a file, and one formatter may give work to another
_OUTPUT_LIMIT = 4000
_NOT_FOUND = (126, 127)  # the shell's codes for a program that it cannot start


class _Script(Struct, frozen=True):
    data: bytes
    mode: int
    link: str


class Hooks:
    """Records the hooks when it is made, so make it before the first agent runs."""

    def __init__(self, checkout: Checkout, config: Config, logs: Path) -> None:
        self._checkout, self._git, self._logs = checkout, checkout.git, logs
        self._sandbox = Sandbox(config.sandbox, checkout.root)
        self._timeout = config.quality.timeout
        self._folder = _folder(self._git) if checkout.is_shared else None
        self._settings = files.read(self._git.common / "config")
        self._setting = self._local_setting() if b"hookspath" in (self._settings or b"").lower() else ""
        self._scripts = self._read_scripts()

    def repair(self) -> list[str]:
        """Undo changes to the hooks that git does not track, and name them. What is replaced is kept with the logs."""
        repaired = []
        if (settings := files.read(self._git.common / "config")) != self._settings:
            self._settings = settings
            if self._local_setting() != self._setting:
                change = ("--replace-all", _SETTING, self._setting) if self._setting else ("--unset-all", _SETTING)
                self._git("config", "--local", *change)
                repaired.append(_SETTING)
        scripts = self._read_scripts()
        changed = [file for file in self._scripts | scripts if self._scripts.get(file) != scripts.get(file)]
        for file in self._untracked(changed):
            self._put_back(file)
            repaired.append(os.path.relpath(file, self._git.root))
        return repaired

    def pre_commit(self, base: str, tree: str) -> tuple[list[Finding], str]:
        """Run the hook of `base` with `tree` staged. Returns its refusal, and the tree as the hook left the files."""
        if not self._folder or not (self._is_installed("pre-commit") or self._is_in_tree(self._folder / "pre-commit")):
            return [], tree
        checkout = self._checkout
        trusted = {change.path: change.old for change in checkout.changes(base, tree) if self._is_hook(change.path)}
        with checkout.swapped(checkout.overlay(tree, trusted)):
            shown = after = checkout.indexed()
            if not self._is_installed("pre-commit"):
                return [], tree
            for _ in range(_RUNS):
                before, (outcome, after) = after, self._run_on_files()
                if outcome.ok or outcome.ending != "exited" or after == before:
                    break
        if outcome.code in _NOT_FOUND:
            self._require_tools(base)
        rewritten = {change.path: change.new for change in checkout.changes(shown, after) if change.path not in trusted}
        cure = "Fix what it reports. The hook is the user's: a change to it has no effect on this task."
        log = str(self._log("pre-commit"))
        refusal = Finding("pre-commit", f"The pre-commit hook {self._how(outcome)}.", cure, _said(outcome), log)
        return [] if outcome.ok else [refusal], checkout.overlay(tree, rewritten)

    def message(self, text: str) -> str:
        """The commit message as prepare-commit-msg and commit-msg leave it."""
        hooks = {"prepare-commit-msg": ("message",), "commit-msg": ()}
        if not (installed := [name for name in hooks if self._is_installed(name)]):
            return text
        with self._scratch() as scratch:
            draft = scratch / "COMMIT_EDITMSG"
            draft.write_text(text.rstrip("\n") + "\n", errors="replace")
            for name in installed:
                if not (outcome := self._run(name, scratch, str(draft), *hooks[name])).ok:
                    subject = one_line(text.partition("\n")[0])
                    raise RalphError(f"The {name} hook {self._how(outcome)} on `{subject}`: {_said(outcome)}")
            return self._git("stripspace", stdin=files.read(draft) or b"") or text

    def post_commit(self) -> None:
        """As in git, its failure changes nothing."""
        if self._is_installed("post-commit"):
            with self._scratch() as scratch:
                self._run("post-commit", scratch)

    def _require_tools(self, base: str) -> None:
        """A hook that lacks a program without the change too is nothing that an agent can put right."""
        with self._checkout.swapped(base), self._scratch() as scratch:
            outcome = self._run("pre-commit", scratch)
        if outcome.code in _NOT_FOUND:
            raise RalphError(
                f"The pre-commit hook cannot run: {one_line(outcome.stdout)}",
                "Install what it needs or activate the project's environment, and run Ralph again. The work is kept.",
            )

    def _run_on_files(self) -> tuple[process.Outcome, str]:
        """Of the files that the hook creates, those that it stages belong to the commit."""
        checkout, foreign = self._checkout, set(self._checkout.foreign)
        with self._scratch() as scratch:
            outcome = self._run("pre-commit", scratch)
            tree = checkout.snapshot(adopt=False)
            if created := checkout.foreign - foreign:
                staged = self._git.fields("ls-files", "-z", env={"GIT_INDEX_FILE": str(scratch / "index")})
                checkout.foreign -= created.intersection(staged)
                tree = checkout.snapshot()
        return outcome, tree

    def _run(self, name: str, scratch: Path, *args: str) -> process.Outcome:
        assert self._folder
        git, env = self._git, self._sandbox.environment()
        search_path = os.pathsep.join([git("--exec-path"), *os.get_exec_path(env)])
        env |= {"GIT_INDEX_FILE": str(scratch / "index"), "GIT_EDITOR": ":", "PATH": search_path}
        argv = ["sh", "-c", '"$0" "$@"', str(self._folder / name), *args]  # as in git, a script needs no `#!` line
        confined = self._sandbox.wrap(argv, writable=[git.dir, git.common])
        try:
            return process.run(process.Command(confined, git.root, env, timeout=self._timeout, log=self._log(name)))
        finally:
            self.repair()  # a hook runs the agent's code

    @contextlib.contextmanager
    def _scratch(self) -> Iterator[Path]:
        """A folder with a copy of the index, which a hook may change as it likes."""
        with tempfile.TemporaryDirectory(dir=self._checkout.state) as folder:
            shutil.copy2(self._checkout.index, Path(folder) / "index")
            yield Path(folder)

    def _log(self, name: str) -> Path:
        return self._logs / "hooks" / f"{name}-{self._checkout.indexed()[:10]}.log"

    def _how(self, outcome: process.Outcome) -> str:
        return "failed" if outcome.ending == "exited" else f"did not end within {self._timeout:g} seconds"

    def _is_installed(self, name: str) -> bool:
        return self._folder is not None and (self._folder / name).is_file() and os.access(self._folder / name, os.X_OK)

    def _is_in_tree(self, file: Path) -> bool:
        return file.is_relative_to(self._git.root) and not file.is_relative_to(self._git.common)

    def _is_hook(self, path: str) -> bool:
        file = self._git.root / path
        is_run = any(script.link and file == hook.resolve() for hook, script in self._scripts.items())
        return is_run or paths.is_hook(path)

    def _local_setting(self) -> str:
        return self._git.ask("config", "--local", "--get", _SETTING)[1]

    def _read_scripts(self) -> dict[Path, _Script]:
        """Of a folder in the work tree, which may hold much else, only the hooks and husky's launcher."""
        folder = self._folder
        if not folder or not folder.is_dir():
            return {}
        whole = folder.is_relative_to(self._git.common) or folder.name == "_"
        return {
            file: _Script(b"", 0, str(file.readlink()))
            if file.is_symlink()
            else _Script(file.read_bytes(), file.stat().st_mode, "")
            for file in folder.iterdir()
            if not file.is_dir() and file.suffix != ".sample" and (whole or "commit" in file.name)
        }

    def _untracked(self, scripts: list[Path]) -> list[Path]:
        """Tracked hooks are left to the diff rules, since a task may have to change them."""
        inside = {str(file.relative_to(self._git.root)): file for file in scripts if self._is_in_tree(file)}
        listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *inside)
        visible = self._git.fields(*listing, env={"GIT_INDEX_FILE": str(self._checkout.index)}) if inside else []
        tracked = {inside[path] for path in visible if not self._checkout.is_foreign(path)}
        return [file for file in scripts if file not in tracked]

    def _put_back(self, file: Path) -> None:
        if os.path.lexists(file):
            kept = self._logs / "hooks" / f"replaced-{time.time_ns()}"
            kept.mkdir(parents=True)
            shutil.move(file, kept / file.name)
        if script := self._scripts.get(file):
            file.parent.mkdir(parents=True, exist_ok=True)
            if script.link:
                file.symlink_to(script.link)
            else:
                files.write(file, script.data)
                file.chmod(script.mode)


def _folder(git: Git) -> Path:
    """A new worktree lacks a folder that git ignores, such as husky's, and borrows the main checkout's."""
    named = git("rev-parse", "--git-path", "hooks", hooks=True)
    own, main = (Path(os.path.normpath(root / named)) for root in (git.root, git.common.parent))
    return main if main.is_dir() and not own.is_dir() else own


def _said(outcome: process.Outcome) -> str:
    return clip(printable(outcome.stdout).strip(), _OUTPUT_LIMIT)
