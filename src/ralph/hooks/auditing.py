"""Verifying for a hook. Others may be at work in the same files, so those are only read, and no run is locked out."""

import secrets
import time

from ralph import config
from ralph.checking import branch, report
from ralph.checking.report import Report
from ralph.errors import RalphError
from ralph.journal.events import Concern
from ralph.run.sources import plan_checks
from ralph.system import files, state, watchdog
from ralph.system.repo.checkout import Checkout
from ralph.system.secrets import learn_env_files
from ralph.verify.base_trees import BaseTrees
from ralph.verify.change import Change
from ralph.verify.verifier import Verifier


def require_no_run(checkout: Checkout) -> None:
    """Raise if a run holds the checkout, whose files are then that run's unfinished work."""
    if pid := watchdog.holder(state.checkout_folder(checkout.folder, checkout.git)):
        raise RalphError(f"Ralph is running in this checkout (pid {pid}).")


def audit(checkout: Checkout, base: str, tree: str) -> Report:
    """Check a change, with no finding waived. The diff rules still apply where the gates cannot run."""
    learn_env_files(checkout.folder)
    settings = config.load(checkout.folder)
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    logs = files.make_private(state.project_folder(checkout.folder, checkout.git)) / "runs" / name
    trees = BaseTrees(checkout, settings, lambda _: None, logs, checks=plan_checks.of(checkout.folder))
    change = Change(base, tree)
    try:
        if not trees.uses_room:
            raise RalphError('They would use your files, since `[quality] where` is "checkout".', "Run `ralph verify`.")
        trees.preflight(base, may_use_checkout=False)
        return branch.audit(trees, change, "whole", [], lambda _: False)
    except RalphError as error:
        verdict = Verifier(trees).read(change).plus(concerns=[Concern("unchecked", f"No gate ran. {error}")])
        return report.of(verdict, None, lambda _: False)
