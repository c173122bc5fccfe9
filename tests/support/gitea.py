"""A real Gitea on loopback, with a small runner for its Actions."""

import contextlib
import itertools
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import httpx

from support import tools
from support.hosting import BOT, MAINTAINER, STRANGER, build
from support.project import PATIENCE

WORKFLOW = """\
name: ci
on: [pull_request]
jobs:
  test:
    runs-on: tests
    steps:
      - name: Run the tests
        run: sh ci.sh
"""
_SETTINGS = """\
RUN_USER = {user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[repository]
ROOT = {folder}/repositories
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[service]
ENABLE_BASIC_AUTHENTICATION = true
[api]
MAX_RESPONSE_ITEMS = 5
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = true
DEFAULT_ACTIONS_URL = self
[log]
LEVEL = Warn
"""
_PASSWORD = "only-for-these-tests"


class Server:
    def __init__(self, url: str, folder: Path, admin: str) -> None:
        self.url, self.folder = url, folder
        self.http = httpx.Client(base_url=f"{url}/api/v1", timeout=PATIENCE)
        self.tokens = {"admin": admin}
        self._names = itertools.count(1)
        self._token_ids: dict[str, int] = {}
        for user in (BOT, MAINTAINER, STRANGER):
            account = {"username": user, "email": f"{user}@example.test", "password": _PASSWORD}
            self.api("POST", "/admin/users", "admin", **account, must_change_password=False)
            self.tokens[user] = self.token(user, "all")

    def token(self, user: str, *scopes: str) -> str:
        wanted = {"name": f"tests-{next(self._names)}", "scopes": scopes}
        made = self.http.post(f"/users/{user}/tokens", json=wanted, auth=(user, _PASSWORD)).raise_for_status().json()
        self._token_ids[made["sha1"]] = made["id"]
        return made["sha1"]

    def revoke(self, user: str, token: str) -> None:
        self.http.delete(f"/users/{user}/tokens/{self._token_ids[token]}", auth=(user, _PASSWORD)).raise_for_status()

    def api(self, method: str, path: str, user: str = BOT, /, **body: object):
        headers = {"Authorization": f"token {self.tokens[user]}"}
        response = self.http.request(method, path, json=body or None, headers=headers)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    def repository(self, owner: str = BOT) -> "Repository":
        """A new, empty one. The maintainer is an admin, the bot may at least write, and the stranger may read."""
        return Repository(self, owner, f"project-{next(self._names)}")


class Repository:
    def __init__(self, server: Server, owner: str, name: str) -> None:
        self.server, self.path = server, f"/repos/{owner}/{name}"
        self.url = f"{server.url}/{owner}/{name}.git"
        self.bare = server.folder / "repositories" / owner / f"{name}.git"
        self.env = {"GITEA_TOKEN": server.tokens[BOT]}
        self.settings: dict[str, dict] = {}
        self.files = {".gitea/workflows/ci.yml": WORKFLOW}
        self.push_url = self.url.replace("://", f"://{MAINTAINER}:{server.tokens[MAINTAINER]}@")
        server.api("POST", "/user/repos", owner, name=name, default_branch="main", private=True)
        for user, permission in {MAINTAINER: "admin", BOT: "write", STRANGER: "read"}.items():
            if user != owner:
                self.api("PUT", f"/collaborators/{user}", owner, permission=permission)

    def api(self, method: str, path: str, user: str = MAINTAINER, /, **body: object):
        return self.server.api(method, self.path + path, user, **body)

    def is_ready(self) -> bool:
        """Gitea takes a moment to notice the first push."""
        return not self.api("GET", "")["empty"]

    def add_issue(self, title: str, body: str = "") -> str:
        return str(self.api("POST", "/issues", title=title, body=body)["number"])

    def say(self, issue: str, body: str, user: str = MAINTAINER) -> None:
        self.api("POST", f"/issues/{issue}/comments", user, body=body)

    def label(self, issue: str, name: str, user: str = MAINTAINER) -> None:
        self.api("POST", f"/issues/{issue}/labels", user, labels=[self._label(name)])

    def unlabel(self, issue: str, name: str) -> None:
        self.api("DELETE", f"/issues/{issue}/labels/{self._label(name)}")

    def review(self, number: int, path: str, line: int, body: str, user: str = MAINTAINER) -> None:
        remark = {"path": path, "new_position": line, "body": body}
        self.api("POST", f"/pulls/{number}/reviews", user, event="COMMENT", comments=[remark])

    def close_pull(self, number: int) -> None:
        self.api("PATCH", f"/pulls/{number}", state="closed")

    def pull_bodies(self) -> dict[int, str]:
        return {pull["number"]: pull["body"] for pull in self.every("/pulls?state=all")}

    def review_comments(self, number: int) -> list[str]:
        reviews = [f"/pulls/{number}/reviews/{review['id']}" for review in self.every(f"/pulls/{number}/reviews?")]
        return [remark["body"] for review in reviews for remark in self.api("GET", f"{review}/comments")]

    def every(self, path: str) -> list[dict]:
        pages = (self.api("GET", f"{path}&page={page}") for page in itertools.count(1))
        return [item for page in itertools.takewhile(bool, pages) for item in page]

    def _label(self, name: str) -> int:
        known = {label["name"]: label["id"] for label in self.every("/labels?")}
        return known.get(name) or self.api("POST", "/labels", name=name, color="#336699")["id"]


@contextlib.contextmanager
def serve() -> Iterator[Server]:
    program = tools.conda("gitea=1.25.5") / "bin" / "gitea"
    # Gitea refuses to run as root, and another user can reach neither pytest's folders nor, perhaps, the checkout.
    account = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    with (
        tempfile.TemporaryDirectory(prefix="ralph-gitea-", ignore_cleanup_errors=True) as name,
        socket.socket() as free,
    ):
        folder = Path(name).resolve()
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
        shutil.copy(program, folder / "gitea")
        (folder / "app.ini").write_text(_SETTINGS.format(user=account.pw_name, folder=folder, port=port))
        options = {"cwd": folder, "env": {"PATH": os.environ["PATH"], "HOME": str(folder), "USER": account.pw_name}}
        if os.geteuid() == 0:
            options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            for path in (folder, folder / "app.ini"):
                os.chown(path, account.pw_uid, account.pw_gid)
        gitea = [folder / "gitea", "-c", folder / "app.ini"]
        subprocess.run([*gitea, "migrate"], check=True, capture_output=True, **options)
        create = "admin user create --admin --username admin --email admin@example.test --random-password"
        create += " --must-change-password=false --access-token"
        created = subprocess.run([*gitea, *create.split()], check=True, capture_output=True, text=True, **options)
        token = next(line for line in created.stdout.splitlines() if "token" in line).split()[-1]
        free.close()
        with (folder / "log").open("w") as log:
            process = subprocess.Popen([*gitea, "web"], stdout=log, stderr=log, **options)
        try:
            url = f"http://127.0.0.1:{port}"
            _await_health(url, process, folder / "log")
            server = Server(url, folder, token)
            with _runner(server):
                yield server
        finally:
            process.kill()
            process.wait()


def _await_health(url: str, process: subprocess.Popen, log: Path) -> None:
    deadline = time.monotonic() + PATIENCE
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(httpx.TransportError):
            if httpx.get(f"{url}/api/healthz").is_success:
                return
        time.sleep(0.1)
    raise AssertionError(f"Gitea did not start:\n{log.read_text()}")


@contextlib.contextmanager
def _runner(server: Server) -> Iterator[None]:
    """Gitea's own runner is in no package registry. This one speaks its protocol, and runs ci.sh for every job."""
    http = httpx.Client(base_url=f"{server.url}/api/actions/runner.v1.RunnerService", timeout=PATIENCE)
    token = server.api("POST", "/admin/actions/runners/registration-token", "admin")["token"]
    runner = http.post("/Register", json={"name": "tests", "token": token, "labels": ["tests"]}).json()["runner"]
    http.headers.update({"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]})
    stop = threading.Event()

    def work() -> None:
        while not stop.wait(0.2):
            if not (task := http.post("/FetchTask", json={}).json().get("task")):
                continue
            context, now = task["context"], datetime.now(UTC).isoformat()
            passed, log = build(server.folder / "repositories" / f"{context['repository']}.git", context["sha"])
            rows = [{"time": now, "content": line} for line in log.splitlines() or [""]]
            http.post("/UpdateLog", json={"taskId": task["id"], "index": 0, "rows": rows, "noMore": True})
            outcome = {"result": "RESULT_SUCCESS" if passed else "RESULT_FAILURE", "startedAt": now, "stoppedAt": now}
            steps = [{"id": 0, "logLength": len(rows), **outcome}]
            http.post("/UpdateTask", json={"state": {"id": task["id"], "steps": steps, **outcome}})

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
