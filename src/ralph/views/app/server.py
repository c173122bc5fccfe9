"""The server that answers on loopback, takes the page's orders and tells it when to fetch itself anew."""

import asyncio
import secrets
import socket
from collections.abc import AsyncIterator
from pathlib import Path

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from ralph.errors import RalphError, explain
from ralph.journal.store import Journal
from ralph.text import printable
from ralph.views.app import actions, guard
from ralph.views.app.follower import Follower
from ralph.views.app.pages import Pages

HOST = "127.0.0.1"
_POLL_SECONDS = 0.4
_LARGEST_ORDER = 2**20


def listen(port: int) -> socket.socket:
    """Take a port on loopback. With 0, the system chooses a free one."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = f"Ralph cannot listen on port {port}: {str(error.strerror).partition(' (')[0]}."
        raise RalphError(cause, "Choose another with `--port`, or leave it out for a free one.") from error


class App:
    """The web app of one project. It reads the journal as it is made, so that the first page is as quick as any."""

    def __init__(self, journal: Journal, listener: socket.socket, source: Path | None = None) -> None:
        token = secrets.token_urlsafe(24)
        self.url = f"http://{HOST}:{listener.getsockname()[1]}/{token}/"
        self._listener = listener
        self._follower = Follower(journal, source)
        routes = [
            *Pages(self._follower).routes(),
            Route("/events", self._events),
            Route("/do", self._do, methods=["POST"]),
            Mount("/static", StaticFiles(packages=[("ralph.views.app", "static"), ("ralph.views.pages", "static")])),
        ]
        app = Starlette(routes=[Mount(f"/{token}", routes=routes)])
        for kind in RalphError, Exception:
            app.add_exception_handler(kind, _failed)
        settings = uvicorn.Config(
            guard.guarded(app, token),
            headers=list(guard.HEADERS.items()),
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            log_level="critical",  # a request's line holds the token
            timeout_graceful_shutdown=3,
        )
        self.server = uvicorn.Server(settings)
        self._follower.view()

    def serve(self) -> None:
        """Answer until a signal comes or the server is told to exit."""
        self.server.run([self._listener])

    async def _events(self, request: Request) -> Response:
        return StreamingResponse(self._versions(), media_type="text/event-stream")

    async def _versions(self) -> AsyncIterator[str]:
        last = None
        while not self.server.should_exit:
            version = await run_in_threadpool(self._follower.version)
            if version != last:
                last = version
                yield f"data: {version}\n\n"
            await asyncio.sleep(_POLL_SECONDS)

    async def _do(self, request: Request) -> Response:
        body = await request.body()
        if len(body) > _LARGEST_ORDER:
            raise RalphError("The text is larger than 1 MB.", "Put it in a file, and name the file's path.")
        try:
            order = msgspec.json.decode(body, type=actions.PageOrder)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise RalphError(f"Ralph cannot read the request: {error}.", "Check what you typed.") from error
        message = await run_in_threadpool(actions.perform, order, self._follower)
        return JSONResponse({"message": printable(message)})


def _failed(request: Request, error: Exception) -> Response:
    return PlainTextResponse(printable(str(explain(error))), 400 if isinstance(error, RalphError) else 500)
