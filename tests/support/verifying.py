"""A repository, and a verifier that judges what a shell command does to it."""

import json
import os
import shutil
import subprocess
import sys

from msgspec.structs import replace

from ralph import config
from ralph.journal.events import GateRan, Notice
from ralph.system import sandbox
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git
from ralph.verify.base_trees import BaseTrees
from ralph.verify.change import Change
from ralph.verify.verifier import Verifier
from support import tools
from support.project import CALC, PATIENCE, QUICK_PYTEST, TEST_CALC

PYTHON = {"calc.py": CALC, "tests/test_calc.py": TEST_CALC}
UNITTEST = f"{sys.executable} -m unittest"


def gates(*commands, quality="", **named):
    """A ralph.toml. A gate is a command, or a table of its settings; the first without a name is `test`."""
    tables = {**dict(zip(("test",), commands, strict=False)), **named}
    text = f"[quality]\n{quality}\n"
    for name, table in tables.items():
        table = {"name": name, **({"command": table} if isinstance(table, str) else table)}
        text += "[[quality.checks]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
    return {"ralph.toml": text}


def node_modules():
    packages = "jest@30.5.2", "mocha@11.7.4", "vitest@3.2.4", "eslint@9.39.1", "typescript@5.9.3", "prettier@3.6.2"
    return tools.npm(*packages) / "node_modules"


def use_toolchain(monkeypatch, name):
    """Put `node`, `go` or `cargo` within reach of gates that run with a throwaway HOME."""
    if name == "go":
        folder = tools.conda("go-nocgo=1.26.3") / "bin"
        cache = sandbox.caches()["GOCACHE"]  # confined tests use this one, and would compile the standard library
        shutil.copytree(tools.go_cache(folder / "go"), cache, copy_function=tools.link_or_copy, dirs_exist_ok=True)
        monkeypatch.setenv("GOCACHE", str(cache))
        monkeypatch.setenv("CGO_ENABLED", "0")
        # Of a checkout in /tmp, a confined mutant sees only what is on PATH.
        monkeypatch.setenv("PATH", os.pathsep.join([str(folder), str(folder.parent), os.environ["PATH"]]))
        return
    tools.program(name)
    monkeypatch.setenv("npm_config_update_notifier", "false")
    real = tools.REAL_ENVIRONMENT
    monkeypatch.setenv("RUSTUP_HOME", real.get("RUSTUP_HOME", f"{real['HOME']}/.rustup"))


class Repo:
    def __init__(self, root):
        self.dir, self.scratch, self.events = root / "project", root / "scratch", []
        self.scratch.mkdir()

    def create(self, files, *, flags=None, **options):
        self.write({".gitignore": "node_modules\ntarget/\n", **files})
        self.sh("git init -q -b main && git add -A && git -c user.name=T -c user.email=t@example.test commit -qm Start")
        return self.start_again(flags, **options)

    def start_again(self, flags=None, **options):
        """Be the next run, which has only what is on disk."""
        self.checkout = Checkout(Git.require(self.dir))
        self.checkout.reset("HEAD")
        self.base = self.checkout.indexed()
        settings = config.load(self.dir, flags, {"quality.quick_seconds": PATIENCE})  # no gate is slow by chance
        self.trees = BaseTrees(self.checkout, settings, self.events.append, self.scratch / "logs", **options)
        self.verifier, self.last = Verifier(self.trees), None
        return self

    def python(self, files=None, check=QUICK_PYTEST, **options):
        return self.create({**PYTHON, **gates(check), **(files or {})}, **options)

    def write(self, files):
        for name, text in files.items():
            if text is not None:
                (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
                (self.dir / name).write_text(text)

    def sh(self, script):
        return subprocess.run(["sh", "-ec", script], cwd=self.dir, check=True, text=True, stdout=subprocess.PIPE).stdout

    def standing(self):
        return self.trees.standing(self.base)

    def attempt(self, script="", files=None, *, claimed=True, declared=False, command=""):
        self.standing()
        self.write(files or {})
        self.sh(script)
        tree = self.checkout.snapshot()
        extra = self.trees.supplies.local().differing(self.checkout)
        change = Change(self.base, tree, "T", command, declared, extra=extra)
        if self.last:
            change = replace(change, failed=self.last.findings, is_repeat=self.last.tree == tree)
        verdict = self.verifier.verify(change) if claimed else self.verifier.measure(change)
        assert self.checkout.snapshot(adopt=False) == tree, "verifying has changed the files"
        self.checkout.shift(tree, verdict.tree)
        self.last = verdict if verdict.findings else None
        return verdict

    def land(self, verdict):
        files = self.trees.bookkeeping(verdict)
        entries = {path: data and self.checkout.store(path, data) for path, data in files.items()}
        self.base = self.checkout.overlay(verdict.tree, entries)
        self.checkout.shift(verdict.tree, self.base)
        self.trees.adopt(verdict, self.base)

    def accept(self):
        self.trees.accept(self.base)
        self.base = self.checkout.snapshot()

    def undo(self):
        self.checkout.shift(self.checkout.snapshot(), self.base)

    def stages(self):
        return [event.stage for event in self.events if isinstance(event, GateRan)]

    def notices(self):
        return "\n".join(event.text for event in self.events if isinstance(event, Notice))


def messages(findings):
    return [finding.message for finding in getattr(findings, "findings", findings)]


def said(verdict):
    return "\n".join(f"{each.check}: {each.message}\n{each.detail}" for each in verdict.findings)
