"""How a project records its changes, so that `init` imposes no second way."""

import re
import tomllib
from pathlib import Path

from ralph.commands.survey import Survey
from ralph.ecosystems import catalog
from ralph.system.repo.git import Git

FILE = "CHANGELOG.md"
_MANIFESTS = "|".join(catalog.MANIFESTS.values())


def place(project: Survey) -> str:
    """Say where agents are to record changes. It is empty if a tool or the release notes do that."""
    for way in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))["ways"]:
        found = project.find(way["files"])
        if found or ("settings" in way and project.says(_MANIFESTS, way["settings"])):
            return str(way.get("place", "")).format(first=min(found, default=""), last=max(found, default=""))
    git = Git.find(project.folder)
    return "" if git and re.search(rb"\d\.\d", git.raw("tag", "--list")) else f"`{FILE}`"
