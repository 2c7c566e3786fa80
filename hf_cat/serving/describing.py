"""How a server describes its model and its routes."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader
from pydantic.json_schema import models_json_schema
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from hf_cat.inference.spec import ModelSpec
from hf_cat.serving.gate import LIMITS
from hf_cat.serving.protocol import LabelScore, Query, TeiQuery

Protocol = type[Query | TeiQuery]
SCHEMAS = "#/components/schemas/"
POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; connect-src 'self'"
)


def model_info(name: str, spec: ModelSpec) -> dict[str, object]:
    return {
        "model_id": name,
        "task": spec.task,
        "classes": [] if spec.task == "regression" else list(map(str, spec.labels)),
        "thresholds": spec.thresholds,
        "takes_pairs": spec.pair_encoding is not None,
        "max_tokens": spec.max_tokens,
        "min_confidence": spec.min_confidence,
        "has_familiarity": spec.has_familiarity,
        "training_date": spec.training_date,
        "data_fingerprint": spec.data_fingerprint,
        "version": version("hf_cat"),
    }


def documentation(
    routes: Sequence[Route], protocols: Mapping[str, Protocol], spec: ModelSpec
) -> list[Route]:
    """The OpenAPI schema, and a page of it that loads no viewer from another site.

    :param protocols: Of the routes that take a body, by their paths.
    """
    _, bodies = models_json_schema(
        [(model, "validation") for model in (*protocols.values(), LabelScore)],
        ref_template=SCHEMAS + "{model}",
    )
    schema = {
        "openapi": "3.1.0",
        "info": {"title": "hf_cat", "version": version("hf_cat"), "description": LIMITS},
        "paths": {x.path: _operation(x, protocols.get(x.path), spec) for x in routes},
        "components": {"schemas": bodies["$defs"]},
    }
    environment = Environment(loader=PackageLoader("hf_cat.serving", "."), autoescape=True)
    page = environment.get_template("docs.html").render(schema | {"bodies": bodies["$defs"]})

    async def openapi(_: Request) -> Response:
        return JSONResponse(schema)

    async def docs(_: Request) -> Response:
        return HTMLResponse(page, headers={"Content-Security-Policy": POLICY})

    return [Route("/openapi.json", openapi), Route("/docs", docs)]


def _operation(route: Route, protocol: Protocol | None, spec: ModelSpec) -> dict[str, Any]:
    about = {"operationId": route.name, "description": route.endpoint.__doc__}
    if protocol is None:
        return {"get": about | {"responses": {"200": {"description": "The answer."}}}}
    ranking = {"type": "array", "items": {"$ref": SCHEMAS + LabelScore.__name__}}
    rankings = {"type": "array", "items": ranking}
    reply = {"schema": rankings if protocol is Query else {"anyOf": [ranking, rankings]}}
    body = {"schema": {"$ref": SCHEMAS + protocol.__name__}, "example": protocol.example(spec)}
    answer = {"description": "Labels, the likeliest first.", "content": {"application/json": reply}}
    request = {"required": True, "content": {"application/json": body}}
    return {"post": about | {"requestBody": request, "responses": {"200": answer}}}
