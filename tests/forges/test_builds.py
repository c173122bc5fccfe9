"""The traps in each service's account of a build."""

import pytest

from ralph.delivery.forges import reviews, tokens
from ralph.delivery.forges.gitea import Gitea
from ralph.delivery.forges.gitea_checks import GiteaChecks
from ralph.delivery.forges.http import ApiClient, Refused, Token, Unavailable
from ralph.delivery.forges.model import PullRequest, Pushed, matches
from ralph.delivery.forges.services import SERVICES
from ralph.errors import RalphError
from support import circleci as circle
from support import gitlab as lab
from support import hosted
from support.forges import adapters, count_requests
from support.github import FORK, HANG, NOT_ACCESSIBLE, UNPAID, Run
from support.hosting import MAINTAINER, STRANGER
from support.standin import Reply, StandIn, route

pytestmark = [pytest.mark.forge, pytest.mark.xdist_group("contract")]


class Build:
    def __init__(self, project, server, **settings):
        hosted.host(project, server)
        project.git("push", "-q", server.push_url, "main:refs/heads/work")
        hosted.push_to(server, "work", "touch new")
        services = adapters(server, circle.TOKEN, **settings)
        self.forge, self.builds = services.forge, services.builds
        self.requests = count_requests(self.forge.client)
        self.pull = self.forge.open_pull("work", "main", "Work", "")

    def checks(self):
        return self.builds.checks(self.pull, self.pull.head)

    def states(self):
        self.checks()  # the stand-ins, like the services, show nothing right after a push
        return {check.name: check.state for check in self.checks()}

    def unreported(self, files=(), base="base"):
        self.checks()
        pushed = Pushed(base, dict.fromkeys(files, b"on: push"), ("new",), ("new",))
        return [check.name for check in self.builds.unreported(self.pull, pushed, self.checks())]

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
        ([Run({"a": HANG})], {"a": "failed"}),
        ([Run({"a": HANG}, outcome="failure")], {"a": "failed"}),
        ([Run({"a": UNPAID})], {"a": "blocked"}),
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
    assert build.requests[304] > 0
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
    for kind, error in ("FORBIDDEN", Refused), ("RATE_LIMIT", Unavailable), ("RATE_LIMITED", Unavailable):
        github.graphql_error = {"type": kind, "message": "Not now"}
        with pytest.raises(error, match="Not now"):
            forge.threads(number)


def test_github_gives_no_verdict_on_what_the_token_may_not_read(project, github):
    github.statuses, github.fine_grained = {"licence": "success"}, True
    github.workflows = lambda _: [Run({"test": "success"})]
    build, hidden = Build(project, github), "a check that this token may not list"
    for word, state in ("success", None), ("in_progress", "running"), ("failure", "blocked"):
        github.app_checks = {"scan": word}
        assert build.states().get(hidden) == state

    github.forbidden = {"/rules/": Reply({"message": "Upgrade to GitHub Pro or make this repository public."}, 403)}
    assert build.checks()
    for path in "/actions/runs", "/rules/", "/branches/", "/status":
        github.forbidden = {path: NOT_ACCESSIBLE}
        with pytest.raises(Refused):
            build.checks()


def test_github_without_annotations_blames_the_code_only_for_a_second_hang(project, github):
    github.workflows, github.fine_grained = lambda _: [Run({"slow": HANG, "unpaid": UNPAID})], True
    build = Build(project, github)
    assert build.states() == {"slow": "broken", "unpaid": "broken"}
    build.builds.rerun(build.checks()[0].rerun)
    build.checks()
    assert build.states() == {"slow": "failed", "unpaid": "broken"}
    assert build.builds.failure(build.only("failed")).step == "Run the tests"


def test_github_says_why_a_workflows_own_token_starts_none(project, github):
    github.workflows = lambda _: []
    build = Build(project, github)
    build.forge.me = "github-actions[bot]"
    [check] = build.builds.unreported(build.pull, Pushed("base", {".github/workflows/1.yml": b"on: push"}, (), ()), [])
    assert "GITHUB_TOKEN" in check.summary


def test_github_expects_its_workflows_and_the_checks_of_the_base(project, github):
    github.workflows, github.disabled = lambda _: [Run({"test": "success"})], [3]
    github.statuses, github.statuses_of = {"licence": "success"}, {"old": {"licence": "success", "jenkins": "failure"}}
    build = Build(project, github)
    assert build.unreported(f".github/workflows/{number}.yml" for number in (1, 2, 3)) == ["2.yml"]

    github.statuses_of["base"] = dict.fromkeys(["licence", "jenkins", "deploy"], "success")
    assert build.unreported() == ["deploy", "jenkins"]
    github.merged_head = "old"
    assert build.unreported() == ["jenkins"]


@pytest.mark.parametrize(
    ("service", "forbidden", "said"),
    [
        (
            "github",
            "POST .*/pulls|/actions/",
            "open pull requests, nor read workflow runs.*Pull requests: w.*Actions: r",
        ),
        ("github", "POST .*/issues", "Issues: write"),
        ("github", "/status$", "Commit statuses: read"),
        ("github", "/branches/", "Contents: read"),
        ("github", "/check-runs|graphql", "Checks: read"),
        ("gitlab", "POST", "open merge requests.*`api`"),
        ("gitlab", "/pipelines", "read pipelines"),
    ],
)
def test_every_lacking_permission_is_named(project, request, service, forbidden, said):
    server = request.getfixturevalue(service)
    hosted.host(project, server)
    services = adapters(server)
    assert tokens.probe([services.forge, services.builds], "main", "write") == []
    assert not server.pulls and not server.issues

    server.forbidden[forbidden] = NOT_ACCESSIBLE
    with pytest.raises(RalphError, match=said):
        tokens.probe([services.forge, services.builds], "main", "write")


@pytest.mark.parametrize("service", ["github", "gitlab"])
def test_a_draft_from_a_fork(project, request, service):
    server = request.getfixturevalue(service)
    own = Build(project, server)
    forge = adapters(server, fork=f"https://forge.test/{FORK}.git").forge
    assert forge.find_pull("work", "main") is None
    server.close_pull(own.pull.number)
    pull = forge.open_pull("work", "main", "Work", "", draft=True)
    assert server.pulls[pull.number].from_fork and server.pulls[pull.number].draft
    assert forge.find_pull("work", "main").number == pull.number
    assert own.forge.find_pull("work", "main").number == own.pull.number


def test_github_trusts_only_the_owner_where_it_may_not_ask(github):
    github.forbidden["/permission"] = Reply({"message": "Must have push access to view collaborator permission."}, 403)
    assert [adapters(github).forge.can_write(user) for user in ("acme", STRANGER)] == [True, False]


def job(name, status, **more):
    return {"name": name, "status": status, **more}


def elsewhere(project, **more):
    return lab.Pipeline("failed", [job("theirs", "failed")], project=project, **more)


@pytest.mark.parametrize(
    ("pipeline", "expected"),
    [
        (lab.Pipeline("success", [job("a", "failed", allow_failure=True), job("b", "success")]), ["skipped", "passed"]),
        (lab.Pipeline("failed", [job("a", "failed", failure_reason="runner_system_failure")]), ["broken"]),
        (lab.Pipeline("failed", [job("a", "failed", failure_reason="no_updates_running")]), ["broken"]),
        (lab.Pipeline("failed", [job("a", "failed", failure_reason="one_of_next_year")]), ["broken"]),
        (lab.Pipeline("failed", [job("a", "failed", failure_reason="ci_quota_exceeded")]), ["blocked"]),
        (lab.Pipeline("failed", [job("a", "failed", failure_reason="job_execution_timeout")]), ["failed"]),
        (lab.Pipeline("success", children=[elsewhere(lab.OTHER)]), ["passed"]),
        (lab.Pipeline("success", children=[elsewhere(lab.PRIVATE)]), ["passed"]),
        (lab.Pipeline("failed", children=[elsewhere(lab.OTHER, awaited=True)]), ["failed"]),
        (lab.Pipeline("failed", children=[elsewhere(lab.PRIVATE, awaited=True)]), ["failed"]),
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


@pytest.mark.parametrize(("source", "expected"), [("external", [".gitlab-ci.yml"]), ("push", [])])
def test_gitlab_expects_a_pipeline_of_its_own(project, gitlab, source, expected):
    gitlab.pipeline = lambda _: lab.Pipeline("success", source=source)
    assert Build(project, gitlab).unreported([".gitlab-ci.yml"]) == expected


class Forgejo(StandIn):
    """What differs from Gitea in a build's account."""

    def __init__(self, version):
        super().__init__()
        self.version = version

    @route("GET", "/repos/acme/shop/commits/{commit}/status")
    def status(self, request, commit):
        jobs = [("docs", "success", "Has been skipped"), ("test", "failure", "Failing after 2s")]
        statuses = [
            {"id": n, "context": name, "status": status, "description": text}
            | {"target_url": f"/acme/shop/actions/runs/3/jobs/{n}"}
            for n, (name, status, text) in enumerate(jobs)
        ]
        return {"statuses": statuses if request.query["page"] == "1" else None}

    @route("GET", "/repos/acme/shop/actions/runs")
    def runs(self, request):
        return {"workflow_runs": [{"id": 40, "html_url": f"{self.origin}/acme/shop/actions/runs/3"}]}

    @route("GET", "/repos/acme/shop/actions/runs/40/jobs")
    def jobs(self, request):
        return [{"id": 90, "name": "docs"}, {"id": 91, "name": "test"}] if self.version >= 16 else Reply("", 404)

    @route("GET", "/repos/acme/shop/actions/jobs/91/logs")
    def log(self, request):
        return "it broke"


@pytest.mark.parametrize(("version", "log", "withheld"), [(15, "", True), (16, "it broke", False)])
def test_forgejo(version, log, withheld):
    with Forgejo(version) as server:
        client = ApiClient(SERVICES["gitea"], server.origin, Token(lambda: "any"), print, "/repos/acme/shop")
        builds = GiteaChecks(Gitea(client, "acme/shop", ""))
        skipped, red = builds.checks(PullRequest(1, "", "open", "work", "main", "abc"), "abc")
        failure = builds.failure(red)
    assert (skipped.state, red.state) == ("skipped", "failed")
    assert (failure.log, "version 16" in failure.withheld) == (log, withheld)


class NewerGitea(Forgejo):
    """It words a cancelled job differently and can run it again."""

    reruns = 0

    @route("GET", "/repos/acme/shop/commits/{commit}/status")
    def status(self, request, commit):
        status = {"id": 1, "context": "test", "status": "failure", "description": "Canceled after 12s"}
        link = {"target_url": "/acme/shop/actions/runs/3/jobs/91"}
        return {"statuses": [status | link] if request.query["page"] == "1" else None}

    @route("POST", "/repos/acme/shop/actions/runs/40/rerun-failed-jobs")
    def rerun(self, request):
        self.reruns += 1
        return Reply({}, 201)


def test_a_cancelled_job_of_a_newer_gitea_is_broken_and_runs_again():
    with NewerGitea(26) as server:
        client = ApiClient(SERVICES["gitea"], server.origin, Token(lambda: "any"), print, "/repos/acme/shop")
        builds = GiteaChecks(Gitea(client, "acme/shop", ""))
        [check] = builds.checks(PullRequest(1, "", "open", "work", "main", "abc"), "abc")
        builds.rerun(check.rerun)
    assert check.state == "broken"
    assert server.reruns == 1


def test_a_required_name_may_offer_a_choice():
    names = "ci/a", "ci/lint", "ci/build (x)", "ci/other"
    assert [matches(name, "ci/{a,{lint,build*}}") for name in names] == [True, True, True, False]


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
    assert tokens.probe([build.builds], "main", "none") == []

    failure = build.builds.failure(red := build.only("failed"))
    assert (failure.log, failure.step, failure.tests) == ("one\ntwo\n", "Run the tests", ("test_reported: 2 != 3",))
    build.builds.rerun(red.rerun)
    assert build.states() == {"main": "passed"}
