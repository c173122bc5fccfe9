"""The traps in each service's account of a build."""

import pytest

from ralph.errors import RalphError
from ralph.forges import reviews
from support import circleci as circle
from support import gitlab as lab
from support import hosted
from support.forges import adapters
from support.github import Run
from support.hosting import MAINTAINER

pytestmark = [pytest.mark.forge, pytest.mark.xdist_group("contract")]


class Build:
    def __init__(self, project, server, **settings):
        hosted.host(project, server)
        project.git("push", "-q", server.push_url, "main:refs/heads/work")
        hosted.push_to(server, "work", "touch new")
        services = adapters(server, circle.TOKEN, **settings)
        self.forge, self.builds, self.client = services.forge, services.builds, services.client
        self.pull = self.forge.open_pull("work", "main", "Work", "")

    def checks(self):
        return self.builds.checks(self.pull, self.pull.head)

    def states(self):
        self.checks()  # the stand-ins, like the services, show nothing right after a push
        return {check.name: check.state for check in self.checks()}

    def only(self, state):
        self.checks()
        [check] = [check for check in self.checks() if check.state == state]
        return check


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([], {}),  # though the combined status says "pending"
        ([Run({"a": "success", "b": "skipped", "c": "failure"})], {"a": "passed", "b": "skipped", "c": "failed"}),
        ([Run({"a": "success"}, outcome="in_progress")], {"a": "passed", "workflow 1": "running"}),
        ([Run({"a": "failure", "b": "success"}, outcome="success")], {"a": "skipped", "b": "passed"}),
        ([Run({}, outcome="startup_failure")], {"workflow 1": "failed"}),
        ([Run({}, outcome="action_required")], {"workflow 1": "approval"}),
        ([Run({"deploy": "waiting"})], {"deploy": "approval"}),
        ([Run({"a": "cancelled"})], {"a": "broken"}),
        ([Run({"old": "cancelled"}), Run({"new": "success"})], {"new": "passed"}),
        ([Run({f"j{n}": "queued"}, workflow=n) for n in range(3)], {f"j{n}": "running" for n in range(3)}),
    ],
)
def test_github_workflow_runs(project, github, runs, expected):
    github.workflows = lambda _: runs
    assert Build(project, github).states() == expected


def test_github_merges_its_three_sources_and_the_required_names(project, github):
    github.workflows = lambda _: [Run({"test": "failure"}, log="it broke")]
    github.statuses = {"a": "success", "b": "pending", "c": "error"}
    github.app_checks, github.required = {"scan": "failure"}, ["test", "sign-off"]
    build = Build(project, github)
    known = {"test": "failed", "a": "passed", "b": "running", "c": "broken", "sign-off": "missing"}

    assert build.states() == known | {"scan": "failed"}
    assert build.client.requests[304] > 0
    assert build.builds.failure(build.checks()[0]).tests == ("shop.py:3: An annotation",)

    github.fine_grained = True
    assert build.states() == known
    failure = build.builds.failure(build.only("failed"))
    assert failure.log.endswith("it broke\n") and failure.step == "Run the tests"


def test_github_reviews(project, github):
    build = Build(project, github)
    forge, number = build.forge, build.pull.number
    github.reviews = [
        (MAINTAINER, "CHANGES_REQUESTED", "before the approval"),
        (MAINTAINER, "APPROVED", ""),
        (MAINTAINER, "DISMISSED", "dismissed"),
        (MAINTAINER, "PENDING", "a draft"),
        (MAINTAINER, "CHANGES_REQUESTED", "standing"),
    ]
    github.review(number, "new", 1, "resolved")
    github.discussions[0].resolved = True
    github.review(number, "new", 2, "an app of the same name", f"{MAINTAINER}[bot]")

    [thread] = reviews.unanswered(forge, number)
    assert thread.comments[0].body == "standing"
    reviews.answer(forge, number, thread, "Done.")
    assert reviews.unanswered(forge, number) == []
    with pytest.raises(RalphError, match="is a pull request"):
        forge.issue(str(number))
    assert forge.labelled("ralph") == []
    github.graphql_error = "Not for you"
    with pytest.raises(RalphError, match="Not for you"):
        forge.threads(number)


def job(name, status, **more):
    return {"name": name, "status": status, **more}


@pytest.mark.parametrize(
    ("pipeline", "expected"),
    [
        (lab.Pipeline("success", [job("a", "failed", allow_failure=True), job("b", "success")]), ["skipped", "passed"]),
        (lab.Pipeline("failed", [job("a", "failed", failure_reason="runner_system_failure")]), ["broken"]),
        (lab.Pipeline("manual", [job("a", "manual"), job("b", "created")]), ["approval", "skipped"]),
        (lab.Pipeline("waiting_for_resource", [job("a", "success")]), ["passed", "running"]),
        (lab.Pipeline("failed"), ["failed"]),
        (lab.Pipeline("success", children=[lab.Pipeline("failed", [job("a", "failed")])]), ["failed", "passed"]),
    ],
)
def test_gitlab_pipelines(project, gitlab, pipeline, expected):
    gitlab.pipeline, gitlab.bridges_are_called = lambda _: pipeline, "trigger_jobs"
    assert list(Build(project, gitlab).states().values()) == expected


def test_gitlab_does_not_take_the_last_commits_pipeline_for_this_ones(project, gitlab):
    gitlab.pipeline = lambda _: lab.Pipeline("failed", [job("test", "failed")])
    build = Build(project, gitlab)
    failure = build.builds.failure(red := build.only("failed"))
    assert (failure.log, failure.tests) == ("", ("test_reported: failed",))
    build.builds.rerun(red.rerun)
    assert build.only("passed").id != red.id

    hosted.push_to(gitlab, "work", "touch newer")
    assert build.builds.checks(build.pull, gitlab.head("work")) == []


def workflow(status, name="main", **more):
    return {"name": name, "status": status, **more}


@pytest.mark.parametrize(
    ("pipelines", "expected"),
    [
        ([circle.Pipeline()], ["missing"]),
        ([circle.Pipeline([workflow("success", tag="setup")])], ["missing", "passed"]),
        ([circle.Pipeline(state="setup-pending")], ["running"]),
        ([circle.Pipeline(state="errored")], ["failed"]),
        ([circle.Pipeline([workflow("queued")], trigger="github_app")], ["running"]),
        ([circle.Pipeline([workflow("on_hold")], trigger="git")], ["approval"]),
        ([circle.Pipeline([workflow("failed"), workflow("success")])], ["passed"]),
        ([circle.Pipeline([workflow("failed", auto_rerun_number=1, max_auto_reruns=2)])], ["running"]),
        ([circle.Pipeline([workflow("failed", jobs={"a": "infrastructure_fail", "b": "blocked"})])], ["broken"]),
        ([circle.Pipeline([workflow("success", f"w{n}")]) for n in range(3)], ["passed"] * 3),
    ],
)
def test_circleci_pipelines(project, github, circleci, pipelines, expected):
    build = Build(project, github, **circleci.settings)
    older = [circle.Pipeline([workflow("success", "older")])]
    circleci.pipelines = lambda commit: pipelines if commit == build.pull.head else older
    assert list(build.states().values()) == expected


@pytest.mark.parametrize("slug", ["", "circleci/org-id/project-id"])
def test_circleci_failures_and_reruns(project, github, circleci, slug):
    circleci.pipelines = lambda _: [circle.Pipeline([workflow("failed", jobs={"test": "failed"})], log="one\ntwo\n")]
    build = Build(project, github, ci=circleci.settings["ci"] | {"project_slug": slug})
    build.builds.verify()

    failure = build.builds.failure(red := build.only("failed"))
    assert (failure.log, failure.step, failure.tests) == ("one\ntwo\n", "Run the tests", ("test_reported: 2 != 3",))
    build.builds.rerun(red.rerun)
    assert build.states() == {"main": "passed"}
