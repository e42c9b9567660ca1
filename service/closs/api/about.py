"""What the service says of itself."""

from functools import cache
from typing import Literal

from prometheus_client import generate_latest
from pydantic import BaseModel
from starlette.responses import Response

from closs.api.call import Call, Handler
from closs.api.endpoint import Endpoint
from closs.jobs import UnavailableError
from closs.operations.limits import Limits
from closs.operations.methods import MethodsReply, list_methods
from closs.operations.reply import Reply, to_json

_PROMETHEUS_TEXT = "text/plain; version=0.0.4"


class Status(Reply):
    status: Literal["ok"]


def _json(reply: BaseModel) -> Response:
    return Response(to_json(reply), media_type="application/json")


_methods = cache(list_methods)


async def methods(_: Call) -> Response:
    """List the methods, with their parameters and guarantees."""
    return _json(_methods())


async def limits(call: Call) -> Response:
    """Show the limits in force. Each is set by CLOSS_ and its name in capitals."""
    return _json(call.service.limits)


async def health(_: Call) -> Response:
    """Answer whenever the process is alive."""
    return _json(Status(status="ok"))


async def ready(call: Call) -> Response:
    """Answer 200 when the pool and the job store can do work, and 503 when either cannot."""
    parts = await call.service.jobs.readiness()
    if waiting := [part for part, is_ready in parts.items() if not is_ready]:
        raise UnavailableError(f"Not ready to simulate: the {' and the '.join(waiting)}.")
    return _json(Status(status="ok"))


async def metrics(call: Call) -> Response:
    """Show this process's metrics in Prometheus's text format."""
    return Response(generate_latest(call.service.metrics.registry), media_type=_PROMETHEUS_TEXT)


def _get(handle: Handler, reply: type[BaseModel] | str, *problems: int) -> Endpoint:
    name, summary = handle.__name__, handle.__doc__ or ""
    return Endpoint("GET", f"/{name}", handle, name, summary, {200: reply}, problems=problems)


ABOUT = [
    _get(methods, MethodsReply),
    _get(limits, Limits),
    _get(health, Status),
    _get(ready, Status, 503),
    _get(metrics, "text/plain"),
]
