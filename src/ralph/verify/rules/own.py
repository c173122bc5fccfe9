"""Ralph's own definitions: gates, reviewers, rules, the judge, the baseline and the prompts."""

import contextlib
import posixpath
from collections.abc import Iterable, Iterator, Sequence

import msgspec
from msgspec import Struct

from ralph.config import FILE, Config
from ralph.config.load import parse
from ralph.config.quality import Check
from ralph.errors import RalphError
from ralph.gates import baseline, blocks
from ralph.system.repo.diff import Edit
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
_LEVELS = {"suggestion": 1, "warning": 2, "blocking": 3}

_Loss = tuple[str, str]  # the name of a gate, reviewer or setting, and what became of it


class _Reviewer(Struct, frozen=True):
    name: str
    skill: str
    level: str
    languages: tuple[str, ...] = ()


def weakenings(edits: list[Edit]) -> Iterator[Weakening]:
    """Find what a change weakens in Ralph's own settings. A gate may move between CLAUDE.md and ralph.toml."""
    old = {edit.old.path: edit.old.text or "" for edit in edits if edit.old}
    new = {edit.new.path: edit.new.text or "" for edit in edits if edit.new}
    kept = [check for path, text in new.items() for check in _checks(path, text)]
    for path in old | new:
        before = old.get(path, "")
        try:
            found = [*_losses(path, before, new.get(path, "")), *_lost_checks(_checks(path, before), kept)]
        except RalphError as error:
            found = [("", f"it can no longer be read: {error.cause}")]
        yield from (Weakening(path, what, test=subject) for subject, what in found)


def _losses(path: str, before: str, after: str) -> Iterator[_Loss]:
    """Compare two versions of a file. Only the new one has to be readable."""
    if posixpath.basename(path) == FILE:
        settings = parse(after.encode())
        with contextlib.suppress(RalphError):
            yield from _loosened(parse(before.encode()), settings)
    elif posixpath.basename(path) == blocks.FILE:
        blocks.checks(after)
        yield from _lost_reviewers(_reviewers(before), _reviewers(after))
    elif "/.ralph/prompts/" in f"/{path}" and before != after:
        yield "", "the prompts of the agents and the judge are the user's to change"
    elif f"/{path}".endswith(f"/{baseline.FILE}"):
        known, now = (set(documents.entries(path, text)) for text in (before, after))
        for key, failure in sorted(now - known):
            if key.startswith("accepted"):
                yield one_line(failure), f"the failure `{one_line(failure)}` was accepted"


def _checks(path: str, text: str) -> Sequence[Check]:
    with contextlib.suppress(RalphError):
        if posixpath.basename(path) == FILE:
            return parse(text.encode()).quality.checks
        if posixpath.basename(path) == blocks.FILE:
            return blocks.checks(text) or ()
    return ()


def _lost_checks(before: Iterable[Check], after: list[Check]) -> Iterator[_Loss]:
    for old in before:
        if old.required and not any(_still_runs(old, new) for new in after):
            command = one_line(old.command, 120)
            yield old.name, f"the gate `{old.name}` (`{command}`) was changed, removed or made optional"


def _still_runs(old: Check, new: Check) -> bool:
    applies = new.required and (not new.paths or (old.paths and set(old.paths) <= set(new.paths)))
    return bool(applies) and commands.keeps(old.command, new.command) and old.report in ("", new.report)


def _reviewers(text: str) -> list[_Reviewer]:
    with contextlib.suppress(RalphError):
        return blocks.read(text, "reviewers", _Reviewer) or []
    return []


def _lost_reviewers(before: list[_Reviewer], after: list[_Reviewer]) -> Iterator[_Loss]:
    for old in before:
        successors = (new for new in after if new.skill == old.skill and _level(new) >= _level(old))
        if not any(not new.languages or set(new.languages) >= set(old.languages or "*") for new in successors):
            yield old.name, f"the reviewer `{old.name}` was removed or given less say"


def _level(reviewer: _Reviewer) -> int:
    return _LEVELS.get(reviewer.level.lower(), 0)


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
