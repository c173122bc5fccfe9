"""A verdict in the words that an agent needs: short, the failures first, and what to do about each."""

from collections.abc import Iterator, Sequence

from ralph.journal.events import Finding
from ralph.text import clip, listing, one_line, plural, printable
from ralph.verify.verdict import Verdict

_MOST_FINDINGS = 15
_MOST_DETAILED = 4
_DETAIL_LIMIT = 1500


def text(verdict: Verdict, found: Sequence[Finding]) -> str:
    """Word a verdict. `found` are its findings as they are shown."""
    changes = [finding for finding in found if finding.waivable and finding.check != "pages"]
    failures = [finding for finding in found if finding not in changes]
    if failures:
        lines = [f"REFUSED: {plural(len(found), 'finding')}.", *describe([*failures, *changes])]
        lines.append("Put this right, then run `ralph verify` again.")
    elif changes:
        lines = ["NEEDS A DECLARATION: nothing fails, but existing checks have changed.", *describe(changes)]
        lines.append("Undo this or, if the task requires it, say why in <TestChange>…</TestChange> when you finish.")
    elif verdict.measured.summary:
        lines = list(_passed(verdict))
    else:
        lines = ["The diff rules pass. No gate ran here, so run any checks that your task names yourself."]
    return printable("\n".join(lines))


def _passed(verdict: Verdict) -> Iterator[str]:
    if verdict.deferred:
        yield f"PASSED. Do not run these checks in full, as Ralph does once you finish: {listing(verdict.deferred)}."
    else:
        yield "VERIFIED. If you change no more files, these checks stand."
        yield verdict.measured.summary
    if verdict.proof:
        yield f"Proof, which fails without your change: {listing(verdict.proof, 5)}"
    for concern in verdict.concerns:
        if concern.kind in ("untested", "skipped"):
            yield f"Worth a look: {one_line(concern.message, 400)}"


def describe(findings: Sequence[Finding], most: int = _MOST_FINDINGS) -> Iterator[str]:
    """Give the lines for some findings. A cure or a log that several share is given once, after the last of them."""
    shown = findings[:most]
    for index, finding in enumerate(shown):
        following = shown[index + 1] if index + 1 < len(shown) else Finding("", "")
        yield f"- {one_line(finding.check)}: {one_line(finding.message, 400)}"
        if index < _MOST_DETAILED and finding.detail not in (each.detail for each in shown[:index]):
            yield from (f"    {line}" for line in clip(finding.detail, _DETAIL_LIMIT).splitlines())
        if finding.cure and finding.cure != following.cure:
            yield f"  To do: {finding.cure}"
        if finding.log and finding.log != following.log:
            yield f"  Full output: {finding.log}"
    if len(findings) > len(shown):
        yield f"- and {len(findings) - len(shown):,} more"
