"""A loopback HTTP server to build stand-ins for hosted services on."""

import functools
import hashlib
import itertools
import json
import re
import subprocess
import threading
import traceback
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from support.hosting import MAINTAINER, build, server_git

PAGE = 2  # so that every list has several pages


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: Message
    body: dict


@dataclass
class Reply:
    body: object = None
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


def route(method: str, template: str):
    def mark(handler):
        pattern = re.compile(re.sub(r"\{\w+\}", "([^/]+)", template))
        handler.routes = [*getattr(handler, "routes", []), (method, template, pattern)]
        return handler

    return mark


class StandIn:
    prefix = ""
    credentials: tuple[str, str] | None = None

    def __init__(self) -> None:
        self.requests: list[Request] = []
        self.faults: list[Reply] = []  # given to the next requests, in place of their answers
        self.forbidden: dict[str, Reply] = {}  # what the token gets for a "METHOD path" that fits the regex
        self.complaints: list[str] = []
        self.ids = itertools.count(1000)
        self._lock = threading.RLock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Handler, self))
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.api_url = self.origin + self.prefix

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error) -> None:
        self._server.shutdown()
        self._server.server_close()
        assert not self.complaints, "\n".join(self.complaints)

    def answer(self, request: Request) -> Reply:
        with self._lock:
            self.requests.append(request)
            if self.faults:
                return self.faults.pop(0)
            if self.credentials and request.headers.get(self.credentials[0]) != self.credentials[1]:
                return Reply({"message": "Bad credentials"}, 401)
            for asked, refusal in self.forbidden.items():
                if re.search(asked, f"{request.method} {request.path}"):
                    return refusal
            for name in dir(type(self)):
                for method, template, pattern in getattr(getattr(type(self), name), "routes", ()):
                    if method == request.method and (
                        found := pattern.fullmatch(request.path.removeprefix(self.prefix))
                    ):
                        reply = getattr(self, name)(request, *map(unquote, found.groups()))
                        return self.finish(request, template, reply if isinstance(reply, Reply) else Reply(reply))
            return Reply({"message": "Not Found"}, 404)

    def finish(self, request: Request, template: str, reply: Reply) -> Reply:
        return reply

    def paged(self, request: Request, items: list, key: str = "", **rest: object) -> Reply:
        page = int(request.query.get("page", 1))
        part, headers = items[(page - 1) * PAGE : page * PAGE], {}
        if page * PAGE < len(items):
            headers["Link"] = (
                f'<{self.origin}{request.path}?{urlencode(request.query | {"page": page + 1})}>; rel="next"'
            )
        return Reply({key: part, **rest} if key else part, headers=headers)


class _Handler(BaseHTTPRequestHandler):
    def __init__(self, service: StandIn, *arguments) -> None:
        self.service = service
        super().__init__(*arguments)

    def respond(self) -> None:
        url = urlsplit(self.path)
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        try:
            reply = self.service.answer(Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, sent))
        except Exception:
            self.service.complaints.append(traceback.format_exc())
            reply = Reply({"message": "The stand-in failed."}, 400)
        body = reply.body.encode() if isinstance(reply.body, str) else json.dumps(reply.body).encode()
        status, headers = reply.status, dict(reply.headers)
        if self.command == "GET" and status == 200:
            headers["ETag"] = f'"{hashlib.sha256(body).hexdigest()}"'
            if self.headers.get("If-None-Match") == headers["ETag"]:
                status, body = 304, b""
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = respond

    def log_message(self, *arguments) -> None:
        pass


class LogStore(StandIn):
    """Where a service keeps its logs: another origin, which turns away anyone who shows it a token."""

    def __init__(self) -> None:
        super().__init__()
        self._logs: dict[str, object] = {}

    def put(self, log: object) -> str:
        name = str(next(self.ids))
        self._logs[name] = log
        return f"{self.origin}/{name}?signature=x"

    @route("GET", "/{name}")
    def read(self, request: Request, name: str):
        if shown := [
            header for header in ("Authorization", "Circle-Token", "Private-Token") if header in request.headers
        ]:
            self.complaints.append(f"The log store was sent {shown}.")
            return Reply("Forbidden", 403)
        return self._logs[name]


@dataclass
class Pull:
    number: int
    branch: str
    base: str
    body: str
    state: str = "open"
    polls: int = 0
    draft: bool = False
    from_fork: bool = False


@dataclass
class Remark:
    id: int
    user: str
    body: str


@dataclass
class Discussion:
    id: str
    number: int
    path: str
    line: int
    remarks: list[Remark]
    resolved: bool = False


class ForgeStandIn(StandIn):
    """The state of a forge, whatever its API. Its repository is a real one, on disk."""

    def __init__(self, folder: Path, store: LogStore) -> None:
        super().__init__()
        self.store, self.bare = store, folder / "server.git"
        subprocess.run(["git", "init", "-q", "--bare", "-b", "main", self.bare], check=True)
        self.url = self.push_url = str(self.bare)
        self.files: dict[str, str] = {}
        self.issues: dict[int, dict] = {}
        self.pulls: dict[int, Pull] = {}
        self.notes: dict[int, list[Remark]] = {}
        self.labellings: list[tuple[int, str, str]] = []
        self.discussions: list[Discussion] = []
        self.numbers = itertools.count(1)
        self.build = functools.cache(functools.partial(build, self.bare))

    def is_ready(self) -> bool:
        return True

    def add_issue(self, title: str, body: str = "") -> str:
        number = next(self.numbers)
        self.issues[number] = {"title": title, "body": body, "labels": []}
        return str(number)

    def say(self, issue: str, body: str, user: str = MAINTAINER) -> Remark:
        self.notes.setdefault(int(issue), []).append(remark := Remark(next(self.ids), user, body))
        return remark

    def label(self, issue: str, name: str, user: str = MAINTAINER) -> None:
        self.issues[int(issue)]["labels"].append(name)
        self.labellings.append((int(issue), name, user))

    def review(self, number: int, path: str, line: int, body: str, user: str = MAINTAINER) -> None:
        same = [each for each in self.discussions if (each.number, each.path, each.line) == (number, path, line)]
        if not same:
            self.discussions.append(Discussion(f"thread{next(self.ids)}", number, path, line, []))
        (same or self.discussions)[-1].remarks.append(Remark(next(self.ids), user, body))

    def close_pull(self, number: int) -> None:
        self.pulls[number].state = "closed"

    def pull_bodies(self) -> dict[int, str]:
        return {number: pull.body for number, pull in self.pulls.items()}

    def review_comments(self, number: int) -> list[str]:
        return [remark.body for each in self.discussions if each.number == number for remark in each.remarks]

    def add_pull(self, branch: str, base: str, body: str, **more: bool) -> Pull | None:
        if any(pull.branch == branch and pull.state == "open" for pull in self.pulls.values()):
            return None
        pull = Pull(next(self.numbers), branch, base, body, **more)
        self.pulls[pull.number] = pull
        return pull

    def edit_note(self, note: str, body: str) -> Remark:
        remark = next(remark for notes in self.notes.values() for remark in notes if remark.id == int(note))
        remark.body = body
        return remark

    def head(self, branch: str) -> str:
        return server_git(self.bare, "rev-parse", "--verify", f"refs/heads/{branch}")

    def conflicts(self, pull: Pull) -> bool:
        return not server_git(self.bare, "merge-tree", "--write-tree", pull.base, pull.branch)
