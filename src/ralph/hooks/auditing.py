"""Verifying for a hook. Others may be at work in the same files, so those are only read, and no run is locked out."""

import secrets
import time

from msgspec.structs import replace

from ralph import config
from ralph.checking import report
from ralph.checking.report import Report
from ralph.errors import RalphError
from ralph.journal.events import Concern
from ralph.run.sources import plan_checks
from ralph.system import files, state, watchdog
from ralph.system.repo.checkout import Checkout
from ralph.system.secrets import learn_env_files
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
    verifier = Verifier(checkout, settings, lambda _: None, logs, checks=plan_checks.of(checkout.folder))
    try:
        if not verifier.trees.uses_room:
            raise RalphError('They would use your files, since `[quality] where` is "checkout".', "Run `ralph verify`.")
        verifier.trees.preflight(checkout, base, may_use_checkout=False)
        verdict = verifier.audit(checkout, base, tree)
    except RalphError as error:
        concern = Concern("unchecked", f"No gate ran. {error}")
        verdict = replace(verifier.apply_rules(checkout, base, tree), concerns=(concern,))
    return report.of(verdict, None, (), lambda _: False)
