"""Reads the jobs of a project's CI. Each service is one file."""

import re

from ralph.commands.ci import circleci, github, gitlab, other
from ralph.commands.ci.model import CiJob, Step
from ralph.commands.survey import Survey

__all__ = ["CiJob", "Step", "jobs", "required", "unread"]

_SERVICES = (github, gitlab, circleci)


def jobs(project: Survey) -> list[CiJob]:
    known = [job for service in _SERVICES for job in service.jobs(project)]
    return known + [other.job_of(project, file) for file in project.find(other.FILES)]


def required(project: Survey) -> list[CiJob]:
    """List the jobs that an ordinary change has to pass. Of a matrix with rows for Linux, only those count."""
    found = [job for job in jobs(project) if job.is_required]
    on_linux = {(job.file, job.name) for job in found if job.is_on_linux}
    return [job for job in found if job.is_on_linux or (job.file, job.name) not in on_linux]


def unread(project: Survey) -> dict[str, str]:
    """Say why no gate can come from a file, for each that may hold checks. The reason completes "it ..."."""
    files = [file for service in _SERVICES for file in project.find(service.FILES)]
    if not files:
        return dict.fromkeys(project.find(other.FILES), "is for a CI service from which Ralph takes no gates")
    broken = [file for file in files if re.search(r"(?m)^[^#\s-]", project.text(file)) and not project.table(file)]
    return dict.fromkeys(broken, "is no valid YAML, or too large")
