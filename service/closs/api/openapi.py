"""The OpenAPI document, derived from the endpoints and their models."""

import json
from collections.abc import Iterator
from functools import cache
from importlib.metadata import metadata
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, models_json_schema

from closs.api.endpoint import Endpoint, parameter
from closs.api.endpoints import ENDPOINTS
from closs.api.guard import is_open
from closs.api.problems import PROBLEM_JSON, TITLES, Problem
from closs.formats import MEDIA_TYPES, options_of
from closs.operations.estimate import EstimateRequest

Json = dict[str, Any]
Schemas = dict[tuple[Any, JsonSchemaMode], Json]

_ANY_REQUEST = (400, 403, 431)
_WITH_BODY = (408, 413, 415, 422, 503)
_WITH_FORMATS = (406, 422)

_FILE = {"type": "string", "format": "binary"}


def _header(description: str, kind: str) -> Json:
    return {"description": description, "required": True, "schema": {"type": kind}}


_RETRY_AFTER = {"Retry-After": _header("Seconds to wait before asking again.", "integer")}
_HEADERS = {
    202: {"Location": _header("The job's address.", "string"), **_RETRY_AFTER},
    503: _RETRY_AFTER,
}


class _SchemaWriter(GenerateJsonSchema):
    def field_is_required(self, field: Any, total: bool) -> bool:
        # The name of a method or a distribution has a default only for the sake of Python.
        is_tag = len(field["schema"].get("schema", {}).get("expected", ())) == 1
        return is_tag or super().field_is_required(field, total)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


@cache
def document() -> bytes:
    replies = [Problem, *(reply for e in ENDPOINTS for reply in e.replies.values())]
    models: list[tuple[type[BaseModel], JsonSchemaMode]] = [
        (e.request, "validation") for e in ENDPOINTS if e.request
    ]
    models += [(reply, "serialization") for reply in replies if not isinstance(reply, str)]
    schemas, definitions = models_json_schema(
        models, ref_template="#/components/schemas/{model}", schema_generator=_SchemaWriter
    )
    paths: dict[str, Json] = {}
    for endpoint in ENDPOINTS:
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = _operation(endpoint, schemas)
    about = metadata("closs")
    key = {"type": "http", "scheme": "bearer", "description": "Needed if CLOSS_API_KEYS is set."}
    whole = {
        "openapi": "3.1.0",
        "info": {
            "title": "closs",
            "summary": about["Summary"],
            "version": about["Version"],
            "license": {"name": "Apache 2.0", "identifier": "Apache-2.0"},
        },
        "security": [{"key": []}, {}],
        "paths": paths,
        "components": {
            "schemas": definitions["$defs"],
            "responses": {
                _problem_name(status): _problem(status, schemas)
                for status in sorted({status for e in ENDPOINTS for status in _problems(e)})
            },
            "securitySchemes": {"key": key},
        },
    }
    return (json.dumps(whole, indent=2, ensure_ascii=False) + "\n").encode()


def _operation(endpoint: Endpoint, schemas: Schemas) -> Json:
    responses = {str(status): _reply(endpoint, status, schemas) for status in endpoint.replies}
    for status in _problems(endpoint):
        responses[str(status)] = {"$ref": f"#/components/responses/{_problem_name(status)}"}
    operation: Json = {
        "operationId": endpoint.name,
        "summary": " ".join(endpoint.summary.split("\n\n")[0].split()),
        "parameters": [*endpoint.parameters, *_query(endpoint)],
        "responses": responses,
    }
    if endpoint.method == "POST":
        operation["requestBody"] = {"required": True, "content": _bodies(endpoint, schemas)}
    if is_open(endpoint.path):
        operation["security"] = []
    return operation


def _query(endpoint: Endpoint) -> Iterator[Json]:
    if endpoint.formats:
        forms = {"type": "string", "enum": endpoint.formats}
        yield parameter("format", "query", "The reply's form; it overrides Accept.", forms)
    if "svg" in endpoint.formats:
        yield parameter("chart", "query", "With `format=svg`: which of the reply's charts to draw.")
    if endpoint.example_file:
        for name, option in options_of(endpoint.request or EstimateRequest).items():
            # /docs would fill a default in and send it, and beside JSON an option is refused.
            schema = {key: value for key, value in option.schema.items() if key != "default"}
            yield parameter(name, "query", f"Only with a file. {option.description}", schema)


def _bodies(endpoint: Endpoint, schemas: Schemas) -> Json:
    bodies: Json = {}
    if endpoint.request:
        schema = schemas[endpoint.request, "validation"]
        bodies["application/json"] = {"schema": schema, "example": endpoint.example}
    if endpoint.example_file:
        form = {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
        bodies |= {
            "text/csv": {"schema": {"type": "string"}, "example": endpoint.example_file},
            "text/tab-separated-values": {"schema": {"type": "string"}},
            MEDIA_TYPES["xlsx"]: {"schema": _FILE},
            "multipart/form-data": {"schema": form},
        }
    return bodies


def _reply(endpoint: Endpoint, status: int, schemas: Schemas) -> Json:
    reply = endpoint.replies[status]
    if isinstance(reply, str):
        content = {reply: {"schema": {"type": "string"}}}
    else:
        content = {"application/json": {"schema": schemas[reply, "serialization"]}}
    if status == 202:
        description = "The result is not ready; this job will hold it."
        return {"description": description, "headers": _HEADERS[status], "content": content}
    files = (MEDIA_TYPES[format].partition(";")[0] for format in endpoint.formats[1:])
    return {"description": "OK", "content": content | {file: {} for file in files}}


def _problems(endpoint: Endpoint) -> list[int]:
    statuses = {*_ANY_REQUEST, *endpoint.problems}
    statuses.update(() if is_open(endpoint.path) else (401, 503))
    statuses.update(_WITH_BODY if endpoint.method == "POST" else ())
    statuses.update(_WITH_FORMATS if endpoint.formats else ())
    return sorted(statuses)


def _problem_name(status: int) -> str:
    return TITLES[status].title().replace(" ", "")


def _problem(status: int, schemas: Schemas) -> Json:
    content = {PROBLEM_JSON: {"schema": schemas[Problem, "serialization"]}}
    headers = {"headers": _HEADERS[status]} if status in _HEADERS else {}
    return {"description": TITLES[status], **headers, "content": content}
