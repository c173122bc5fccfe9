"""A stand-in for GitHub Enterprise. Every request and reply is checked against GitHub's published schemas."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import graphql

from support import openapi
from support.hosting import BOT, MAINTAINER, STRANGER
from support.standin import PAGE, ForgeStandIn, LogStore, Pull, Remark, Reply, Request, route

TOKEN = "github-token-of-the-tests"
REPO = "/repos/{owner}/{repo}"
FORK = "bot/shop"
NOT_ACCESSIBLE = Reply({"message": "Resource not accessible by personal access token"}, 403)
# Two ends of a job that its conclusion does not tell, with that conclusion and GitHub's annotation.
HANG, UNPAID = "hang", "unpaid"
_ENDS = {
    HANG: ("cancelled", "The job has exceeded the maximum execution time of 10m0s"),
    UNPAID: ("failure", "The job was not started because recent account payments have failed."),
}


@dataclass
class Run:
    """`jobs` maps a name to its conclusion, to its status while it has none, or to `HANG` or `UNPAID`."""

    jobs: dict[str, str]
    outcome: str = ""  # of the whole run, where its jobs do not imply it
    log: str = ""
    workflow: int = 1  # its file is .github/workflows/1.yml
    reruns: list[dict[str, str]] = field(default_factory=list)  # the jobs of later attempts
    id: int = 0
    attempt: int = 1
    lag: int = 0  # looks until a rerun shows


def _conclusion(word: str) -> str:
    return _ENDS[word][0] if word in _ENDS else word


def _steps(word: str) -> list[dict]:
    if word in (UNPAID, "queued", "waiting", "skipped"):
        return []
    return [{"name": "Check out", **_progress("success")}, {"name": "Run the tests", **_progress(word)}]


def _progress(word: str) -> dict:
    word = _conclusion(word)
    live = word in ("queued", "in_progress", "waiting", "requested", "pending")
    return {"status": word if live else "completed", "conclusion": None if live else word}


class GitHub(ForgeStandIn):
    prefix = "/api/v3"
    credentials = ("Authorization", f"Bearer {TOKEN}")

    def __init__(self, folder: Path, store: LogStore) -> None:
        openapi.load()
        super().__init__(folder, store)
        self.env = {"GH_TOKEN": TOKEN}
        self.settings = {"forge": {"api_url": self.api_url, "repository": "acme/shop"}}
        self.workflows: Callable[[str], list[Run]] = self.real_build
        self.runs: dict[str, list[Run]] = {}
        self.statuses: dict[str, str] = {}
        self.app_checks: dict[str, str] = {}
        self.required: list[str] = []
        self.reviews: list[tuple[str, str, str]] = []  # user, state, body
        self.fine_grained = False
        self.graphql_error: dict | None = None
        self.disabled: list[int] = []  # workflows
        self.statuses_of: dict[str, dict[str, str]] = {}  # by commit; one that no pull request has gets no others
        self.merged_head = ""  # of the pull request that brought the tip of main

    def real_build(self, commit: str) -> list[Run]:
        passed, log = self.build(commit)
        return [Run({"lint": "success"}, workflow=2), Run({"test": "success" if passed else "failure"}, log=log)]

    def finish(self, request: Request, template: str, reply: Reply) -> Reply:
        if template != "/api/graphql":
            openapi.check_request(request.method, template, request.query, request.body)
            if reply.status < 300:
                reply.body = openapi.reply(request.method, template, reply.status, reply.body)
        return reply

    @route("GET", "/meta")
    def meta(self, request):
        return {}

    @route("GET", REPO)
    def repository(self, request, owner, repo):
        return {"full_name": f"{owner}/{repo}", "fork": f"{owner}/{repo}" == FORK}

    @route("POST", REPO + "/issues")
    def create_issue(self, request, owner, repo):
        assert not request.body
        return Reply({"message": 'Invalid request.\n\n"title" wasn\'t supplied.'}, 422)

    @route("GET", REPO + "/branches/{branch}")
    def branch(self, request, owner, repo, name):
        return {"name": name, "protection": {}} if self.head(name) else Reply({"message": "Branch not found"}, 404)

    @route("GET", "/user")
    def user(self, request):
        return {"login": BOT, "user_view_type": "private", "private_gists": 0}

    @route("GET", REPO + "/collaborators/{username}/permission")
    def permission(self, request, owner, repo, user):
        levels = {BOT: "write", MAINTAINER: "admin", STRANGER: "read"}
        return {"permission": levels[user]} if user in levels else Reply({"message": "Not Found"}, 404)

    def _issue(self, number: int) -> dict:
        link = {"number": number, "state": "open", "html_url": f"{self.origin}/acme/shop/issues/{number}"}
        if number in self.pulls:
            return {**link, "title": "A pull request", "pull_request": {}, "labels": [{"name": "ralph"}]}
        issue = self.issues[number]
        return {**issue, **link, "body": issue["body"] or None, "labels": [{"name": name} for name in issue["labels"]]}

    @route("GET", REPO + "/issues")
    def list_issues(self, request, owner, repo):
        issues = [self._issue(number) for number in sorted([*self.issues, *self.pulls], reverse=True)]
        if "labels" in request.query:
            issues = [each for each in issues if {"name": request.query["labels"]} in each["labels"]]
        return self.paged(request, issues)

    @route("GET", REPO + "/issues/{issue_number}")
    def get_issue(self, request, owner, repo, number):
        known = number.isdecimal() and int(number) in self.issues | self.pulls
        return self._issue(int(number)) if known else Reply({"message": "Not Found"}, 404)

    @route("GET", REPO + "/issues/{issue_number}/events")
    def events(self, request, owner, repo, number):
        events = [
            {"event": "labeled", "actor": {"login": user}, "label": {"name": name}}
            for issue, name, user in self.labellings
            if issue == int(number)
        ]
        return self.paged(request, events)

    def _note(self, remark: Remark) -> dict:
        # Neither tells of write access: a private member shows as a contributor, and a collaborator may only read.
        association = "COLLABORATOR" if remark.user == STRANGER else "CONTRIBUTOR"
        return {"id": remark.id, "user": {"login": remark.user}, "body": remark.body, "author_association": association}

    @route("GET", REPO + "/issues/{issue_number}/comments")
    def comments(self, request, owner, repo, number):
        return self.paged(request, [self._note(remark) for remark in self.notes.get(int(number), [])])

    @route("POST", REPO + "/issues/{issue_number}/comments")
    def comment(self, request, owner, repo, number):
        return Reply(self._note(self.say(number, request.body["body"], BOT)), 201)

    @route("PATCH", REPO + "/issues/comments/{comment_id}")
    def edit(self, request, owner, repo, note):
        return self._note(self.edit_note(note, request.body["body"]))

    def _pull(self, pull: Pull) -> dict:
        return {
            "number": pull.number,
            "html_url": f"{self.origin}/acme/shop/pull/{pull.number}",
            "state": "open" if pull.state == "open" else "closed",
            "merged_at": "2026-01-01T00:00:00Z" if pull.state == "merged" else None,
            "body": pull.body,
            "head": {"ref": pull.branch, "sha": self.head(pull.branch)},
            "base": {"ref": pull.base, "sha": self.head(pull.base)},
        }

    @route("GET", REPO + "/pulls")
    def list_pulls(self, request, owner, repo):
        user, _, branch = request.query["head"].partition(":")
        pulls = [pull for pull in self.pulls.values() if (pull.branch, pull.from_fork) == (branch, user != owner)]
        return self.paged(request, [self._pull(pull) for pull in pulls])

    @route("POST", REPO + "/pulls")
    def create_pull(self, request, owner, repo):
        if not request.body:
            return Reply({"message": 'Invalid request.\n\n"base", "head" weren\'t supplied.'}, 422)
        user, _, branch = request.body["head"].rpartition(":")
        more = {"draft": request.body["draft"], "from_fork": user not in ("", owner)}
        pull = self.add_pull(branch, request.body["base"], request.body["body"], **more)
        return Reply(self._pull(pull), 201) if pull else Reply({"message": "A pull request already exists"}, 422)

    @route("GET", REPO + "/pulls/{pull_number}")
    @route("PATCH", REPO + "/pulls/{pull_number}")
    def get_pull(self, request, owner, repo, number):
        pull = self.pulls[int(number)]
        pull.body, pull.polls = request.body.get("body", pull.body), pull.polls + 1
        return {**self._pull(pull), "mergeable": None if pull.polls == 1 else not self.conflicts(pull)}

    @route("GET", REPO + "/pulls/{pull_number}/reviews")
    def list_reviews(self, request, owner, repo, number):
        reviews = [
            {"id": index, "user": {"login": user}, "state": state, "body": body}
            for index, (user, state, body) in enumerate(self.reviews)
        ]
        return self.paged(request, reviews)

    @route("POST", "/api/graphql")
    def graphql(self, request):
        if self.graphql_error:
            return {"errors": [self.graphql_error]}

        def connection(nodes):
            def page(info, first, after=None):
                end = int(after or 0) + min(first, PAGE)
                return {
                    "nodes": nodes[int(after or 0) : end],
                    "pageInfo": {"hasNextPage": end < len(nodes), "endCursor": end},
                }

            return page

        def reply(info, input):
            thread = next(each for each in self.discussions if each.id == input["pullRequestReviewThreadId"])
            thread.remarks.append(Remark(next(self.ids), BOT, input["body"]))
            return {"comment": {"id": thread.remarks[-1].id}}

        def remark(each: Remark) -> dict:
            author = {"__typename": "Bot" if "[bot]" in each.user else "User", "login": each.user.removesuffix("[bot]")}
            return {"id": each.id, "body": each.body, "state": "SUBMITTED", "author": author}

        threads = {
            each.id: {"__typename": "PullRequestReviewThread", "isResolved": each.resolved, **vars(each)}
            | {"comments": connection([*map(remark, each.remarks)])}
            for each in self.discussions
        }
        pull = {"reviewThreads": connection([*threads.values()])}
        repository = {"pullRequest": pull, "object": lambda info, expression: self._rollup(expression)}
        root = {"repository": repository, "node": lambda info, id: threads[id]}
        root |= {"addPullRequestReviewThreadReply": reply}
        query, variables = request.body["query"], request.body["variables"]
        result = graphql.graphql_sync(openapi.graphql_schema(), query, root, variable_values=variables)
        assert not result.errors, result.errors
        return result.formatted

    def _rollup(self, commit: str) -> dict:
        jobs = [_conclusion(word) for run in self.runs.get(commit, []) for word in run.jobs.values()]
        words = {*jobs, *self._statuses(commit).values(), *self._app_checks(commit).values()}
        if words & {"failure", "error", "cancelled"}:
            state = "FAILURE"
        else:
            state = "SUCCESS" if words <= {"success", "skipped", "neutral"} else "PENDING"
        return {"__typename": "Commit", "statusCheckRollup": {"state": state} if words else None}

    def _is_proposed(self, commit: str) -> bool:
        return any(self.head(pull.branch) == commit for pull in self.pulls.values())

    def _statuses(self, commit: str) -> dict[str, str]:
        return self.statuses if self._is_proposed(commit) else self.statuses_of.get(commit, {})

    def _app_checks(self, commit: str) -> dict[str, str]:
        return self.app_checks if self._is_proposed(commit) else {}

    def _word(self, job: str) -> str:
        return list(self._run(int(job) // 1000).jobs.values())[int(job) % 100]

    def _run(self, run: str | int) -> Run:
        return next(each for runs in self.runs.values() for each in runs if each.id == int(run))

    def _jobs(self, run: Run) -> list[dict]:
        return [
            {"id": run.id * 1000 + run.attempt * 100 + index, "name": name, **_progress(word)}
            for index, (name, word) in enumerate(run.jobs.items())
        ]

    @route("GET", REPO + "/actions/runs")
    def list_runs(self, request, owner, repo):
        commit = request.query.get("head_sha")
        if not commit:
            return self.paged(request, [], "workflow_runs")
        if commit not in self.runs:
            conflicted = any(self.conflicts(pull) for pull in self.pulls.values() if self.head(pull.branch) == commit)
            self.runs[commit] = [] if conflicted else self.workflows(commit)
            return self.paged(request, [], "workflow_runs")  # right after a push there is nothing yet
        listed = []
        for run in self.runs[commit]:
            run.id, run.lag = run.id or next(self.ids), run.lag - 1
            if run.lag == 0:
                run.attempt, run.jobs = run.attempt + 1, run.reruns.pop(0) if run.reruns else run.jobs
            order = ["queued", "in_progress", "waiting", "failure", "cancelled", "success", "skipped"]
            outcome = run.outcome or min(map(_conclusion, run.jobs.values()), key=order.index)
            identity = {"id": run.id, "workflow_id": run.workflow, "check_suite_id": run.id, "head_sha": commit}
            identity["path"] = f".github/workflows/{run.workflow}.yml"
            listed.append(
                {**identity, "name": f"workflow {run.workflow}", "run_attempt": run.attempt, **_progress(outcome)}
            )
        return self.paged(request, listed[::-1], "workflow_runs")

    @route("GET", REPO + "/actions/runs/{run_id}/jobs")
    def list_jobs(self, request, owner, repo, run):
        jobs = [job | {"steps": _steps(self._word(job["id"]))} for job in self._jobs(self._run(run))]
        return self.paged(request, jobs, "jobs")

    @route("GET", REPO + "/actions/workflows")
    def list_workflows(self, request, owner, repo):
        off = [{"path": f".github/workflows/{number}.yml", "state": "disabled_manually"} for number in self.disabled]
        return self.paged(request, off, "workflows")

    @route("GET", REPO + "/commits/{commit_sha}/pulls")
    def pulls_of_commit(self, request, owner, repo, commit):
        merged = {"state": "closed", "merged_at": "2026-01-01T00:00:00Z", "head": {"sha": self.merged_head}}
        return [merged] if self.merged_head else []

    @route("POST", REPO + "/actions/runs/{run_id}/rerun-failed-jobs")
    def rerun(self, request, owner, repo, run):
        self._run(run).lag = 3
        return Reply({}, 201)

    @route("GET", REPO + "/actions/jobs/{job_id}")
    def get_job(self, request, owner, repo, job):
        return {"id": int(job), "steps": _steps(self._word(job))}

    @route("GET", REPO + "/actions/jobs/{job_id}/logs")
    def log(self, request, owner, repo, job):
        lines = [f"2026-01-01T00:00:00.0000000Z {line}\n" for line in self._run(int(job) // 1000).log.splitlines()]
        return Reply("", 302, {"Location": self.store.put("\ufeff" + "".join(lines))})

    @route("GET", REPO + "/commits/{ref}/check-runs")
    def check_runs(self, request, owner, repo, commit):
        if self.fine_grained:
            return NOT_ACCESSIBLE
        jobs = [{**job, "check_suite": {"id": run.id}} for run in self.runs.get(commit, []) for job in self._jobs(run)]
        suite = {"check_suite": jobs[0]["check_suite"]} if jobs else {}  # where a test reporter's check lands
        apps = [
            {"id": index, "name": name, **suite, "output": {"summary": f"{name} says {word}"}, **_progress(word)}
            for index, (name, word) in enumerate(self._app_checks(commit).items())
        ]
        return self.paged(request, [*jobs, *apps], "check_runs")

    @route("GET", REPO + "/check-runs/{check_run_id}/annotations")
    def annotations(self, request, owner, repo, run):
        if self.fine_grained:
            return NOT_ACCESSIBLE
        word = self._word(run) if int(run) >= 1000 else "failure"
        if word == "failure":
            return [{"path": "shop.py", "start_line": 3, "annotation_level": "failure", "message": "An annotation"}]
        message = _ENDS[word][1] if word in _ENDS else "The operation was canceled."
        return [{"path": ".github", "start_line": 1, "annotation_level": "failure", "message": message}]

    @route("GET", REPO + "/commits/{ref}/status")
    def status(self, request, owner, repo, commit):
        given = self._statuses(commit).items()
        statuses = [{"id": n, "context": name, "state": state} for n, (name, state) in enumerate(given)]
        return self.paged(request, statuses, "statuses", state="pending", total_count=len(statuses))

    @route("GET", REPO + "/rules/branches/{branch}")
    def rules(self, request, owner, repo, branch):
        names = {"required_status_checks": [{"context": name} for name in self.required]}
        return [{"type": "deletion"}, {"type": "required_status_checks", "parameters": names}]
