"""What holds for every request and answer."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from quadwatch.console.sign_on import PEER

LARGEST_BODY = 1 << 16
HEADERS = {
    # No script runs but the console's own files. The report and the charts have styles of their own.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "connect-src 'self'; img-src 'self' data:; frame-src 'self'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        if client := scope.get("client"):
            scope[PEER] = client[0]
        # A body is read before the login is checked, so anyone could fill the memory with one.
        headers, app = Headers(raw=scope.get("headers", [])), self._app
        if "Transfer-Encoding" in headers:
            app = JSONResponse({"detail": "a request's body needs a Content-Length"}, 411)
        elif int(headers.get("Content-Length", 0)) > LARGEST_BODY:
            app = JSONResponse({"detail": f"a request's body may have {LARGEST_BODY} bytes"}, 413)
        await app(scope, receive, send_with_headers)
