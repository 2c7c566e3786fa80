"""The server's routes and limits."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from secrets import compare_digest

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from hf_cat.errors import CatError
from hf_cat.inference.predictor import Predictor
from hf_cat.serving.batcher import MAX_BATCH_TEXTS, MAX_WAITING_TEXTS, Batcher, Overloaded
from hf_cat.serving.protocol import LabelScore, Parameters, Query, example, reply

MAX_REQUEST_BYTES = 2**20
LIMITS = (
    f"A request holds at most {MAX_REQUEST_BYTES:,} bytes and {MAX_BATCH_TEXTS} texts (413). "
    f"At most {MAX_WAITING_TEXTS:,} texts wait (503)."
)


def make_app(predictor: Predictor, token: str | None = None) -> FastAPI:
    batcher = Batcher(predictor.logits)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        worker = asyncio.create_task(batcher.work())
        yield  # until every request under way has its answer
        worker.cancel()

    app = FastAPI(
        title="hf_cat",
        version=version("hf_cat"),
        description=LIMITS,
        lifespan=lifespan,
        redoc_url=None,
    )
    app.add_middleware(_Gate, token=token)

    @app.post("/", response_model=list[list[LabelScore]])
    async def classify(query: Query) -> JSONResponse:
        """Score a text, a pair, or a list of them."""
        if len(inputs := query.items) > MAX_BATCH_TEXTS:
            return _error(413, LIMITS)
        predictor.check(inputs)  # now, or it would fail the others in its batch
        logits = await batcher(inputs)
        return JSONResponse(reply(logits, query.parameters or Parameters(), predictor.spec))

    @app.get("/health")
    async def health() -> dict[str, str | int]:
        return {"status": "ok", "waiting": batcher.waiting}

    @app.exception_handler(CatError)
    async def refuse(_: Request, error: CatError) -> JSONResponse:
        return _error(400, str(error))

    @app.exception_handler(Overloaded)
    async def ask_to_wait(_: Request, error: Overloaded) -> JSONResponse:
        return _error(503, f"The queue is full. {LIMITS}", {"Retry-After": "1"})

    @app.exception_handler(RequestValidationError)
    async def explain(_: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        shape = f"Send JSON such as {example(predictor.spec)}."
        return _error(422, f"{'.'.join(map(str, first['loc'][:3]))}: {first['msg']}. {shape}")

    @app.exception_handler(HTTPException)
    async def reword(_: Request, error: HTTPException) -> JSONResponse:
        return _error(error.status_code, error.detail)

    return app


class _Gate:
    """Refuses a request by its headers, before its body is read."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = scope.get("method") == "POST" and self._refusal(Headers(scope=scope))
        await (refusal or self.app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> JSONResponse | None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self.token and not (
            scheme.lower() == "bearer"
            and compare_digest(given.encode("latin-1"), self.token.encode())
        ):
            return _error(401, "Send the server's bearer token.", {"WWW-Authenticate": "Bearer"})
        if "transfer-encoding" in headers:
            return _error(411, "Send the body whole, with its Content-Length.")
        if int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
            return _error(413, LIMITS)
        return None


def _error(status: int, message: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": message}, status, headers)
