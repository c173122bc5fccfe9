"""Running gates in the agent's own folder, for projects that pass nowhere else."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from ralph.gates.place import Site, Subject, Traces
from ralph.journal.events import Emit, Notice
from ralph.system.repo import rewrites
from ralph.system.repo.checkout import Checkout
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
        site = _Folder(subject, self._emit, checkout.folder, env, _head(checkout))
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


class _Folder(Struct):
    subject: Subject
    emit: Emit
    folder: Path
    env: Mapping[str, str]
    head: str | None  # as the gates found it

    def tidy(self) -> Traces:
        checkout, tree = self.subject.checkout, self.subject.tree
        checkout.foreign.add(checkout.new_files(), made_by_gate=True)
        found = checkout.snapshot(adopt=False)
        if found == tree or _head(checkout) != self.head:  # the user has committed meanwhile
            return Traces([], left_files=False)
        changes = checkout.changes(tree, found)
        ref = checkout.rescue(found, "What changed while the gates ran")
        checkout.shift(found, tree)
        paths = listing(change.path for change in changes)
        text = f"{paths} changed while the gates ran. Ralph put that back, and kept it in {ref}."
        self.emit(Notice(text, "warning", task=self.subject.task))
        return Traces(changes, left_files=False)

    def reset(self) -> None:
        """What a gate has left here cannot be told from what the user has made meanwhile, so it stays."""


def _head(checkout: Checkout) -> str | None:
    return (checkout.host or checkout.git).resolve("HEAD")
