"""Verifying for a hook. Others may be at work in the same files, so those are only read, and no run is locked out."""

import secrets
import time
from collections.abc import Sequence

from msgspec.structs import replace

from ralph import config
from ralph.checking import branch
from ralph.checking.report import Report
from ralph.errors import RalphError
from ralph.hooks import prose
from ralph.hooks.glance import is_prose
from ralph.journal.events import Concern
from ralph.run.sources import plan_checks
from ralph.system import files, state, watchdog
from ralph.system.repo.checkout import Checkout
from ralph.system.secrets import learn_env_files
from ralph.verify import findings
from ralph.verify.base_trees import BaseTrees
from ralph.verify.change import Change
from ralph.verify.verifier import Verifier


def require_no_run(checkout: Checkout) -> None:
    """Raise if a run holds the checkout, whose files are then that run's unfinished work."""
    if pid := watchdog.holder(state.checkout_folder(checkout.folder, checkout.git)):
        raise RalphError(f"Ralph is running in this checkout (pid {pid}).")


def audit(checkout: Checkout, base: str, tree: str, sides: Sequence[str] = (), *, declared: bool) -> Report:
    """Check a change as `ralph verify` does, but for proof. The diff rules still apply where the gates cannot run.

    `sides` are the trees of which `base` is the merge.
    """
    learn_env_files(checkout.folder)
    flags = {}
    only_prose = all(map(is_prose, checkout.entries(base, tree)))
    if only_prose and any(gate.kind == "tests" for gate in prose.readers(checkout.folder)):
        flags["quality.incremental"] = False  # a run leaves such tests to its final check, and a hook has none
    settings = config.load(checkout.folder, flags)
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    logs = files.make_private(state.project_folder(checkout.folder, checkout.git)) / "runs" / name
    trees = BaseTrees(checkout, settings, lambda _: None, logs, checks=plan_checks.at(checkout, base))
    change = Change(base, tree, declared=declared, wants_proof=False)
    try:
        if not trees.uses_room:
            raise RalphError('They would use your files, since `[quality] where` is "checkout".', "Run `ralph verify`.")
        trees.preflight(base, may_use_checkout=False)
        report = branch.reported(trees, change, Verifier(trees).audit(change, "whole"))
        return _with_failures_of_the_merge(report, trees, sides) if report.red and sides else report
    except RalphError as error:
        verdict = Verifier(trees).read(change).plus(concerns=[Concern("unchecked", f"No gate ran. {error}")])
        return branch.reported(trees, change, verdict)


def _with_failures_of_the_merge(report: Report, trees: BaseTrees, sides: Sequence[str]) -> Report:
    """What fails in a merge and on none of its sides is no failure from before."""
    old = {finding.key for side in sides for finding in trees.standing(side).red}
    new = [finding for finding in trees.standing(report.tree).red if finding.key not in old]
    return replace(report, findings=(*report.findings, *findings.shown(new)))
