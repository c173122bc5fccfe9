"""Which workflows a push to the pull request from `team/work` into `main` starts."""

import pytest

from ralph.delivery.forges import workflows
from ralph.delivery.forges.model import PullRequest, Pushed

PULL = PullRequest(1, "", "open", "team/work", "main", "abc")


def started(files, from_fork=False):
    pushed = Pushed("base", files, changed=("README.md", "src/app/a.py"), last_changed=("README.md",))
    found = workflows.started([".gitea/workflows", ".github/workflows"], PULL, pushed, from_fork=from_fork)
    return [workflow.name for workflow in found]


@pytest.mark.parametrize(
    ("triggers", "expected"),
    [
        ("push", True),
        ("[workflow_dispatch, pull_request]", True),
        ("\n  pull_request:\n  schedule:\n    - cron: '0 0 * * *'", True),
        ("{pull_request: null}", True),
        ("{pull_request: ~}", True),
        ("[workflow_call, pull_request_target]", False),
        ("{push: {branches: [main]}}", False),
        ("{push: {branches: ['*']}}", False),
        ("{push: {branches: '**'}}", True),
        ("{push: {branches: ['**', '!team/*']}}", False),
        ("{push: {branches-ignore: ['team/**']}}", False),
        ("{push: {tags: ['v*']}}", False),
        ("{push: {paths: ['src/**']}}", False),
        ("{pull_request: {branches: ['mains?', 'v[0-9]+']}}", True),
        ("{pull_request: {branches: [develop]}}", False),
        ("{pull_request: {types: [closed]}}", False),
        ("{pull_request: {types: [opened, reopened, synchronize]}}", True),
        ("{pull_request: {paths: ['**.py']}}", True),
        ("{pull_request: {paths: ['*.py']}}", False),
        ("{pull_request: {paths: ['**/README.md']}}", True),
        ("{pull_request: {paths: ['src/**', '!src/app/**']}}", False),
        ("{pull_request: {paths-ignore: ['*.md']}}", True),
        ("{pull_request: {paths-ignore: ['*.md', 'src/**']}}", False),
        ("{pull_request: {paths: ['+']}}", False),
        ("{push: [", False),
    ],
)
def test_triggers(triggers, expected):
    text = f"\ufeffname: CI\non: {triggers}\njobs: {{}}\n".replace("\n", "\r\n")
    assert started({".github/workflows/ci.yml": text.encode()}) == ["CI"] * expected


def test_which_files_count():
    files = dict.fromkeys(
        (".github/workflows/a.yaml", ".github/workflows/old/b.yml", ".github/workflows/c.md"), b"on: push"
    )
    assert started(files) == ["a.yaml"]
    assert started(files, from_fork=True) == []
    assert started(files | {".gitea/workflows/d.yml": b"on: push"}) == ["d.yml"]
