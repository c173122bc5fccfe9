"""Calls of agents that assess work: the judge, reviewers and the supervisor.

They start in a throwaway copy of the tree, in which the agents' instructions and settings are those of the base.
"""

import contextlib
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from ralph.agents import instructions
from ralph.agents.model import Reply
from ralph.config import Role
from ralph.journal.events import Notice
from ralph.run.session.calls import RoleCall
from ralph.run.session.session import Session
from ralph.system import interrupt
from ralph.text import listing
from ralph.workspace.folder import Folder, throwaway

_SIDE_BY_SIDE = 8
_looking = threading.Lock()  # reviewers share a copy


@dataclass(frozen=True)
class Copy:
    files: Folder
    folder: Path  # the project in it
    plan: frozenset[str]  # the plan and the progress log, which are no code
    is_code: Callable[[str], bool] = lambda _: True  # whether an edit of any other file voids a reply

    def changed_code(self) -> list[str]:
        """List the files under review that an agent has edited or removed here."""
        with _looking:
            changed = [path for path in self.files.changed() if path not in self.plan and self.is_code(path)]
        return [path for path in changed if not instructions.is_instruction(path) and not instructions.is_log(path)]


@contextlib.contextmanager
def copy_of(session: Session, tree: str, base: str, documents: Iterable[str] = ()) -> Iterator[Copy]:
    """Hold a copy of a tree with the instructions of the commit `base`. Without a base, they are the tree's own.

    It also gets those of a plan's `documents` that git does not track, since the prompt names them.
    """
    checkout = session.checkout
    if base:
        tree = checkout.overlay(tree, {each.path: each.old for each in instructions.changed(checkout, base, tree)})
    with throwaway(checkout, tree, head=base) as files:
        for path in documents:
            source, target = session.folder / path, (files.checkout.folder / path).resolve()
            if source.is_file() and target.is_relative_to(files.root) and not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target)
        yield Copy(files, files.checkout.folder, frozenset(checkout.pinned))


def ask(session: Session, copy: Copy, role: Role, prompt: str, *, task: str = "", attempt: int = 0) -> Reply:
    """Make one call in a copy, with tools that only read."""
    return make(session, copy, RoleCall(role, lambda: prompt, copy.folder, task=task, attempt=attempt))


def ask_all(
    session: Session,
    copy: Copy,
    role: Role,
    prompts: Sequence[str],
    each: Callable[[int, Reply], None] = lambda *_: None,
) -> list[Reply]:
    """Make several such calls side by side. `each` gets a reply and its index as soon as it is there."""

    def ask_one(index: int) -> Reply:
        reply = ask(session, copy, role, prompts[index])
        each(index, reply)
        return reply

    session.check()
    budget = session.config.budget  # calls in flight would pass a cap together, so under one they go in turn
    with interrupt.pool(1 if budget.max_cost or budget.max_tokens or budget.max_window else _SIDE_BY_SIDE) as pool:
        asked = [interrupt.submit(pool, partial(ask_one, index)) for index in range(len(prompts))]
        return [future.result() for future in asked]


def make(session: Session, copy: Copy, call: RoleCall) -> Reply:
    """Make a call in a copy. If the code there has changed, the reply is of some other tree, and comes back empty."""
    reply = session.caller.call(replace(call, in_copy=True))
    if changed := copy.changed_code():
        text = f"An agent changed {listing(changed)} in its copy of the work, so its answer does not count."
        session.emit(Notice(text, "warning", task=call.task))
        return replace(reply, text="")
    # Paths into the copy become relative, or the worker would go there to fix what they name.
    return replace(reply, text=reply.text.replace(f"{copy.folder}/", ""))
