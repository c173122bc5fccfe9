"""Reads the jobs that a project's CI runs on each change. Each service is one file."""

from ralph.verify.detection.ci import circleci, github, gitlab
from ralph.verify.detection.ci.model import Job, Step
from ralph.verify.gates.survey import Survey

__all__ = ["Job", "Step", "jobs"]


def jobs(project: Survey) -> list[Job]:
    """The jobs of GitHub, Gitea and Forgejo Actions, GitLab CI and CircleCI."""
    return [job for service in (github, gitlab, circleci) for job in service.jobs(project)]
