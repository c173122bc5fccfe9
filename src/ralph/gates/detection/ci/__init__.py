"""Reads the jobs that a project's CI runs on each change. Each service is one file."""

import re

from ralph.commands.survey import Survey
from ralph.gates.detection.ci import circleci, github, gitlab
from ralph.gates.detection.ci.model import Job, Step

__all__ = ["Job", "Step", "jobs", "unreadable"]

_SERVICES = (github, gitlab, circleci)


def unreadable(project: Survey) -> list[str]:
    """The files of these services that have text, and are no YAML that Ralph can use."""
    files = [file for service in _SERVICES for file in project.find(service.FILES)]
    return [file for file in files if re.search(r"(?m)^[^#\s-]", project.text(file)) and not project.table(file)]


def jobs(project: Survey) -> list[Job]:
    """The jobs of GitHub, Gitea and Forgejo Actions, GitLab CI and CircleCI."""
    return [job for service in _SERVICES for job in service.jobs(project)]
