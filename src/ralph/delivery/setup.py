"""The `.wralph/` folder of a new project."""

from pathlib import Path

from ralph.config.delivery import FOLDER
from ralph.system import files
from ralph.system.repo.git import Git

_SETTINGS = """\
# Settings for `ralph plan ID`, `execute`, `feedback` and `remove`. docs/pull-requests.md lists them all.
objective_repository:
  source: auto  # the forge's issues; or markdown, or custom with a class_name
ci:
  source: {ci}  # auto is the forge's own checks; or circle_ci, or custom with a class_name
  max_fixes: 10
  timeout: 3600  # seconds for one build
  local_gates: false  # true runs the project's gates before each push
"""
_SECRETS = """\
# Git ignores this file. A token in the environment needs no entry here.
forge_token:
ci_api_token:
"""
NEVER_COMMITTED = (  # for git to ignore, whichever branch is checked out
    "**/.wralph/secrets.yaml",  # the .gitignore beside it is gone on a branch that lacks it
    # A plan is committed on its issue's branch, and an untracked twin here would stop the `git pull` that brings it.
    "/.wralph/plans/plan_*.md",
    "/.wralph/objectives/[0-9]*.md",
    "/tmp/issue-*_failure_details_*.txt",
    "**/tmp/pr_failure_details_*.txt",
)


def initialise(root: Path, force: bool = False) -> list[Path]:
    """Write what is missing, and return it. `force` replaces the settings after a backup, and never the secrets."""
    folder = root / FOLDER
    (folder / "plans").mkdir(parents=True, exist_ok=True)
    ignore = folder / ".gitignore"
    settings = folder / "config.yaml"
    secrets = folder / "secrets.yaml"
    written = []
    if git := Git.find(root):
        git.exclude(*NEVER_COMMITTED)
    lines = files.read_text(ignore).splitlines()
    if secrets.name not in lines:
        files.write(ignore, "\n".join([*lines, secrets.name, ""]))
        written.append(ignore)
    text = _SETTINGS.format(ci="circle_ci" if (root / ".circleci/config.yml").exists() else "auto")
    if force and files.read(settings) not in (None, text.encode()):
        files.set_aside(settings, "backup")
    if not settings.exists():
        files.write(settings, text)
        written.append(settings)
    if not secrets.exists():
        secrets.touch(mode=0o600)
        files.write(secrets, _SECRETS)
        written.append(secrets)
    return written
