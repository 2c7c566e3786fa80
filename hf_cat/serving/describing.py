"""How a server describes its model and its routes."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader
from pydantic.json_schema import models_json_schema

from hf_cat.inference.spec import ModelSpec
from hf_cat.serving.protocol import Query, TeiQuery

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


def takes(protocol: type[Query | TeiQuery], spec: ModelSpec) -> dict[str, Any]:
    """The OpenAPI description of a body that its route reads for itself."""
    body = {"schema": {"$ref": SCHEMAS + protocol.__name__}, "example": protocol.example(spec)}
    return {"requestBody": {"required": True, "content": {"application/json": body}}}


def add_documentation(app: FastAPI) -> None:
    """A page of our own, since FastAPI's loads its viewer from another site."""
    schema = app.openapi()
    _, bodies = models_json_schema(
        [(Query, "validation"), (TeiQuery, "validation")], ref_template=SCHEMAS + "{model}"
    )
    schema["components"]["schemas"] |= bodies["$defs"]
    app.openapi = lambda: schema  # type: ignore[method-assign]
    environment = Environment(loader=PackageLoader("hf_cat.serving", "."), autoescape=True)
    page = environment.get_template("docs.html").render(schema | {"bodies": bodies["$defs"]})

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        return HTMLResponse(page, headers={"Content-Security-Policy": POLICY})
