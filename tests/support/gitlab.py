"""A stand-in for GitLab, written from its API's documentation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from support.hosting import BOT, MAINTAINER, STRANGER
from support.standin import ForgeStandIn, LogStore, Pull, Remark, Reply, Request, route

TOKEN = "gitlab-token-of-the-tests"
PROJECT = "/projects/{project}"
OWN, FORK, OTHER, PRIVATE = 7, 8, 9, 10  # the ids of projects; the token cannot see the last


@dataclass
class Pipeline:
    status: str
    jobs: list[dict] = field(default_factory=list)
    children: list["Pipeline"] = field(default_factory=list)
    log: str | None = None
    id: int = 0
    project: int = OWN
    source: str = "merge_request_event"
    awaited: bool = False  # by the job that triggered it, through `strategy`


class GitLab(ForgeStandIn):
    prefix = "/api/v4"
    credentials = ("Authorization", f"Bearer {TOKEN}")

    def __init__(self, folder: Path, store: LogStore) -> None:
        super().__init__(folder, store)
        self.env = {"GITLAB_TOKEN": TOKEN}
        self.settings = {"forge": {"api_url": self.api_url, "repository": "acme/web/shop"}}
        self.pipeline: Callable[[str], Pipeline] = self.real_build
        self.bridges_are_called = "bridges"
        self._pipelines: dict[int, Pipeline] = {}
        self._by_commit: dict[str, Pipeline | None] = {}
        self._heads: dict[int, dict] = {}

    def real_build(self, commit: str) -> Pipeline:
        passed, log = self.build(commit)
        status = "success" if passed else "failed"
        child = Pipeline(status, [{"name": "test", "status": status, "failure_reason": "script_failure"}], log=log)
        return Pipeline("success", [{"name": "audit", "status": "failed", "allow_failure": True}], [child])

    def finish(self, request: Request, template: str, reply: Reply) -> Reply:
        project = request.path.split("/")[4] if template.startswith(PROJECT) else str(OWN)
        if project not in ("acme%2Fweb%2Fshop", "bot%2Fshop", str(OWN), str(FORK), str(OTHER)):
            return Reply({"message": "404 Project Not Found"}, 404)
        text = request.body.get("body") or request.body.get("description") or ""
        assert not any(line.startswith("/") for line in text.splitlines()), "GitLab would run this as a quick action"
        return reply

    @route("GET", "/user")
    def user(self, request):
        return {"username": BOT}

    @route("GET", PROJECT)
    def project(self, request, project):
        return {"id": FORK, "forked_from_project": {"id": OWN}} if project == "bot/shop" else {"id": OWN}

    @route("GET", PROJECT + "/jobs")
    def all_jobs(self, request, project):
        return []

    @route("GET", PROJECT + "/members/all")
    def members(self, request, project):
        levels = {f"{STRANGER}-in-law": 50, BOT: 30, MAINTAINER: 40, STRANGER: 20}
        wanted = request.query.get("query", "")
        found = [{"username": name, "access_level": n} for name, n in levels.items() if wanted in name]
        return self.paged(request, found)

    def _issue(self, iid: int) -> dict:
        issue = self.issues[iid]
        link = {"iid": iid, "id": iid + 900, "state": "opened", "web_url": f"{self.origin}/-/issues/{iid}"}
        return {**link, "title": issue["title"], "description": issue["body"] or None, "labels": issue["labels"]}

    @route("GET", PROJECT + "/issues")
    def list_issues(self, request, project):
        label = request.query.get("labels")
        issues = map(self._issue, sorted(self.issues, reverse=True))
        return self.paged(request, [issue for issue in issues if not label or label in issue["labels"]])

    @route("GET", PROJECT + "/issues/{iid}")
    def get_issue(self, request, project, iid):
        return self._issue(int(iid)) if int(iid) in self.issues else Reply({"message": "404 Not found"}, 404)

    @route("GET", PROJECT + "/issues/{iid}/resource_label_events")
    def label_events(self, request, project, iid):
        added = [(name, user) for issue, name, user in self.labellings if issue == int(iid)]
        events = [{"action": "add", "label": {"name": name}, "user": {"username": user}} for name, user in added]
        return self.paged(request, [*events, {"action": "add", "label": None, "user": {"username": STRANGER}}])

    def _note(self, remark: Remark) -> dict:
        return {"id": remark.id, "body": remark.body, "author": {"username": remark.user}, "system": False}

    @route("GET", PROJECT + "/issues/{iid}/notes")
    def list_notes(self, request, project, iid):
        system = self._note(Remark(1, MAINTAINER, "changed the description")) | {"system": True}
        notes = [system, *map(self._note, self.notes.get(int(iid), []))]
        return self.paged(request, notes if request.query.get("sort") == "asc" else notes[::-1])

    @route("POST", PROJECT + "/issues/{iid}/notes")
    def add_note(self, request, project, iid):
        return Reply(self._note(self.say(iid, request.body["body"], BOT)), 201)

    @route("PUT", PROJECT + "/issues/{iid}/notes/{note}")
    def put_note(self, request, project, iid, note):
        return self._note(self.edit_note(note, request.body["body"]))

    def _merge_request(self, pull: Pull) -> dict:
        return {
            "iid": pull.number,
            "web_url": f"{self.origin}/-/merge_requests/{pull.number}",
            "state": "opened" if pull.state == "open" else pull.state,
            "source_branch": pull.branch,
            "target_branch": pull.base,
            "sha": self.head(pull.branch),
            "description": pull.body,
            "source_project_id": FORK if pull.from_fork else OWN,
            "target_project_id": OWN,
            "has_conflicts": False,
            "detailed_merge_status": "checking",
        }

    @route("GET", PROJECT + "/merge_requests")
    def list_merge_requests(self, request, project):
        pulls = [pull for pull in self.pulls.values() if pull.branch == request.query["source_branch"]]
        return self.paged(request, [*map(self._merge_request, pulls)])

    @route("POST", PROJECT + "/merge_requests")
    def create_merge_request(self, request, project):
        given = request.body
        if not given:
            return Reply({"error": "title is missing, source_branch is missing, target_branch is missing"}, 400)
        assert given.get("target_project_id") == (OWN if project == str(FORK) else None)
        more = {"draft": given["title"].startswith("Draft:"), "from_fork": project == str(FORK)}
        pull = self.add_pull(given["source_branch"], given["target_branch"], given["description"], **more)
        return Reply(self._merge_request(pull), 201) if pull else Reply({"message": ["Another one exists"]}, 409)

    @route("GET", PROJECT + "/merge_requests/{iid}")
    @route("PUT", PROJECT + "/merge_requests/{iid}")
    def get_merge_request(self, request, project, iid):
        pull = self.pulls[int(iid)]
        pull.body, pull.polls = request.body.get("description", pull.body), pull.polls + 1
        answer = self._merge_request(pull) | {"head_pipeline": self._heads.get(pull.number)}
        if pull.polls > 1 and self.conflicts(pull):
            return answer | {"has_conflicts": True, "detailed_merge_status": "conflict"}
        return answer

    @route("GET", PROJECT + "/merge_requests/{iid}/discussions")
    def list_discussions(self, request, project, iid):
        plain = {"id": "plain", "notes": [self._note(Remark(2, MAINTAINER, "Thanks!")) | {"resolvable": False}]}
        threads = [
            {"id": each.id, "notes": [self._note(remark) | state for remark in each.remarks]}
            for each in self.discussions
            for at in [{"new_path": each.path, "new_line": each.line}]
            for state in [{"resolvable": True, "resolved": each.resolved, "position": at}]
        ]
        return self.paged(request, [plain, *threads])

    @route("POST", PROJECT + "/merge_requests/{iid}/discussions/{discussion}/notes")
    def reply(self, request, project, iid, discussion):
        remark = Remark(next(self.ids), BOT, request.body["body"])
        next(each for each in self.discussions if each.id == discussion).remarks.append(remark)
        return Reply(self._note(remark), 201)

    def _summary(self, pipeline: Pipeline) -> dict:
        pipeline.id = pipeline.id or next(self.ids)
        self._pipelines[pipeline.id] = pipeline
        return {"id": pipeline.id, "project_id": pipeline.project, "status": pipeline.status, "source": pipeline.source}

    @route("GET", PROJECT + "/pipelines")
    def list_pipelines(self, request, project):
        """Only merged-results pipelines run, so none has the commit's SHA. Each starts one look late."""
        commit = request.query.get("sha")
        if commit in self._by_commit:
            pipeline = self._by_commit[commit] = self._by_commit[commit] or self.pipeline(commit)
            for pull in self.pulls.values():
                if self.head(pull.branch) == commit:
                    merge = {"sha": commit[::-1], "ref": f"refs/merge-requests/{pull.number}/merge"}
                    self._heads[pull.number] = self._summary(pipeline) | merge
        if commit:
            self._by_commit.setdefault(commit, None)
        return []

    @route("GET", PROJECT + "/repository/commits/{sha}")
    def commit(self, request, project, sha):
        return {"id": sha, "parent_ids": [self.head("main"), sha[::-1]]}

    @route("GET", PROJECT + "/pipelines/{id}")
    def get_pipeline(self, request, project, id):
        return self._summary(self._pipelines[int(id)]) | {"yaml_errors": self._pipelines[int(id)].log}

    @route("GET", PROJECT + "/pipelines/{id}/jobs")
    def jobs(self, request, project, id):
        jobs = self._pipelines[int(id)].jobs
        return self.paged(request, [{"id": int(id) * 100 + index, **job} for index, job in enumerate(jobs)])

    @route("GET", PROJECT + "/pipelines/{id}/bridges")
    @route("GET", PROJECT + "/pipelines/{id}/trigger_jobs")
    def bridges(self, request, project, id):
        if not request.path.endswith(self.bridges_are_called):
            return Reply({"error": "404 Not Found"}, 404)
        bridges = [
            {"id": 1, "name": "trigger", "status": status, "downstream_pipeline": self._summary(child)}
            for child in self._pipelines[int(id)].children
            for status in [child.status if child.awaited else "success"]
        ]
        return self.paged(request, bridges)

    @route("GET", PROJECT + "/pipelines/{id}/test_report")
    def test_report(self, request, project, id):
        cases = [
            {"status": "success", "name": "test_fine", "system_output": None},
            {"status": "skipped", "name": "test_later", "system_output": {"message": "not on CI"}},
            {"status": "failed", "name": "test_reported"},
        ]
        return {"test_suites": [{"name": "test", "test_cases": cases}]}

    @route("GET", PROJECT + "/jobs/{id}/trace")
    def trace(self, request, project, id):
        log = self._pipelines[int(id) // 100].log
        return Reply({"message": "404"}, 404) if log is None else Reply("", 302, {"Location": self.store.put(log)})

    @route("POST", PROJECT + "/jobs/{id}/retry")
    def retry(self, request, project, id):
        pipeline = self._pipelines[int(id) // 100]
        pipeline.jobs[int(id) % 100] |= {"id": int(id) + 50, "status": "success"}
        pipeline.status = "success"
        return Reply({"id": int(id) + 50}, 201)
