"""Who may use the app: only a page that has the token, on this machine's own address."""

import re
import secrets

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_LOOPBACK = re.compile(r"(?:127\.0\.0\.1|localhost)(?::\d+)?")  # any port, for a tunnel's sake
# The server puts these on every answer.
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def guarded(app: ASGIApp, token: str) -> ASGIApp:
    """Have an app refuse all other requests.

    The token is the first part of each path. A cookie would not do: browsers send it to every port of a host, and
    so to any server that an agent has started.
    """

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        offered = scope["path"].removeprefix("/").partition("/")[0]
        if not _LOOPBACK.fullmatch(host):
            refusal = "Ralph answers only as 127.0.0.1 or localhost."
        elif headers.get("origin") not in (None, f"http://{host}"):
            refusal = "Ralph does not answer other sites."
        elif not secrets.compare_digest(offered.encode(errors="replace"), token.encode()):
            refusal = "This address lacks the token. Open the one that `ralph ui` printed."
        else:
            await app(scope, receive, send)
            return
        await PlainTextResponse(refusal, 403)(scope, receive, send)

    return answer
