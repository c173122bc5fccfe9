"""The tasks that the journal has as landed on a branch, and the changes to tests that a judge allowed in them."""

import re
from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ralph.config import Config
from ralph.ecosystems.results import Case
from ralph.journal.events import CheckRetired, Finding, Key, Landed, TaskDecided
from ralph.journal.store import Journal
from ralph.system.repo.git import Git
from ralph.verify import findings, rules
from ralph.verify.compare.tree_diff import TreeDiff

_MOST_COMMITS = 5000
_NAMED = re.compile(r"([^\s:]+)(?:::(.+?)(?:, as it was| no longer runs| is now skipped))?")


class OnBranch(Struct, frozen=True):
    landed: Landed
    run: str
    commit: str  # where it is now, which after a rebase is not where it landed; empty if the branch lacks it


def read(journal: Journal, git: Git, start: str | None, head: str) -> list[OnBranch]:
    """List the landings that the user has not taken back, oldest first, with their commits from `start` to `head`.

    A trailer alone proves nothing, since anyone can write one. It only shows where a task's commit went in a rebase.
    """
    landings = journal.read(Landed)
    if not landings:
        return []
    trailers = "%x00".join(f"%(trailers:key=Ralph-{name},valueonly,separator=%x01)" for name in ("Task", "Run"))
    options = ("-z", "--no-show-signature", f"--max-count={_MOST_COMMITS}", f"--format=%H%x00{trailers}")
    fields = git.fields("log", *options, f"{start}..{head}" if start else head, "--")
    rows = zip(fields[::3], fields[1::3], fields[2::3], strict=True)
    commits = {(task, run): commit for commit, task, runs in rows for run in runs.split("\x01")}
    decisions = (each for each in journal.read(TaskDecided) if each.event.decision == "drop")
    dropped = {(each.event.task, each.event.title): each.seq for each in decisions}
    retired = {each.event.commit for each in journal.read(CheckRetired)}
    found = []
    for each in landings:
        landed = each.event
        if landed.obligations and landed.commit in retired:
            landed = replace(landed, obligations=replace(landed.obligations, command=""))
        if dropped.get((landed.task, landed.title), 0) < each.seq:
            found.append(OnBranch(landed, each.run, commits.get((landed.task, each.run), "")))
    return found


def waived(ledger: Sequence[OnBranch], diff: TreeDiff, config: Config) -> set[Key]:
    """Give the `place` of each finding in a branch's whole diff that a judge allowed in one of its tasks."""
    git = diff.checkout.git
    grants = []
    for each in ledger:
        commit = each.commit or each.landed.commit
        if not (each.landed.waived and git.resolve(f"{commit}^")):
            continue
        own = TreeDiff(diff.checkout, git.tree(f"{commit}^"), git.tree(commit))
        keys = each.landed.obligations.waivers if each.landed.obligations else _keys_of_old(each.landed, own, config)
        if each.commit or _is_squashed_into(diff, own, {file for _, file, _ in keys}):
            grants.append((own, keys))
    return granted(grants, diff, config)


def granted(grants: Sequence[tuple[TreeDiff, Sequence[Key]]], diff: TreeDiff, config: Config) -> set[Key]:
    """Give the `place` of each finding in a diff that was allowed in one of its parts, which are given oldest first."""
    allowed: set[Key] = set()
    for own, keys in reversed(grants):
        # A waiver goes by the names before its task, and the branch's findings by those at its start or at its end.
        since = TreeDiff(diff.checkout, own.tree, diff.tree)
        back = TreeDiff(diff.checkout, own.base, diff.base)
        # A check that was weakened further gives the same key, so a later change voids its file's waivers.
        void = {found.file for found in _weakenings(since, config) if place(found.key) not in allowed}
        for rule, file, test in keys:
            names = {file, back.moved(file), own.moved(file), since.moved(own.moved(file))}
            if not (file and names & void):
                allowed |= {place((rule, name, test)) for name in names}
    return allowed


def place(key: Key) -> Key:
    """Several edits of one test can add up to a finding of another rule, so a waiver holds for its whole test."""
    _, file, test = key
    return ("", file, Case(file, test).function) if file and test else key


def _weakenings(diff: TreeDiff, config: Config) -> list[Finding]:
    found = rules.check(diff.checkout, diff.base, diff.tree, config)
    return [finding for finding in found if finding.waivable]


def _keys_of_old(landed: Landed, own: TreeDiff, config: Config) -> list[Key]:
    """Ralph 1.0 and 1.1 stored only the words of a waiver. The diff rules find theirs again; the others name a test."""
    keys = [finding.key for finding in _weakenings(own, config)]
    for message in landed.waived:
        if (named := _NAMED.match(message)) and named[2]:
            keys += [("", named[1], named[2]), (findings.AS_IT_WAS, named[1], "")]
        elif gate := re.match(r"`(.+)` fails with the tests", message):
            keys.append((findings.AS_IT_WAS, "", gate[1]))
    return keys


def _is_squashed_into(branch: TreeDiff, own: TreeDiff, files: Collection[str]) -> bool:
    """Tell whether a branch that lacks a task's commit brings the very files that were allowed in it."""

    def versions(tree: str) -> list[str | None]:
        return [own.checkout.git.resolve(f"{tree}:{path}") for path in own.paths if path in files]

    return versions(branch.base) != versions(own.tree) == versions(branch.tree)
