"""Who reviews a project, and what each verdict means."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Literal

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from ralph import fences
from ralph.errors import RalphError
from ralph.gates import blocks
from ralph.journal.events import Remark, Reviewed
from ralph.run.review import remarks
from ralph.text import nearest, one_line
from ralph.verify import markers
from ralph.verify.rules.paths import is_test_module

LEVELS = ("blocking", "warning", "suggestion")
_VERDICT = re.compile(r"#{1,6} +\**Verdict\b[*: ]*(PASS(?:ED)?|NEEDS[_ ]WORK)[*. ]*", re.IGNORECASE)
_SECTION = re.compile(r"[#* ]+Reviewer[*: ]+`?(.+?)[`* ]*", re.IGNORECASE)


class Reviewer(Struct, frozen=True, omit_defaults=True):
    name: str
    skill: str
    level: str
    languages: tuple[str, ...] = ()


def _like(pattern: str) -> Callable[[str], object]:
    return re.compile(pattern, re.IGNORECASE).fullmatch


_ALWAYS = (
    Reviewer("code-simplifier", "reviewers/code-simplifier", "blocking"),
    Reviewer("repo-structure", "reviewers/repo-structure", "warning"),
)
_WHEN_A_FILE_IS = {
    Reviewer("python-code", "reviewers/language/python", "blocking", ("python",)): _like(r".*\.py"),
    Reviewer("typescript-code", "reviewers/language/typescript", "blocking", ("typescript",)): _like(r".*\.[cm]?tsx?"),
    Reviewer("go-code", "reviewers/language/go", "blocking", ("go",)): _like(r".*\.go"),
    Reviewer("rust-code", "reviewers/language/rust", "blocking", ("rust",)): _like(r".*\.rs"),
    Reviewer("bicep", "reviewers/language/bicep", "blocking", ("bicep",)): _like(r".*\.bicep"),
    Reviewer("github-actions", "reviewers/github-actions", "warning"): _like(r"\.github/workflows/[^/]+\.ya?ml"),
    Reviewer("test-quality", "reviewers/test-quality", "blocking"): is_test_module,
    Reviewer("release", "reviewers/release", "blocking"): _like(r"CHANGELOG\.md"),
}


def detect(paths: Sequence[str]) -> list[Reviewer]:
    return [*_ALWAYS, *(reviewer for reviewer, sign in _WHEN_A_FILE_IS.items() if any(map(sign, paths)))]


def missing(panel: Sequence[Reviewer], detected: Sequence[Reviewer]) -> list[Reviewer]:
    present = {word for reviewer in panel for word in (reviewer.name, reviewer.skill)}
    return [reviewer for reviewer in detected if present.isdisjoint((reviewer.name, reviewer.skill))]


def listed(text: str) -> list[Reviewer]:
    """The reviewers that CLAUDE.md names; none if it has no block."""
    panel: dict[str, Reviewer] = {}
    for entry in blocks.read(text, "reviewers", Reviewer) or ():
        name, level = one_line(entry.name, 60), entry.level.lower()
        where = f"The RALPH:REVIEWERS block of {blocks.FILE}"
        if level not in LEVELS:
            raise RalphError(f"{where} gives `{name}` the level `{one_line(level, 60)}`.", nearest(level, LEVELS))
        if name in panel:
            raise RalphError(f"{where} names `{name}` twice.", "Give each reviewer a name of its own.")
        panel[name] = replace(entry, name=name, level=level, languages=tuple(map(str.lower, entry.languages)))
    return list(panel.values())


def with_panel(text: str, panel: Sequence[Reviewer]) -> str:
    return blocks.write(text, "reviewers", to_builtins(panel))


def shares(group: Collection[Reviewer], reply: str) -> dict[Reviewer, str]:
    """Cut a reply for several reviewers at its headings. One that does not tell them apart counts for each."""
    by_name = {reviewer.name.casefold(): reviewer for reviewer in group}
    headings = ((offset, line, _SECTION.fullmatch(line.strip())) for offset, line in fences.outside(reply))
    starts = [(offset, offset + len(line), found[1].casefold()) for offset, line, found in headings if found]
    if len(group) == 1 or not starts:
        return dict.fromkeys(group, reply)
    parts = dict.fromkeys(group, "")
    ends = [offset for offset, _, _ in starts[1:]] + [len(reply)]
    for (_, start, name), end in zip(starts, ends, strict=True):
        if name in by_name:
            parts[by_name[name]] += reply[start:end]
    return parts


def assess(reviewer: Reviewer, reply: str, *, strict: bool, tree: str = "") -> Reviewed:
    """A pass does not cover a finding that is grave enough to block: the findings are what was actually seen."""
    passed = _verdict(reply)
    findings = remarks.read(reviewer.name, reply, passed=passed is not False)
    verdict: Literal["pass", "needs_work", "none"] = "none" if passed is None else "pass"
    if passed is False or (passed and _grave(findings, strict)):
        verdict = "needs_work"
    enforced = reviewer.level == "blocking" or (strict and reviewer.level == "warning")
    return Reviewed(reviewer.name, reviewer.level, verdict, enforced and verdict != "pass", tree, findings)


def to_fix(result: Reviewed, *, strict: bool) -> list[Remark]:
    """What stands between this reviewer and a pass. If it objects over lesser things, the gravest of those."""
    if not (result.blocks and result.verdict == "needs_work"):
        return []
    findings = result.findings
    return _grave(findings, strict) or [remark for remark in findings if remark.severity == findings[0].severity]


def _grave(findings: Sequence[Remark], strict: bool) -> list[Remark]:
    return [remark for remark in findings if remark.severity == "error" or (strict and remark.severity == "warning")]


def _verdict(reply: str) -> bool | None:
    """From the marker, or from the heading `### Verdict: PASSED` that older skills ask for."""
    headings = (_VERDICT.fullmatch(line.strip()) for _, line in fences.outside(reply))
    given = {markers.verdict(reply), *(match[1].upper().startswith("PASS") for match in headings if match)} - {None}
    return all(given) if given else None
