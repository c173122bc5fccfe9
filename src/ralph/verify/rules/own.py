"""Ralph's own definitions: gates, reviewers, rules, the judge, the baseline and the prompts."""

import contextlib
import posixpath
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import asdict

from ralph.config import FILE, Config
from ralph.config.load import parse
from ralph.config.quality import Check
from ralph.errors import RalphError
from ralph.gates import baseline, blocks
from ralph.gates.blocks import Reviewer
from ralph.system.repo.diff import Edit
from ralph.text import one_line
from ralph.verify.rules import commands, documents
from ralph.verify.rules.selection import narrows
from ralph.verify.rules.weakening import Weakening

_GUARDED = ("quality", "rules", "judge", "sandbox", "review")
_MAY_GROW = ("gates", "services", "protected", "forbidden")
_MAY_SHRINK = ("optional", "allow_secrets", "allow_secrets_in", "allow_ignored", "writable", "pass_env")
_NO_MATTER = ("checks", "timeout", "jobs", "parallel")
_STRICTEST = {
    "enabled": True,
    "detect": True,
    "skip_tests": False,
    "skip_security": False,
    "incremental": False,
}
_SCALES = {"when": ("never", "unproven", "always"), "require": ("nothing", "checked", "proven")}  # the strictest last
_LEVELS = {"suggestion": 1, "warning": 2, "blocking": 3}

_Loss = tuple[str, str]  # the name of a gate, reviewer or setting, and what became of it


def weakenings(edits: list[Edit]) -> Iterator[Weakening]:
    """Find what a change weakens in Ralph's own settings. A gate may move between CLAUDE.md and ralph.toml."""
    old = {edit.old.path: edit.old.text for edit in edits}
    new = {edit.path: edit.new.text for edit in edits}
    kept = [check for path, text in new.items() for check in _required(path, text)]
    for path in old | new:
        try:
            for subject, what in _losses(path, old.get(path, ""), new.get(path, ""), kept):
                yield Weakening(path, what, test=subject)
        except RalphError as error:
            yield Weakening(path, f"it can no longer be read: {error.cause}")


def _losses(path: str, before: str, after: str, kept: list[Check]) -> Iterator[_Loss]:
    """Compare two versions of a file. Only the new one has to be readable."""
    if posixpath.basename(path) == FILE:
        settings = parse(after.encode())
        with contextlib.suppress(RalphError):
            yield from _loosened(parse(before.encode()), settings)
    elif posixpath.basename(path) == blocks.FILE:
        blocks.checks(after)
        reviewers = _reviewers(after)
        for old in _reviewers(before):
            if not any(_has_as_much_say(new, old) for new in reviewers):
                yield old.name, f"the reviewer `{old.name}` was removed or given less say"
    elif "/.ralph/prompts/" in f"/{path}" and before != after:
        yield "", "the prompts of the agents and the judge are the user's to change"
    elif f"/{path}".endswith(f"/{baseline.FILE}"):
        for key, failure in sorted(set(documents.entries(path, after)).difference(documents.entries(path, before))):
            if key.startswith("accepted"):
                yield one_line(failure), f"the failure `{one_line(failure)}` was accepted"
    for check in _required(path, before):
        if not any(_still_runs(check, new) for new in kept):
            command = one_line(check.command, 120)
            yield check.name, f"the gate `{check.name}` (`{command}`) was changed, removed or made optional"


def _required(path: str, text: str) -> list[Check]:
    """List the required gates that a file declares."""
    checks: Sequence[Check] = ()
    with contextlib.suppress(RalphError):
        if posixpath.basename(path) == FILE:
            checks = parse(text.encode()).quality.checks
        elif posixpath.basename(path) == blocks.FILE:
            checks = blocks.checks(text) or ()
    return [check for check in checks if check.required]


def _still_runs(old: Check, new: Check) -> bool:
    is_alike = old.report in ("", new.report) and not narrows(old.paths, new.paths)
    return is_alike and commands.keeps(old.command, new.command)


def _reviewers(text: str) -> Sequence[Reviewer]:
    with contextlib.suppress(RalphError):
        return blocks.read(text, "reviewers", Reviewer) or []
    return []


def _has_as_much_say(new: Reviewer, old: Reviewer) -> bool:
    is_lower = _LEVELS.get(new.level.lower(), 0) < _LEVELS.get(old.level.lower(), 0)
    return new.skill == old.skill and not (is_lower or narrows(old.languages, new.languages))


def _loosened(old: Config, new: Config) -> Iterator[_Loss]:
    for table in _GUARDED:
        for key, was in asdict(getattr(old, table)).items():
            if not _is_as_strict(key, was, getattr(getattr(new, table), key)):
                yield f"{table}.{key}", f"the setting `[{table}] {key}` was changed"
    if old.choice("judge") != new.choice("judge") and old.roles.get("judge") != new.roles.get("judge"):
        yield "roles.judge", "the setting `[roles.judge]` was changed"


def _is_as_strict(key: str, was: Any, now: Any) -> bool:
    if key in _MAY_GROW:
        return set(was) <= set(now)
    if key in _MAY_SHRINK:
        return set(now) <= set(was)
    if scale := _SCALES.get(key):
        return scale.index(now) >= scale.index(was)
    if key == "mutant_seconds":
        return bool(now >= was)
    return key in _NO_MATTER or now in (was, _STRICTEST.get(key, was))
