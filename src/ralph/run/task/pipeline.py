"""The tasks in flight: which builds on which, whose change awaits its verdict, and who has a workspace."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ralph.gates.result_cache import code_of
from ralph.run.workspace.drafts import Draft, Tip
from ralph.run.workspace.main_checkout import MainCheckout
from ralph.run.workspace.workspaces import Workspace
from ralph.system import interrupt
from ralph.system.repo import merging
from ralph.verify.base_trees import BaseTrees


class Withdrawn(Exception):
    """A task's work is not to land now, since what it builds on did not, or the user has closed it. It is kept."""


@dataclass(eq=False)
class InFlight:
    """A task, from the start of an iteration to its end."""

    task: str
    after: Sequence["InFlight"]  # the tasks whose unverified work it builds on, in their order
    worker: int  # the lowest number that no other task in flight had
    claim: Draft | None = None  # its work, while that awaits a verdict and others may build on it
    is_with_judge: bool = False  # its claim has come as far as the judge
    is_stale: bool = False  # a claim that it was built on has been refused since
    has_landed: bool = False
    is_withdrawn: bool = False

    @property
    def waits_for(self) -> list["InFlight"]:
        return [each for each in self.after if not each.has_landed]


class Pipeline:
    """Lets the threads of a run wait for each other. All of its state changes under one condition."""

    def __init__(self, main: MainCheckout, trees: BaseTrees, workspaces: Sequence[Workspace]) -> None:
        self.size = len(workspaces)
        self._main = main
        self._trees = trees
        self._free = list(workspaces)
        self._tasks: list[InFlight] = []
        self._changed = threading.Condition()

    @property
    def tasks(self) -> list[InFlight]:
        return list(self._tasks)

    @property
    def claimed(self) -> list[InFlight]:
        """The tasks that no agent is needed for, unless their verdict is a refusal."""
        return [each for each in self.tasks if (each.claim or each.has_landed) and not each.is_withdrawn]

    @property
    def unlanded(self) -> list[InFlight]:
        return [each for each in self.claimed if not each.has_landed]

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        """Change what others may be waiting for."""
        with self._changed:
            yield
            self._changed.notify_all()

    def wait(self, until: Callable[[], object], flight: InFlight | None = None) -> None:
        """Wait until something is true. Raises `Withdrawn` if that happens to the task first."""
        with self._changed:
            while True:
                interrupt.check()
                if flight and flight.is_withdrawn:
                    raise Withdrawn
                if until():
                    return
                self._changed.wait(interrupt.POLL_SECONDS)

    def enter(self, task: str, after: Sequence[InFlight]) -> InFlight:
        with self.changing():
            worker = min(set(range(len(self._tasks) + 1)) - {each.worker for each in self._tasks})
            flight = InFlight(task, after, worker, is_withdrawn=any(each.is_withdrawn for each in after))
            self._tasks.append(flight)
        return flight

    def leave(self, flight: InFlight) -> None:
        with self.changing():
            self._tasks.remove(flight)
            flight.after = ()
            flight.claim = None
            flight.is_withdrawn = not flight.has_landed
            for each in self._tasks:
                each.is_withdrawn |= any(earlier.is_withdrawn for earlier in each.after)

    def offer(self, flight: InFlight, claim: Draft | None) -> None:
        """Let later tasks build on a claim, or with None take it back."""
        with self.changing():
            flight.claim = claim
            flight.is_with_judge = False
            for each in self._tasks:
                each.is_stale |= claim is None and flight in each.after

    def await_judge(self, flight: InFlight) -> None:
        """Wait until the claims under a task's are with their judges, so that the earliest is the first to get one."""
        self.wait(lambda: all(each.is_with_judge or not each.claim for each in flight.waits_for), flight)

    def reach_judge(self, flight: InFlight) -> None:
        with self.changing():
            flight.is_with_judge = True

    def base_for(self, flight: InFlight) -> Tip | None:
        """Give a commit that holds the claims that a task builds on, or None if those have all landed.

        It waits while one of them is being repaired, so a refused change is put right before later work goes on.
        """
        while True:
            with self._changed:
                self.wait(lambda: all(each.claim for each in flight.waits_for), flight)
                claims = [each.claim for each in flight.waits_for if each.claim]
                flight.is_stale = False
            if not claims:
                return None
            if base := self._stacked(claims):
                return base
            self.wait(lambda: [each.claim for each in flight.waits_for] != claims, flight)  # noqa: B023

    @contextlib.contextmanager
    def workspace(self, key: str) -> Iterator[Workspace]:
        """Hold a workspace: the one that has this draft if it is free, and else one that has no other."""
        drafts = self._main.drafts
        with self._changed:
            self.wait(lambda: self._free)
            chosen = max(self._free, key=lambda each: (each.last == key, not drafts.get(each.last)))
            self._free.remove(chosen)
        try:
            yield chosen
        finally:
            with self.changing():
                self._free.append(chosen)

    def _stacked(self, claims: Sequence[Draft]) -> Tip | None:
        """Put claims on the tip. None if one conflicts, which the merge queue will tell its task."""
        checkout, git, tip = self._main.checkout, self._main.git, self._main.tip
        tree = tip.tree
        for claim in claims:
            is_same_code = code_of(checkout, tree) == code_of(checkout, claim.base.tree)
            merged = replayed(self._main, claim, claim.base.tree if is_same_code else tree)
            if merged.conflicts:
                return None
            tree = merged.tree
        self._trees.expect(tree, like=claims[-1].tree)
        return Tip(git.commit(tree, [tip.commit], "Work that awaits its verdict"), tree, is_ahead=True)


def replayed(main: MainCheckout, draft: Draft, onto: str) -> merging.Merged:
    """Put a draft's work on a tree."""
    if onto == draft.base.tree:
        return merging.Merged(draft.tree)
    return merging.replay(main.git, draft.base.commit, draft.tree, onto)
