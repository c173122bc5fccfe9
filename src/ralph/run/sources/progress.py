"""The progress log: one entry for each task that landed. Its last entries are what later prompts remember."""

import contextlib
import re
import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from ralph.journal.events import Landed, TaskDecided
from ralph.plans.files import glob
from ralph.system import files
from ralph.system.repo.git import Git
from ralph.text import clip, decoded, listing, one_line, printable

FILE = "plans/PROGRESS.txt"
HEADER = "# Ralph Progress Log\n\n## Codebase Patterns\n\n## Log\n"
_REMEMBERED = 6
_ENTRY_LIMIT = 900
_PATTERNS_LIMIT = 4000
_LOOK_BACK = 50_000
_WITHDRAWN = {"reopen": "reopened", "drop": "dropped"}
_PATTERNS = re.compile(r"^#+ +Codebase Patterns *\n(.*?)(?=^##? |^---|\Z)", re.IGNORECASE | re.MULTILINE | re.DOTALL)


def locate(folder: Path, plan: Path) -> Path:
    """Return the log that lies beside the plan, if the plan's own tool keeps one there."""
    return next(filter(Path.is_file, glob(plan.parent, "progress.txt")), folder / FILE)


def stamp() -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime())


def entry(landed: Landed, lessons: str) -> str:
    sections = {
        "What was implemented": landed.summary,
        "Tests written": listing(landed.proof),
        "Files changed": listing(landed.files, 20),
        "Learnings for future iterations": lessons,
    }
    body = "".join(f"\n### {name}\n{_as_text(text)}\n" for name, text in sections.items() if text)
    title = one_line(landed.title)
    return f"## {stamp()} - {landed.task}\n\n**Story:** {title}\n**Evidence:** {landed.evidence}\n{body}\n---\n"


def _as_text(text: str) -> str:
    """An agent's words, and the names of its tests and files, must not start an entry or steer a terminal."""
    return re.sub("(?m)^(?=#|---)", " ", printable(text))


def let_entries_merge(git: Git, path: str) -> None:
    """Have this clone merge the log by keeping both sides, unless the user has chosen another way.

    Each entry touches the one before it, so otherwise reverting any task but the last would conflict.
    """
    if git.fields("check-attr", "-z", "merge", "--", path)[2:3] != ["unspecified"]:
        return
    file = git.common / "info" / "attributes"
    old = files.read(file) or b""
    pattern = re.sub(r"[^\w./-]", "?", path)
    line = f"/{pattern} merge=union\n".encode(errors="replace")
    if line not in old:
        with contextlib.suppress(OSError):  # a convenience, which must not stop a run
            files.write(file, line + old)


def appended(log: bytes | None, text: str) -> bytes:
    log = log or HEADER.encode()
    newline = "\r\n" if b"\r\n" in log[:4096] else "\n"
    gap = "\n" if log.endswith(b"\n") else "\n\n"
    return log + (gap + text).replace("\n", newline).encode(errors="replace")


def corrected(log: bytes, decisions: Sequence[TaskDecided]) -> bytes:
    """Withdraw the evidence in the entries of tasks that the user has reopened or dropped."""
    for decision in decisions:
        if decision.decision not in _WITHDRAWN:
            continue
        id = re.escape(decision.task)
        title = re.escape(one_line(decision.title))
        entry = rf"(?m)^(## .* - {id}\s+\*\*Story:\*\* {title}\s+\*\*Evidence:\*\* )\w+(?=\r?$)"
        reason = f": {one_line(decision.reason, 300)}" if decision.reason else ""
        verdict = f"none; {_WITHDRAWN[decision.decision]} by the user{reason}"
        replacement = r"\1" + verdict.replace("\\", r"\\")
        log = re.sub(entry.encode(errors="replace"), replacement.encode(errors="replace"), log)
    return log


def merged(before: bytes | None, after: bytes | None, present: bytes | None) -> bytes | None:
    """Return the log with the lines that an agent added. What it removed or rewrote stays."""
    old = (before or b"").splitlines()
    new = (after or b"").splitlines()
    remaining = iter(new)
    if after and present == before and all(line in remaining for line in old):
        return after
    known = {*old, *(present or b"").splitlines()}
    added = b"\n".join(line for line in new if line not in known).decode(errors="replace")
    return appended(present, added + "\n") if added.strip() else present


def lessons(log: bytes | None) -> str:
    """Return the patterns at the top and the last few entries, however long the log is."""
    log = log or b""
    head = decoded(log[:_LOOK_BACK])
    tail = decoded(log[-_LOOK_BACK:])
    patterns = _PATTERNS.search(head)
    entries = re.split(r"(?m)^(?=## )", _PATTERNS.sub("", tail))
    bodies = (
        re.sub(r"(?ms)^### (Files changed|Tests written)\n.*?(?=^#|\Z)|^---$", "", each) for each in entries[::-1]
    )
    told = (each.strip() for each in bodies if re.search(r"(?m)^[^#\n]", each))
    latest = [clip(each, _ENTRY_LIMIT) for each in islice(told, _REMEMBERED)]
    parts = [clip(patterns[1].strip(), _PATTERNS_LIMIT) if patterns else ""]
    return "\n\n".join(filter(None, parts + latest[::-1]))
