"""Whether what is staged may be committed."""

import os
from pathlib import Path

from ralph.hooks import auditing, bases, turns
from ralph.system.repo import work_tree
from ralph.text import one_line

DECLARATION = "RALPH_TEST_CHANGE"


def check(folder: Path) -> tuple[bool, list[str]]:
    """Compare the staged files with HEAD. Returns whether they pass, and the lines to show."""
    with bases.own_checkout(folder) as checkout:
        git = checkout.git
        if git.resolve("MERGE_HEAD"):  # it brings the work of others
            return True, []
        auditing.require_no_run(checkout)
        # `git commit -a` and `git commit FILE` stage into an index of their own.
        index = git.root / os.environ.get("GIT_INDEX_FILE", git.dir / "index")
        staged = git("write-tree", env={"GIT_INDEX_FILE": str(index)})
        base = bases.tree_of(git, "HEAD")
        if staged == base:
            return True, []
        work_tree.snapshot(checkout)  # the settings are read from the files, and the verifier must know which
        reason = os.environ.get(DECLARATION, "").strip()
        report = auditing.audit(checkout, base, staged, declared=bool(reason))

    refusals = report.findings
    lines = list(turns.remarks(report))
    if reason and report.waived:
        lines += turns.listed(f"Existing checks have changed: {one_line(reason, 400)}", report.waived)
    if refusals:
        lines += turns.listed("The commit is refused. `ralph verify --base HEAD` has the details.", refusals)
    if any(each.waivable for each in refusals):
        lines.append(f"If the changes to tests and checks are meant, commit with {DECLARATION}='why'.")
    return not refusals, lines
