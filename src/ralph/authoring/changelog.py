"""How a project records its changes, so that `init` imposes no second way."""

import re

from ralph.commands.survey import Survey
from ralph.ecosystems import catalog
from ralph.system.repo.git import Git

FILE = "CHANGELOG.md"
_SETTINGS = "|".join(catalog.MANIFESTS.values())
_FRAGMENTS = r"(changelog\.d|newsfragments|releasenotes/notes|\.changes|changelogs?/unreleased)/.*"
_GENERATORS = (
    r"\.?release-please[^/]*\.json|\.releaserc[^/]*|release\.config\.[cm]?js|cliff\.toml|release-plz\.toml"
    r"|\.goreleaser\.ya?ml|\.github/release(?:-drafter)?\.ya?ml"
)
_OWN_FILE = r"(?i)(?:docs?/)?(?:change-?log|changes|history|news|releases?(?:[-_]?notes)?)(?:\.(?:md|rst|txt|adoc))?"
_RECORD = "Record changes that users will notice"


def instruction(project: Survey) -> tuple[str, bool]:
    """What agents are told about recording changes, if anything, and whether that is to write in a CHANGELOG.md."""
    if project.find(r"\.changeset/.*"):
        return f"{_RECORD} in a changeset, under `.changeset/`.", False
    if project.find(r"towncrier\.toml") or project.says(_SETTINGS, r"^\[tool\.towncrier"):
        return f"{_RECORD} in a towncrier news fragment.", False
    if fragments := project.find(_FRAGMENTS):
        return f"{_RECORD} in a new file like `{fragments[-1]}`.", False
    if project.find(_GENERATORS) or project.says(_SETTINGS, r"semantic[-_]release|commitizen|git-cliff"):
        return "", False
    if own := project.find(_OWN_FILE):
        return f"{_RECORD} in `{own[0]}`.", own[0].lower() == FILE.lower()
    git = Git.find(project.folder)
    if git and re.search(r"\d+\.\d+", git.raw("tag", "--list").decode(errors="replace")):
        return "", False
    return f"{_RECORD} in `{FILE}`.", True
