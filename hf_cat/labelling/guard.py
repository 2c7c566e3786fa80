"""Let in only the person who started the command, and only from the page itself."""

import socket
from collections import deque
from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hf_cat.listening import names_this_machine

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",  # the address holds the token
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
MAX_REQUEST_BYTES = 2**20


class Guard:
    def __init__(self, app: ASGIApp, token: str, host: str) -> None:
        self.app, self.token = app, token
        self.names = {host.lower()}
        self.is_public = host in ("0.0.0.0", "::")
        if self.is_public:
            self.names.add(socket.gethostname().lower())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = scope["type"] != "lifespan" and self._refusal(HTTPConnection(scope))
        if scope["type"] == "http" and not refusal:
            if messages := await _body_within_limit(receive):
                receive = _replaying(messages, receive)
            else:
                refusal = _too_large()
        await (refusal or self.app)(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> PlainTextResponse | None:
        headers, host = request.headers, request.headers.get("host", "")
        is_ours = names_this_machine(host, self.names, any_address=self.is_public)
        if not is_ours or headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("This address is not the one that hf-cat printed.", 403)
        bearer = headers.get("authorization", "").removeprefix("Bearer ")
        given = request.query_params.get("token", bearer)
        is_asset = request.scope["path"].startswith("/static/")  # code, with nothing of the user's
        if not (is_asset or compare_digest(given.encode(errors="replace"), self.token.encode())):
            return PlainTextResponse("Open the whole address that hf-cat printed last.", 403)
        if int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
            return _too_large()
        return None


async def _body_within_limit(receive: Receive) -> deque[Message] | None:
    """A chunked body states no length, so its bytes are counted as they come."""
    messages, size = deque[Message](), 0
    while not messages or messages[-1].get("more_body"):
        messages.append(await receive())
        size += len(messages[-1].get("body", b""))
        if size > MAX_REQUEST_BYTES:
            return None
    return messages


def _replaying(messages: deque[Message], receive: Receive) -> Receive:
    async def replay() -> Message:
        return messages.popleft() if messages else await receive()

    return replay


def _too_large() -> PlainTextResponse:
    return PlainTextResponse("That is over the limit of 1 MB.", 413)
