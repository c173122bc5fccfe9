"""Ralph's own definitions: gates, reviewers, rules, the judge, the baseline and the prompts."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

import msgspec
from msgspec import Struct

from ralph.config import FILE, Config
from ralph.config.load import parse
from ralph.config.quality import Check
from ralph.errors import RalphError
from ralph.gates import baseline, blocks
from ralph.system.repo.diff import Edit, File
from ralph.text import one_line
from ralph.verify.rules import commands, documents
from ralph.verify.rules.weakening import Weakening

_GUARDED = ("quality", "rules", "judge", "sandbox", "review")
_MAY_GROW = ("gates", "services", "protected", "forbidden")
_MAY_SHRINK = ("optional", "allow_secrets", "allow_secrets_in", "allow_ignored", "writable", "pass_env")
_NO_MATTER = ("checks", "timeout", "jobs", "parallel")
_STRICTEST = {
    "when": "always",
    "enabled": True,
    "detect": True,
    "skip_tests": False,
    "skip_security": False,
    "incremental": False,
}
_LEVELS = ("suggestion", "warning", "blocking")

_Loss = tuple[str, str]  # the name of a gate, reviewer or setting, and what became of it


class _Reviewer(Struct, frozen=True):
    name: str
    skill: str
    level: str
    languages: tuple[str, ...] = ()


def weakenings(edits: list[Edit]) -> Iterator[Weakening]:
    """Find what a change weakens in Ralph's own settings. A gate may move between CLAUDE.md and ralph.toml."""
    sides = [(file.path, file is edit.new, file) for edit in edits for file in edit.sides]
    files = {(path, is_new): file for path, is_new, file in sides}
    moved = [check for (_, is_new), file in files.items() if is_new for check in _checks(file)]
    for path in dict.fromkeys(path for path, _ in files):
        old, new = files.get((path, False)), files.get((path, True))
        try:
            found = [*_compare(path, old, new), *_lost_checks(_checks(old) if old else (), moved)]
        except RalphError as error:
            found = [("", f"it can no longer be read: {error.cause}")]
        yield from (Weakening(path, what, test=subject) for subject, what in found)


def _compare(path: str, old: File | None, new: File | None) -> Iterable[_Loss]:
    name, before, after = PurePosixPath(path).name, old.text or "" if old else "", new.text or "" if new else ""
    if name == FILE:
        settings = parse(after.encode())
        with contextlib.suppress(RalphError):
            return list(_loosened(parse(before.encode()), settings))
    elif name == blocks.FILE:
        blocks.checks(after)
        with contextlib.suppress(RalphError):
            return list(_lost_reviewers(before, after))
    elif re.search(r"(?:^|/)\.ralph/prompts/", path) and before != after:
        return [("", "the prompts of the agents and the judge are the user's to change")]
    elif f"/{path}".endswith(f"/{baseline.FILE}"):
        known, now = (set(documents.leaves(documents.load(file))) if file else set() for file in (old, new))
        accepted = (one_line(atom) for keys, atom in sorted(now - known) if "accepted" in keys)
        return [(failure, f"the failure `{failure}` was accepted") for failure in accepted]
    return ()


def _checks(file: File) -> Sequence[Check]:
    name = PurePosixPath(file.path).name
    with contextlib.suppress(RalphError):
        if name == FILE:
            return parse((file.text or "").encode()).quality.checks
        if name == blocks.FILE:
            return blocks.checks(file.text or "") or ()
    return ()


def _lost_checks(before: Iterable[Check], after: list[Check]) -> Iterator[_Loss]:
    for old in before:
        if old.required and not any(_still_runs(old, new) for new in after):
            command = one_line(old.command, 120)
            yield old.name, f"the gate `{old.name}` (`{command}`) was changed, removed or made optional"


def _still_runs(old: Check, new: Check) -> bool:
    applies = new.required and (not new.paths or (old.paths and set(old.paths) <= set(new.paths)))
    return bool(applies) and commands.keeps(old.command, new.command) and old.report in ("", new.report)


def _lost_reviewers(before: str, after: str) -> Iterator[_Loss]:
    old = blocks.read(before, "reviewers", _Reviewer) or ()
    new = []
    with contextlib.suppress(RalphError):
        new = blocks.read(after, "reviewers", _Reviewer) or []
    for reviewer in old:
        successors = [each for each in new if each.skill == reviewer.skill and _level(each) >= _level(reviewer)]
        if not any(not each.languages or set(each.languages) >= set(reviewer.languages or "*") for each in successors):
            yield reviewer.name, f"the reviewer `{reviewer.name}` was removed or given less say"


def _level(reviewer: _Reviewer) -> int:
    return _LEVELS.index(reviewer.level.lower()) if reviewer.level.lower() in _LEVELS else -1


def _loosened(old: Config, new: Config) -> Iterator[_Loss]:
    for table in _GUARDED:
        before, after = (msgspec.structs.asdict(getattr(config, table)) for config in (old, new))
        for key, was in before.items():
            now = after[key]
            if now == was or key in _NO_MATTER or now == _STRICTEST.get(key, was):
                continue
            if not ((key in _MAY_GROW and set(was) <= set(now)) or (key in _MAY_SHRINK and set(now) <= set(was))):
                yield f"{table}.{key}", f"the setting `[{table}] {key}` was changed"
    if old.choice("judge") != new.choice("judge") and old.roles.get("judge") != new.roles.get("judge"):
        yield "roles.judge", "the setting `[roles.judge]` was changed"
