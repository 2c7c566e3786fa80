"""The server's routes."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import TextIO

from fastapi import FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from hf_cat.errors import CatError
from hf_cat.inference.predictor import Predictor
from hf_cat.serving.batcher import Overloaded
from hf_cat.serving.classifying import Classifier
from hf_cat.serving.describing import add_documentation, model_info, takes
from hf_cat.serving.gate import LIMITS, Gate, error
from hf_cat.serving.monitor import Monitor
from hf_cat.serving.protocol import LabelScore, Query, TeiQuery

CLIENT_GONE = 499  # as nginx logs it


def make_app(
    predictor: Predictor,
    name: str,
    *,
    token: str | None = None,
    hosts: Collection[str] | None = (),
    log: TextIO | None = None,
) -> FastAPI:
    """`hosts` are the names, beside loopback's, that a request may have. None allows any."""
    classifier, spec = Classifier(predictor), predictor.spec
    monitor = Monitor(spec, lambda: classifier.batcher.waiting, log)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        worker = asyncio.create_task(classifier.batcher.work())
        yield  # until every request under way has its answer
        worker.cancel()

    app = FastAPI(
        title="hf_cat",
        version=version("hf_cat"),
        description=LIMITS,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
    )

    @app.post("/", response_model=list[list[LabelScore]], openapi_extra=takes(Query, spec))
    async def classify(request: Request) -> Response:
        """Score a text, a pair, or a list of them. An undecided text gets an empty list."""
        return await classifier(request, Query)

    @app.post(
        "/predict",
        response_model=list[LabelScore] | list[list[LabelScore]],
        openapi_extra=takes(TeiQuery, spec),
    )
    async def predict(request: Request) -> Response:
        """The same, as text-embeddings-inference takes it."""
        return await classifier(request, TeiQuery)

    @app.get("/health")
    async def health() -> dict[str, str | int]:
        """Whether the server answers, and how many texts wait."""
        return {"status": "ok", "waiting": classifier.batcher.waiting}

    @app.get("/info")
    async def info() -> dict[str, object]:
        """The model's name, its classes, its training date and a fingerprint of its data."""
        return model_info(name, spec)

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(monitor.registry), media_type=CONTENT_TYPE_LATEST)

    add_documentation(app)
    _add_errors(app)
    routes = {getattr(route, "path", "") for route in app.routes}
    app.add_middleware(Gate, monitor=monitor, routes=routes, token=token, hosts=hosts)
    return app


def _add_errors(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refuse(_: Request, problem: HTTPException) -> Response:
        return error(problem.status_code, problem.detail, dict(problem.headers or {}))

    @app.exception_handler(Overloaded)
    async def ask_to_wait(_: Request, problem: Overloaded) -> Response:
        return error(503, f"The queue is full. {LIMITS}", {"Retry-After": "1"})

    @app.exception_handler(ClientDisconnect)
    async def drop(_: Request, problem: ClientDisconnect) -> Response:
        return Response(status_code=CLIENT_GONE)

    @app.exception_handler(CatError)
    async def fail(_: Request, problem: CatError) -> Response:
        return error(500, str(problem))
