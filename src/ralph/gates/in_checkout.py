"""Running gates in the agent's own folder, for projects that pass nowhere else."""

import contextlib
from collections.abc import Iterator, Mapping

from ralph.gates.place import Site, Subject, Traces
from ralph.journal.events import Emit, Notice
from ralph.system.repo import rewrites
from ralph.text import listing
from ralph.workspace.in_place import backups
from ralph.workspace.supplies import Supplies


class InCheckout:
    """Another tree than the files' is swapped in for as long as its gates run."""

    is_clean = False

    def __init__(self, supplies: Supplies, emit: Emit) -> None:
        self._supplies = supplies
        self._emit = emit

    @contextlib.contextmanager
    def visit(self, subject: Subject) -> Iterator[Site]:
        checkout = subject.checkout
        env = self._supplies.environment(subject.tree, checkout.root, subject.defined.gates)
        site = _Folder(subject, env, self._emit)
        with (
            rewrites.program_running(checkout),
            checkout.swapped(subject.tree),
            backups.protecting(checkout) as warnings,
        ):
            try:
                if self._supplies.prepare(subject.defined.config, site.folder, site.env):
                    site.tidy()
                yield site
            except BaseException:
                site.tidy()
                raise
        for text in warnings:
            self._emit(Notice(text, "warning", task=subject.task))

    def fingerprint(self, subject: Subject) -> object:
        return None


class _Folder:
    def __init__(self, subject: Subject, env: Mapping[str, str], emit: Emit) -> None:
        self.folder = subject.checkout.folder
        self.env = env
        self._subject = subject
        self._emit = emit
        self._git = subject.checkout.host or subject.checkout.git
        self._head = self._git.resolve("HEAD")

    def tidy(self) -> Traces:
        checkout, tree = self._subject.checkout, self._subject.tree
        checkout.foreign.add(checkout.new_files(), made_by_gate=True)
        found = checkout.snapshot(adopt=False)
        if found == tree or self._git.resolve("HEAD") != self._head:  # the user has committed meanwhile
            return Traces([], left_files=False)
        changes = checkout.changes(tree, found)
        ref = checkout.rescue(found, "What changed while the gates ran")
        checkout.shift(found, tree)
        paths = listing(change.path for change in changes)
        text = f"{paths} changed while the gates ran. Ralph put that back, and kept it in {ref}."
        self._emit(Notice(text, "warning", task=self._subject.task))
        return Traces(changes, left_files=False)

    def reset(self) -> None:
        """What a gate has left here cannot be told from what the user has made meanwhile, so it stays."""
