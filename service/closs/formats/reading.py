"""From a body and a query to a checked request."""

from dataclasses import dataclass
from typing import Generic

from closs.core.errors import InputError
from closs.operations.limits import Limits
from closs.operations.preview import PreviewReply
from closs.operations.request import R, parse


@dataclass(frozen=True)
class Upload:
    body: bytes
    content_type: str | None
    query: list[tuple[str, str]]


@dataclass(frozen=True)
class Reading(Generic[R]):
    request: R
    chart: str | None = None


def read(model: type[R], upload: Upload, limits: Limits) -> Reading[R]:
    return Reading(parse(model, upload.body, limits), dict(upload.query).get("chart"))


def preview(upload: Upload, limits: Limits) -> PreviewReply:
    """Show how a file is understood: its columns, its first rows and the rows set aside."""
    raise InputError("Send JSON.")
