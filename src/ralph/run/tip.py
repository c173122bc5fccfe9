"""The last check before a run exits 0: the gates on the branch as it stands, with Ralph's own files."""

import contextlib

from ralph.run.session.session import Session
from ralph.run.session.stop import Stop
from ralph.run.workspace import private
from ralph.text import listing, statements


def confirm(session: Session, stop: Stop, *, local_gates: bool = True, allow_old_failures: bool = False) -> Stop:
    """Give `stop`, unless it says that the work is complete and the tip does not bear that out."""
    if stop.reason != "complete":
        return stop
    main = session.main
    verifier = session.verifier(local_gates=local_gates)
    tree = main.tip.tree
    with contextlib.ExitStack() as stack:
        checkout = main.checkout
        if main.user_may_edit and not verifier.trees.uses_room:
            workspace = stack.enter_context(private.pool(main, verifier.supplies, 1))[0]
            workspace.show(main.tip, tree)
            workspace.set_up(tree)
            checkout = workspace.checkout
        old: set[str] = set()
        if allow_old_failures:
            old = {finding.message for finding in verifier.trees.standing(checkout, tree).red}
        red = [finding for finding in verifier.trees.standing_of_tip(checkout, tree).red if finding.message not in old]
    if not red:
        return stop
    own = listing(path for path in sorted(main.checkout.pinned) if (main.checkout.root / path).exists())
    why = (
        f"The work was verified, but this fails on the tip of the branch: {statements(each.message for each in red)}.\n"
        f"The tip differs from what passed only in Ralph's own files: {own or 'the plan'}. The log is {red[0].log}."
    )
    return Stop("red", why, f"correct that file or leave it out of the gate, then {session.resume_command}")
