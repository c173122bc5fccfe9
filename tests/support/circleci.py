"""A stand-in for CircleCI, written from its API's documentation. It builds the branches of a forge's stand-in."""

from collections.abc import Callable
from dataclasses import dataclass, field

from support.hosting import server_git
from support.standin import PAGE, ForgeStandIn, Reply, Request, StandIn, route

TOKEN = "circle-token-of-the-tests"


@dataclass
class Pipeline:
    """Each workflow is its API fields, and `jobs`: a status for each name."""

    workflows: list[dict] = field(default_factory=list)
    state: str = "created"
    log: str = ""
    trigger: str = "vcs"


class CircleCI(StandIn):
    prefix = "/api"
    credentials = ("Circle-Token", TOKEN)

    def __init__(self, forge: ForgeStandIn) -> None:
        super().__init__()
        self.forge = forge
        self.settings = {"ci": {"source": "circle_ci", "api_url": self.api_url}}
        self.pipelines: Callable[[str], list[Pipeline]] = self.real_build
        self._built: dict[str, list[Pipeline]] = {}
        self._known: dict[str, tuple[Pipeline, dict]] = {}

    def real_build(self, commit: str) -> list[Pipeline]:
        passed, log = self.forge.build(commit)
        status = "success" if passed else "failed"
        setup = {"name": "setup", "status": "success", "tag": "setup"}
        return [Pipeline([setup, {"name": "main", "status": status, "jobs": {"test": status}}], log=log)]

    def _page(self, request: Request, items: list) -> dict:
        start = int(request.query.get("page-token", 0))
        following = str(start + PAGE) if start + PAGE < len(items) else None
        return {"items": items[start : start + PAGE], "next_page_token": following}

    @route("GET", "/v2/project/gh/acme/shop")
    @route("GET", "/v2/project/circleci/org-id/project-id")
    def project(self, request):
        return {"name": "shop"}

    @route("GET", "/v2/project/gh/acme/shop/pipeline")
    @route("GET", "/v2/project/circleci/org-id/project-id/pipeline")
    def list_pipelines(self, request):
        """Every commit of the branch has its pipelines here: there is no asking for one commit's."""
        items = []
        for commit in server_git(self.forge.bare, "rev-list", request.query["branch"]).split():
            if commit not in self._built:
                self._built[commit] = self.pipelines(commit)
            for index, pipeline in enumerate(self._built[commit]):
                origin = {"trigger_parameters": {pipeline.trigger: {"checkout_sha": commit}}}
                origin = {"vcs": {"revision": commit}} if pipeline.trigger == "vcs" else origin
                errors = [{"type": "config", "message": pipeline.log}] if pipeline.state == "errored" else []
                items.append(
                    {"id": f"{commit}-{index}", "number": 5, "state": pipeline.state, "errors": errors, **origin}
                )
        return self._page(request, items)

    @route("GET", "/v2/pipeline/{id}/workflow")
    def workflows(self, request, id):
        commit, index = id.split("-")
        pipeline = self._built[commit][int(index)]
        for workflow in pipeline.workflows:
            number = workflow.setdefault("id", str(next(self.ids)))
            workflow["created_at"] = f"2026-01-01T00:00:00.{number}Z"
            self._known[number] = pipeline, workflow
        return self._page(request, pipeline.workflows[::-1])

    @route("GET", "/v2/workflow/{id}/job")
    def jobs(self, request, id):
        jobs = [
            {"name": name, "status": status, "type": "build", "job_number": int(id)}
            for name, status in self._known[id][1].get("jobs", {}).items()
        ]
        return self._page(request, [{"name": "hold", "status": "success", "type": "approval"}, *jobs])

    @route("POST", "/v2/workflow/{id}/rerun")
    def rerun(self, request, id):
        assert request.body == {"from_failed": True}
        pipeline, workflow = self._known[id]
        pipeline.workflows.append({"name": workflow["name"], "status": "success"})
        return Reply({"workflow_id": "new"}, 202)

    @route("GET", "/v2/project/{kind}/{owner}/{name}/{job}/tests")
    def tests(self, request, kind, owner, name, job):
        passing = [{"name": f"test_fine_{n}", "result": "success", "message": None} for n in range(PAGE)]
        return self._page(request, [*passing, {"name": "test_reported", "result": "failure", "message": "2 != 3"}])

    @route("GET", "/v1.1/project/github/acme/shop/{job}")
    @route("GET", "/v1.1/project/circleci/org-id/project-id/{job}")
    def steps(self, request, job):
        def action(failed: bool, log: str) -> dict:
            output = self.forge.store.put([{"message": line} for line in log.splitlines(keepends=True)])
            return {"failed": failed or None, "status": "failed" if failed else "success", "output_url": output}

        nodes = [action(False, "the other node's output"), action(True, self._known[job][0].log)]
        return {
            "steps": [
                {"name": "Check out", "actions": [action(False, "")]},
                {"name": "Run the tests", "actions": nodes},
            ]
        }
