"""Errors as problem details (RFC 9457)."""

from collections.abc import Mapping, Sequence

from pydantic import Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from closs.core.errors import Fault, InputError, TooLargeError
from closs.jobs import UnavailableError
from closs.operations.reply import Reply, to_json

PROBLEM_JSON = "application/problem+json"
CALLER_LEFT = 499  # Seen only in the log and the metrics, where nginx has made it familiar.

TITLES = {
    400: "Malformed request",
    401: "Key needed",
    403: "Foreign origin",
    404: "Not found",
    405: "Method not allowed",
    406: "Format not offered",
    408: "Upload too slow",
    409: "No result",
    413: "Too large",
    415: "Encoding not supported",
    422: "Invalid input",
    431: "Headers too large",
    CALLER_LEFT: "Caller left",
    500: "Internal error",
    503: "Unavailable",
}


class FieldError(Reply):
    pointer: str = Field(description="A JSON Pointer into the request; empty for the whole of it.")
    message: str
    line: int | None = Field(None, description="The line of a file, counted from 1.")
    column: str | None = Field(None, description="The column of a file, by its header.")


class Problem(Reply):
    type: str = Field(description="Names the kind of problem, such as `/problems/invalid-input`.")
    title: str
    status: int
    detail: str = Field(description="What to change.")
    errors: list[FieldError] = Field(description="The first faults in the input, if it has any.")


def problem(
    status: int,
    detail: str,
    headers: Mapping[str, str] | None = None,
    faults: Sequence[Fault] = (),
) -> Response:
    title = TITLES[status]
    body = Problem(
        type=f"/problems/{title.lower().replace(' ', '-')}",
        title=title,
        status=status,
        detail=detail,
        errors=[
            FieldError(
                pointer=_pointer(fault), message=fault.message, line=fault.line, column=fault.column
            )
            for fault in faults
        ],
    )
    return Response(to_json(body), status, headers, PROBLEM_JSON)


def _pointer(fault: Fault) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in fault.path)


def unavailable(detail: str) -> Response:
    return problem(503, detail, {"Retry-After": "1"})


async def on_unavailable(_: Request, error: UnavailableError) -> Response:
    return unavailable(str(error))


async def on_input_error(_: Request, error: InputError) -> Response:
    return problem(413 if isinstance(error, TooLargeError) else 422, str(error), None, error.faults)


async def on_http_error(_: Request, error: HTTPException) -> Response:
    return problem(error.status_code, error.detail, error.headers)
