"""An endpoint, declared once for the router and for the OpenAPI document."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from closs.api.call import Handler
from closs.formats import Format
from closs.operations.request import Request


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    handle: Handler
    name: str
    summary: str
    replies: Mapping[int, type[BaseModel] | str]
    """By status: the model of a JSON reply, or the media type of another."""
    request: type[Request] | None = None
    example: Mapping[str, Any] | None = None
    example_file: str | None = None
    """A CSV body, for an endpoint that takes files."""
    formats: tuple[Format, ...] = ()
    """The forms that a caller may choose from for a 200."""
    parameters: Sequence[Mapping[str, Any]] = ()
    """OpenAPI's parameter objects, beyond those that follow from `request` and `formats`."""
    problems: Sequence[int] = ()
    """Error statuses beyond those that follow from the rest."""


def parameter(
    name: str, place: str, description: str, schema: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """One of OpenAPI's parameter objects; text unless `schema` says otherwise."""
    schema = schema or {"type": "string"}
    return {"name": name, "in": place, "description": description, "schema": schema}
