"""Let in only the person who started the command, and only from the page itself."""

import socket
from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hf_cat.listening import body_within_limit, names_this_machine

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",  # the address holds the token
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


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
            try:
                body = await body_within_limit(Request(scope, receive))
            except ClientDisconnect:
                return
            if body is None:
                refusal = PlainTextResponse("That is over the limit of 1 MB.", 413)
            else:
                receive = _replaying(body, receive)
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
        return None


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
