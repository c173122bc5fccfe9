"""A verdict in the words that an agent needs: short, the failures first, and what to do about each."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from ralph.journal.events import Finding
from ralph.text import clip, listing, one_line, plural, printable

_MOST_FINDINGS = 15
_MOST_DETAILED = 4
_DETAIL_LIMIT = 1500


class Feedback(Struct, frozen=True):
    findings: tuple[Finding, ...] = ()
    gates: str = ""  # one line for each; empty if none ran
    proof: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()  # they refuse nothing
    deferred: tuple[str, ...] = ()  # the gates of which only the agent's own tests have run

    def passes(self, *, declared: bool) -> bool:
        return all(declared and finding.waivable for finding in self.findings)


def text(feedback: Feedback) -> str:
    changes = [finding for finding in feedback.findings if finding.waivable and finding.check != "pages"]
    failures = [finding for finding in feedback.findings if finding not in changes]
    if failures:
        lines = [f"REFUSED: {plural(len(feedback.findings), 'finding')}.", *describe([*failures, *changes])]
        lines.append("Put this right, then run `ralph verify` again.")
    elif changes:
        lines = ["NEEDS A DECLARATION: nothing fails, but existing checks have changed.", *describe(changes)]
        lines.append("Undo this or, if the task requires it, say why in <TestChange>…</TestChange> when you finish.")
    elif feedback.gates:
        lines = ["VERIFIED. If you change no more files, these checks stand.", feedback.gates]
        if feedback.deferred:
            lines = [
                f"PASSED. Do not run these checks in full, as Ralph does once you finish: {listing(feedback.deferred)}."
            ]
        if feedback.proof:
            lines.append(f"Proof, which fails without your change: {listing(feedback.proof, 5)}")
        lines += [f"Worth a look: {one_line(remark, 400)}" for remark in feedback.remarks]
    else:
        lines = ["The diff rules pass. No gate ran here, so run any checks that your task names yourself."]
    return printable("\n".join(lines))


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
