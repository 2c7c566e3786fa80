"""The server's routes, on plain Starlette: FastAPI's layers would add a third to each request."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from typing import TextIO

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from hf_cat.errors import CatError
from hf_cat.inference.predictor import Predictor
from hf_cat.serving.batcher import Overloaded
from hf_cat.serving.classifying import Classifier
from hf_cat.serving.describing import documentation, model_info
from hf_cat.serving.gate import LIMITS, Gate, error
from hf_cat.serving.monitor import Monitor
from hf_cat.serving.protocol import Query, TeiQuery

CLIENT_GONE = 499  # as nginx logs it


def make_app(
    predictor: Predictor,
    name: str,
    *,
    token: str | None = None,
    hosts: Collection[str] | None = (),
    log: TextIO | None = None,
) -> ASGIApp:
    """`hosts` are the names, beside loopback's, that a request may have. None allows any."""
    classifier, spec = Classifier(predictor), predictor.spec
    monitor = Monitor(spec, lambda: classifier.batcher.waiting, log)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        worker = asyncio.create_task(classifier.batcher.work())
        yield  # until every request under way has its answer
        worker.cancel()

    async def classify(request: Request) -> Response:
        """Score a text, a pair, or a list of them. An undecided text gets an empty list."""
        return await classifier(request, Query)

    async def predict(request: Request) -> Response:
        """The same, as text-embeddings-inference takes it."""
        return await classifier(request, TeiQuery)

    async def health(_: Request) -> Response:
        """Whether the server answers, and how many texts wait."""
        return JSONResponse({"status": "ok", "waiting": classifier.batcher.waiting})

    async def info(_: Request) -> Response:
        """The model's name, its classes, its training date and a fingerprint of its data."""
        return JSONResponse(model_info(name, spec))

    async def metrics(_: Request) -> Response:
        """For Prometheus."""
        return Response(generate_latest(monitor.registry), media_type=CONTENT_TYPE_LATEST)

    routes = [
        Route("/", classify, methods=["POST"]),
        Route("/predict", predict, methods=["POST"]),
        Route("/health", health),
        Route("/info", info),
        Route("/metrics", metrics),
    ]
    routes += documentation(routes, {"/": Query, "/predict": TeiQuery}, spec)
    handlers = dict.fromkeys((HTTPException, Overloaded, ClientDisconnect, CatError), _refuse)
    app = Starlette(routes=routes, exception_handlers=handlers, lifespan=lifespan)
    return Gate(app, monitor, {route.path for route in routes}, token, hosts)


async def _refuse(_: Request, problem: Exception) -> Response:
    if isinstance(problem, HTTPException):
        return error(problem.status_code, problem.detail, dict(problem.headers or {}))
    if isinstance(problem, Overloaded):
        return error(503, f"The queue is full. {LIMITS}", {"Retry-After": "1"})
    if isinstance(problem, ClientDisconnect):
        return Response(status_code=CLIENT_GONE)
    return error(500, str(problem))
