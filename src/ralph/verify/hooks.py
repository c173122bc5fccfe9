"""The user's commit hooks, as they were before any agent ran. Ralph commits with plumbing, so it runs them itself."""

import contextlib
import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ralph.config import Config
from ralph.errors import RalphError
from ralph.journal.events import Concern, Finding
from ralph.system import files, process
from ralph.system.repo import hook_files, rewrites
from ralph.system.repo.checkout import Checkout
from ralph.system.sandbox import Sandbox
from ralph.text import clip, one_line, printable
from ralph.verify.rules import paths

_RUNS = 3  # a formatter fails when it rewrites a file, and one formatter may give work to another
_OUTPUT_LIMIT = 4000
_NOT_FOUND = (126, 127)  # the shell's codes for a program that it cannot start


class Hooks:
    """Runs the user's commit hooks as they are when this is made, which must be before the first agent runs."""

    def __init__(self, checkout: Checkout, config: Config, logs: Path) -> None:
        self._checkout = checkout
        self._git = checkout.git
        self._logs = logs
        self._sandbox = Sandbox(config.sandbox, checkout.root)
        self._timeout = config.quality.timeout
        self._folder: Path | None = None
        self._configured: Mapping[str, Sequence[str]] = {}
        self._linked: set[Path] = set()
        if checkout.is_user_repo:
            checkout.hooks = recorded = hook_files.record(checkout.git)
            self._folder, self._configured = Path(recorded.folder), recorded.commands
            self._linked = {(self._folder / name).resolve() for name, each in recorded.scripts.items() if each.link}

    def pre_commit(self, base: str, tree: str) -> tuple[list[Finding], str]:
        """Run the hook of `base` with `tree` staged. Returns its refusal, and the tree as the hook left the files."""
        if not self._folder or not (self._commands("pre-commit") or hook_files.is_in_tree(self._git, self._folder)):
            return [], tree
        checkout = self._checkout
        trusted = {path: old for path, old in checkout.entries(tree, base).items() if self._is_hook(path)}
        with rewrites.program_running(checkout), checkout.swapped(checkout.overlay(tree, trusted)):
            shown = after = checkout.indexed()
            if not self._commands("pre-commit"):
                return [], tree
            for _ in range(_RUNS):
                before = after
                outcome, after = self._run_on_files()
                if outcome.ok or outcome.ending != "exited" or after == before:
                    break
        if outcome.code in _NOT_FOUND:
            self._require_tools(base)
        rewritten = {change.path: change.new for change in checkout.changes(shown, after) if change.path not in trusted}
        cure = "Fix what it reports. The hook is the user's: a change to it has no effect on this task."
        said = clip(printable(outcome.stdout).strip(), _OUTPUT_LIMIT)
        log = str(self._log("pre-commit"))
        refusal = Finding("pre-commit", f"The pre-commit hook {self._how(outcome)}.", cure, said, log)
        return [] if outcome.ok else [refusal], checkout.overlay(tree, rewritten)

    def message(self, wordings: Sequence[str]) -> tuple[str, tuple[Concern, ...]]:
        """Give the first wording that the message hooks accept, as they leave it.

        The words are Ralph's and say nothing of the work, so if all are refused the first is used, with a concern.
        """
        hooks = {"prepare-commit-msg": ("message",), "commit-msg": ()}
        installed = [name for name in hooks if self._commands(name)]
        if not installed:
            return wordings[0], ()
        refusals = []
        with self._scratch() as scratch:
            draft = scratch / "COMMIT_EDITMSG"
            for text in wordings:
                draft.write_text(text.rstrip("\n") + "\n", errors="replace")
                for name in installed:
                    outcome = self._run(name, scratch, str(draft), *hooks[name])
                    if not outcome.ok:
                        refusals.append((name, outcome))
                        break
                else:
                    return self._git("stripspace", stdin=files.read(draft) or b"") or text, ()
        name, outcome = refusals[0]
        cure = "Reword the commit, and set `[loop] commit_subject` to suit the hook."
        said = f"The {name} hook {self._how(outcome)} on this commit's message: {one_line(outcome.stdout, 300)}"
        return wordings[0], (Concern("note", f"{said.rstrip('.')}. {cure}"),)

    def post_commit(self) -> None:
        """Run the post-commit hook. As in git, its failure changes nothing."""
        if self._commands("post-commit"):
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
        checkout = self._checkout
        checkout.foreign.add(checkout.new_files())
        with self._scratch() as scratch:
            outcome = self._run("pre-commit", scratch)
            if created := checkout.new_files():
                staged = self._git.fields("ls-files", "-z", env={"GIT_INDEX_FILE": str(scratch / "index")})
                checkout.foreign.add(set(created).difference(staged))
        return outcome, checkout.snapshot()

    def _run(self, name: str, scratch: Path, *args: str) -> process.Outcome:
        git = self._git
        env = self._sandbox.environment()
        search_path = os.pathsep.join([git("--exec-path"), *os.get_exec_path(env)])
        env |= {"GIT_INDEX_FILE": str(scratch / "index"), "GIT_EDITOR": ":", "PATH": search_path}
        # Each has a shell of its own, as in git, and so a script needs no `#!` line.
        calls = (
            shlex.join(["sh", "-c", f'{each} "$@"' if args else each, name, *args]) for each in self._commands(name)
        )
        argv = ["sh", "-c", " && ".join(calls)]
        confined = self._sandbox.wrap(argv, writable=[git.dir, git.common])
        try:
            return process.run(process.Command(confined, git.root, env, timeout=self._timeout, log=self._log(name)))
        finally:
            self._checkout.restore_hooks()  # a hook runs the agent's code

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

    def _commands(self, name: str) -> list[str]:
        """List an event's hooks as git runs them: those in its config, and then the file."""
        commands = list(self._configured.get(name, ()))
        if self._folder and (self._folder / name).is_file() and os.access(self._folder / name, os.X_OK):
            commands.append(shlex.quote(str(self._folder / name)))
        return commands

    def _is_hook(self, path: str) -> bool:
        return self._git.root / path in self._linked or paths.is_hook(path)
