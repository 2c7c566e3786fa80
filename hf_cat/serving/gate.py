"""What every request passes: the checks of its headers, the limits on its body, and the monitor."""

import asyncio
import time
from collections.abc import Collection
from secrets import compare_digest

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hf_cat.listening import MAX_REQUEST_BYTES, body_within_limit, names_this_machine
from hf_cat.serving.batcher import MAX_BATCH_TEXTS, MAX_WAITING_TEXTS
from hf_cat.serving.monitor import Monitor

MAX_UPLOAD_SECONDS = 30
LIMITS = (
    f"A request holds at most {MAX_REQUEST_BYTES:,} bytes and {MAX_BATCH_TEXTS} texts (413), and "
    f"has {MAX_UPLOAD_SECONDS} s to arrive (408). At most {MAX_WAITING_TEXTS:,} texts wait (503)."
)
OPEN_ROUTES = ("/health", "/docs", "/openapi.json")  # which say nothing of the model's classes


class Gate:
    """With `hosts`, the server is on loopback, where other sites' pages must not reach it."""

    def __init__(
        self,
        app: ASGIApp,
        monitor: Monitor,
        routes: Collection[str],
        token: str | None,
        hosts: Collection[str] | None,
    ) -> None:
        self.app, self.monitor, self.routes = app, monitor, routes
        self.token, self.hosts = token, hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        started, status = time.perf_counter(), 500

        async def send_and_note(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await (self._refusal(scope) or self.app)(scope, receive, send_and_note)
        finally:
            # Any other path is the client's own text.
            route = scope["path"] if scope["path"] in self.routes else "other"
            answered = scope.get("state", {}).get("answered")
            self.monitor.record(route, status, time.perf_counter() - started, answered)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        if self.hosts is not None and not names_this_machine(headers.get("host", ""), self.hosts):
            return error(403, "This server is on loopback, so its Host must be localhost.")
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if not self.token or scope["path"] in OPEN_ROUTES:
            return None
        if scheme.lower() == "bearer" and compare_digest(
            given.encode("latin-1"), self.token.encode()
        ):
            return None
        return error(401, "Send the server's bearer token.", {"WWW-Authenticate": "Bearer"})


async def read_body(request: Request) -> bytes:
    try:
        async with asyncio.timeout(MAX_UPLOAD_SECONDS):
            body = await body_within_limit(request)
    except TimeoutError as stalled:
        raise HTTPException(408, LIMITS, {"Connection": "close"}) from stalled
    if body is None:
        raise HTTPException(413, LIMITS)
    return body


def error(status: int, message: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": message}, status, headers)
