"""A plan's own commands, for the commands that run gates and work on no plan."""

import tempfile
from pathlib import Path

from ralph import plans
from ralph.plans.discovery import USUAL_PLAN
from ralph.system import files
from ralph.system.repo.checkout import Checkout


def of(folder: Path) -> tuple[str, ...]:
    """Give the validation commands of the project's plan. There need not be one."""
    return plans.usual(folder).checks


def at(checkout: Checkout, tree: str) -> tuple[str, ...]:
    """Give the validation commands of the plan that Ralph would find in a tree or a commit."""
    project = tree if checkout.folder == checkout.root else f"{tree}:{checkout.relative('.')}"
    if not checkout.git.resolve(project):
        return ()
    names = filter(USUAL_PLAN.match, checkout.git.fields("ls-tree", "-rz", "--name-only", "--full-tree", project))
    with tempfile.TemporaryDirectory(prefix="ralph-plans-") as folder:
        for name in names:
            files.write(Path(folder, name), checkout.git.read(tree, checkout.relative(name)) or b"")
        return of(Path(folder))
