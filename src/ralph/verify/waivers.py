"""The changes to tests and checks on a branch that a judge has already allowed."""

from collections.abc import Collection

from ralph.config import Config
from ralph.journal.events import Landed
from ralph.journal.store import Journal, Record
from ralph.system.repo.checkout import Checkout
from ralph.verify import rules


def known(journal: Journal, checkout: Checkout, config: Config, *, start: str | None, head: str, tree: str) -> set[str]:
    """List the findings that the journal has as waived for the work from `start` to `tree`, which builds on `head`.

    A trailer alone proves nothing, since anyone can write one. It only shows where a task's commit went in a rebase.
    """
    landings = [record for record in journal.read(Landed) if record.event.waived]
    if not landings:
        return set()
    on_branch = _commits_by_task(checkout, start, head)
    places = {}
    for record in landings:
        commit = on_branch.get((record.event.task, record.run)) or _if_squashed(checkout, record, start, tree)
        if commit:
            places[record.seq] = commit
    waivers: set[str] = set()
    for record in reversed(landings):
        if record.seq in places:
            # A check that was weakened further gives the same finding, so a later change voids its file's waivers.
            since = rules.check(
                checkout, checkout.git.tree(places[record.seq]), tree, config, named=config.quality.gates
            )
            void = {_file(finding.message) for finding in since if finding.waivable and finding.message not in waivers}
            waivers |= {message for message in record.event.waived if _file(message) not in void}
    return waivers


def _commits_by_task(checkout: Checkout, start: str | None, head: str) -> dict[tuple[str, str], str]:
    """Map each task, with the run that landed it, to its commit on the branch."""
    trailers = "%x00".join(f"%(trailers:key=Ralph-{name},valueonly,separator=%x01)" for name in ("Task", "Run"))
    span = f"{start}..{head}" if start else head
    fields = checkout.git.fields("log", "-z", "--no-show-signature", f"--format=%H%x00{trailers}", span, "--")
    rows = zip(fields[::3], fields[1::3], fields[2::3], strict=True)
    return {(task, run): commit for commit, task, runs in rows for run in runs.split("\x01")}


def _if_squashed(checkout: Checkout, record: Record[Landed], start: str | None, tree: str) -> str | None:
    """Return a landing's commit if the work brings the very files that were allowed in it."""
    git, commit = checkout.git, record.event.commit

    def versions(revision: str, paths: Collection[str]) -> list[str | None]:
        return [git.resolve(f"{revision}:{path}") for path in paths]

    if not (start and git.resolve(f"{commit}^")):
        return None
    named = {_file(message) for message in record.event.waived}
    paths = [each.path for each in checkout.changes(git.tree(f"{commit}^"), git.tree(commit)) if each.path in named]
    return commit if versions(start, paths) != versions(commit, paths) == versions(tree, paths) else None


def _file(message: str) -> str:
    return message.partition(":")[0]
