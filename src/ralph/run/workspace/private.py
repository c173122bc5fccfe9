"""Private workspaces for a run's agents. Nothing lives only in one: its files can be set from a draft at any time."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from ralph.agents import instructions
from ralph.journal.events import Emit
from ralph.run.workspace.drafts import Draft, Tip
from ralph.run.workspace.main_checkout import MainCheckout
from ralph.run.workspace.outside_changes import OutsideChanges
from ralph.run.workspace.workspaces import Absorb, Workspace, conclude, extend, keep_cut_off, report_kept
from ralph.system import files, slots
from ralph.system.repo import rewrites
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.foreign import covering
from ralph.system.repo.git import Git
from ralph.verify.base_trees import BaseTrees
from ralph.workspace import folder, local_files
from ralph.workspace.dependencies import Care, SetupFailed
from ralph.workspace.worker import Loan, WorkerFolder


class Pool(list[Workspace]):
    """The private workspaces that a run holds. `documents` are files of the plan's, which git may not track."""

    def __init__(
        self, main: MainCheckout, trees: BaseTrees, stack: contextlib.ExitStack, documents: Sequence[str]
    ) -> None:
        super().__init__()
        self.main = main
        self.trees = trees
        untracked = filter(instructions.is_instruction, main.home.untracked())
        self.documents = [*map(main.home.relative, documents), *untracked]
        self.outside = OutsideChanges(main.home)
        self._stack = stack

    def grow(self, count: int) -> None:
        """Hold at least so many workspaces. Call it in the thread that opened the pool."""
        while len(self) < count:
            slot = self._stack.enter_context(slots.first_free(_slots(self.main.home.git)))
            workspace = Private(self, WorkerFolder(slot, self.main.home))
            self._stack.callback(workspace.release)
            if not workspace.last:
                workspace.show(self.main.tip, self.main.tip.tree)
            self.append(workspace)


@contextlib.contextmanager
def pool(main: MainCheckout, trees: BaseTrees, count: int, documents: Sequence[str] = ()) -> Iterator[Pool]:
    """Hold private workspaces, each at the tip or with unfinished work."""
    with contextlib.ExitStack() as stack:
        held = Pool(main, trees, stack, documents)
        held.grow(count)
        first = main.tip.tree
        yield held
        if trees.supplies.origin.root == main.home.root:  # else the work is not for that checkout
            trees.supplies.say_what_to_install(first, main.tip.tree)


class Private(Workspace):
    """A folder of Ralph's, with a repository of its own."""

    in_place = False

    def __init__(self, pool: Pool, place: WorkerFolder) -> None:
        super().__init__(pool.main, place.checkout, pool.trees.supplies)
        self.checkout.pinned = pool.main.checkout.pinned
        self._pool = pool
        self._folder = place
        self._care: Care = "thorough"  # an agent whose work did not land may have edited the packages
        if loan := self._folder.loan.get():  # an earlier run has left unfinished work here
            self.last = loan.purpose
            self.checkout.foreign.add(loan.foreign)

    def take(self, key: str, onto: Tip | None = None) -> Draft:
        checkout = self.checkout
        draft = self._on_top(key, onto or self.main.tip)
        is_here = self._holds(key)
        others = self.show(draft.base, draft.tree)
        if not is_here:
            self.supplies.clear(self._folder, others)
            checkout.foreign.release(checkout.foreign)
        checkout.foreign.add(self.supplies.local().files)
        self._set_up_if_possible(draft.tree)
        self._lend_plan()
        if not is_here:
            there = set(filter(checkout.has, others))
            if self._prepare(draft) or any(there.isdisjoint(covering(path)) for path in checkout.foreign):
                there = set(checkout.others())
            draft = replace(draft, ignored=tuple(there))
            if extra := local_files.stored_in(self.drafts.extra(key)):
                local_files.place(checkout.root, extra)
                # What was kept out of the tree stays out, such as a file of the user's that an attempt has moved.
                checkout.foreign.add(extra.keys() & checkout.new_files())
        self.last = key
        draft = self.drafts.save(replace(draft, folder=str(checkout.folder)))
        checkout.foreign.add(draft.untracked)
        self.supplies.hide_from_git(self._folder)
        lent = {path: str(file.source) for path, file in self.supplies.local().files.items()}
        self._folder.lend(
            Loan(key, checkout.indexed(), draft.base.commit, self.main.branch, list(draft.untracked), lent)
        )
        return draft

    def set_up(self, tree: str) -> None:
        gates = self._pool.trees.defined(self.main.tip.tree).gates
        if self.supplies.furnish(self.checkout, tree, gates, self._care):
            self._folder.put_back(tree)
        self._care = "usual"

    def show(self, tip: Tip, tree: str) -> list[str]:
        self._folder.loan.clear()
        if self._holds(self.last):
            self.drafts.save(replace(self.drafts[self.last], folder=""))
        return self._folder.show(tree, tip.commit, self.main.branch)

    @contextlib.contextmanager
    def call(self, key: str, emit: Emit, absorb: Absorb) -> Iterator[None]:
        try:
            yield
        finally:
            _collect(self.main, self._folder, emit, absorb)

    def outside_changes(self) -> list[str]:
        with self.main.lock:
            return self._pool.outside.take_news()

    def discard(self, key: str) -> str:
        ref = ""
        if self._holds(key):
            self.freeze(key)
        if draft := self.drafts.get(key):
            loose = {path: files.read(self.drafts.extra(key) / path) for path in (*draft.hidden, *draft.untracked)}
            entries = {path: self.checkout.store(path, data) for path, data in loose.items() if data is not None}
            whole = self.checkout.overlay(draft.tree, entries)
            if whole != draft.base.tree:
                ref = self.checkout.rescue(whole, "Unfinished work")
        self.drafts.drop(key)
        self._care = "thorough"
        return ref

    def release(self) -> None:
        """Leave the folder for the next run. It goes on showing unfinished work, if it holds any."""
        loan = self._folder.loan.get()
        if loan and not self.drafts.get(loan.purpose):
            self._folder.loan.clear()
        self.supplies.local().withdraw(self.checkout.root)

    def _holds(self, key: str) -> bool:
        draft = self.drafts.get(key)
        return draft is not None and self.last == key and draft.folder == str(self.checkout.folder)

    def _prepare(self, draft: Draft) -> bool:
        """Generate code as a room does, and tell whether there is any. What that makes is no part of the work."""
        checkout = self.checkout
        defined = self._pool.trees.defined(draft.base.tree)
        if not defined.config.quality.prepare:
            return False
        env = self.supplies.environment(draft.tree, checkout.root, defined.gates)
        with contextlib.suppress(SetupFailed):  # the room will say so
            self.supplies.prepare(defined.config, checkout.folder, env)
        self._folder.put_back(draft.tree)
        checkout.foreign.add(path for path in checkout.new_files() if path not in draft.untracked)
        return True

    def _view(self, scratch: Path) -> Checkout:
        return self._folder.look(scratch)

    def _lend_plan(self) -> None:
        """Give the agent the plan as it is now, and the documents and instructions that git does not track."""
        checkout = self.checkout
        documents = [path for path in self._pool.documents if not checkout.has(path)]
        checkout.foreign.add(documents)
        wanted = self.main.checkout.contents(list(checkout.pinned)) | self.main.home.contents(documents)
        for path, data in wanted.items():
            file = checkout.root / path
            if data is not None and not path.startswith("../") and data != files.read(file):
                files.remove(file)
                files.write(file, data)


def recover(main: MainCheckout, emit: Emit) -> None:
    """Take in what was done in the folders that hold unfinished work: by an agent whose run died, or by the user."""
    for slot in slots.unused(_slots(main.git)):
        worker = WorkerFolder(slot, main.home)
        checkout = worker.checkout
        loan = worker.loan.get()
        draft = loan and main.drafts.get(loan.purpose)
        if not (loan and draft and draft.folder == str(checkout.folder) and checkout.folder.is_dir()):
            worker.forget_unfinished()
            worker.loan.clear()
            continue
        worker.repair_index(loan.tree)
        checkout.recover()
        rewrites.undo(checkout)
        report_kept(checkout, emit)
        _collect(main, worker, emit, main.hold)
        keep_cut_off(checkout, main.drafts[loan.purpose], emit)


def remove(main: MainCheckout, emit: Emit) -> None:
    """Delete the workspaces of a checkout that is about to go. Their work is taken into its drafts first."""
    recover(main, emit)
    for slot in slots.unused(_slots(main.git)):
        slots.empty(slot)


def _collect(main: MainCheckout, worker: WorkerFolder, emit: Emit, absorb: Absorb) -> None:
    """Make the files the draft that the folder is lent for."""
    loan = worker.loan.get()
    if loan is None:
        return
    result = worker.collect(loan)
    if result.tree != loan.tree:
        extend(main.drafts, loan.purpose, result)
    conclude(result, emit, absorb)
    worker.settle(loan, result)


def _slots(git: Git) -> Path:
    """Name the pool of one checkout's workers. Drafts belong to a checkout, and so do the folders that show them."""
    return folder.pool(git, "work" if git.dir == git.common else f"work-{files.slug(git.dir.name)}")
