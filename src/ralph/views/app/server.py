"""The app's addresses, and the server that answers on loopback."""

import asyncio
import secrets
import socket
from collections.abc import AsyncIterator, Callable
from functools import partial
from pathlib import Path

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import (
    FileResponse,
    HTMLResponse,
    JSONResponse,
    PlainTextResponse,
    Response,
    StreamingResponse,
)
from starlette.routing import Mount, Route

from ralph.errors import RalphError, explain
from ralph.journal.store import Journal
from ralph.text import printable
from ralph.views.app import actions
from ralph.views.app.follower import Follower
from ralph.views.app.guard import Gatekeeper
from ralph.views.app.jobs import Jobs
from ralph.views.app.pages import Pages
from ralph.views.pages import templates

HOST = "127.0.0.1"
_POLL_SECONDS = 0.4
_LARGEST_ORDER = 2**20
_OWN = Path(__file__).with_name("static")
_STATIC = {path.name: path for path in (*_OWN.iterdir(), templates.SHARED / "base.css")}


def listen(port: int) -> socket.socket:
    """Take a port on loopback. With 0, the system chooses a free one."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = f"Ralph cannot listen on port {port}: {error.strerror.partition(' (')[0] if error.strerror else error}."
        raise RalphError(cause, "Choose another with `--port`, or leave it out for a free one.") from error


class App:
    def __init__(self, folder: Path, journal: Journal, listener: socket.socket, source: Path | None = None) -> None:
        token = secrets.token_urlsafe(24)
        self.url = f"http://{HOST}:{listener.getsockname()[1]}/{token}/"
        self._listener = listener
        self._follower = Follower(folder, journal, source)
        self._jobs = Jobs(folder, journal.home / "runs")
        self._pages = Pages(self._follower, self._jobs)
        routes = [
            Route("/", partial(self._page, "overview")),
            *(Route(f"/{name}", partial(self._page, name)) for name in ("task", "branch")),
            *(Route(f"/{name}", partial(self._part, name)) for name in ("changes", "lines")),
            Route("/picture", self._picture),
            Route("/screenshot", self._screenshot),
            Route("/events", self._events),
            Route("/do", self._do, methods=["POST"]),
            Route("/static/{name}", self._static),
        ]
        handlers: dict[object, Callable[[Request, Exception], Response]] = {RalphError: _failed, Exception: _failed}
        app = Starlette(routes=[Mount(f"/{token}", routes=routes)], exception_handlers=handlers)
        settings = uvicorn.Config(
            Gatekeeper(app, token),
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            log_level="critical",  # a request's line holds the token
            timeout_graceful_shutdown=3,
        )
        self._server = uvicorn.Server(settings)

    def prepare(self) -> None:
        """Read the journal, so that the first page is as quick as the others."""
        self._pages.page("overview", {})

    def serve(self) -> None:
        """Answer until a signal comes or `close` is called."""
        self._server.run([self._listener])

    def close(self) -> None:
        self._server.should_exit = True

    def _page(self, name: str, request: Request) -> Response:
        return HTMLResponse(*self._pages.page(name, request.query_params))

    def _part(self, name: str, request: Request) -> Response:
        return HTMLResponse(self._pages.part(name, request.query_params))

    def _picture(self, request: Request) -> Response:
        data, kind = self._pages.picture(request.query_params)
        return Response(data, media_type=kind) if data else _no_file()

    def _screenshot(self, request: Request) -> Response:
        path = self._pages.screenshot(request.query_params)
        return FileResponse(path, media_type="image/png") if path else _no_file()

    def _static(self, request: Request) -> Response:
        path = _STATIC.get(request.path_params["name"])
        return FileResponse(path) if path else _no_file()

    async def _events(self, request: Request) -> Response:
        return StreamingResponse(self._versions(), media_type="text/event-stream")

    async def _versions(self) -> AsyncIterator[str]:
        """Send the project's version whenever it changes. The page then fetches itself anew."""
        last = None
        while not self._server.should_exit:
            version = await run_in_threadpool(self._pages.version)
            if version != last:
                last = version
                yield f"data: {version}\n\n"
            await asyncio.sleep(_POLL_SECONDS)

    async def _do(self, request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            body += chunk
            if len(body) > _LARGEST_ORDER:
                raise RalphError("The text is larger than 1 MB.", "Put it in a file, and name the file's path.")
        try:
            order = msgspec.json.decode(body, type=actions.PageOrder)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise RalphError(f"Ralph cannot read the request: {error}.", "Check what you typed.") from error
        message = await run_in_threadpool(actions.perform, order, self._follower, self._jobs)
        return JSONResponse({"message": printable(message)})


def _no_file() -> Response:
    return PlainTextResponse("There is no such file. `ralph clean` may have removed it.", status_code=404)


def _failed(request: Request, error: Exception) -> Response:
    status = 400 if isinstance(error, RalphError) else 500
    return PlainTextResponse(printable(str(explain(error))), status_code=status)
