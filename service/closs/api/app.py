"""The app: its routes, what stands in front of them, and what lives as long as it does."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib import import_module

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import BaseRoute, Route
from starlette.types import Receive, Scope, Send

from closs.api.call import Dispatch, Handler, Service
from closs.api.endpoints import ENDPOINTS
from closs.api.guard import CrowdGuard, KeyGuard, OriginGuard
from closs.api.heavy import HeavyWork
from closs.api.metrics import Metrics
from closs.api.observer import Observer
from closs.api.pages import docs, openapi, static_file
from closs.api.problems import on_http_error, on_input_error, on_unavailable
from closs.core.errors import InputError, suggest
from closs.jobs import Jobs, UnavailableError
from closs.settings import Settings


def create_app(settings: Settings, loopback: bool = True) -> FastAPI:
    """`loopback` says whether only this machine can reach the app."""
    heavy = HeavyWork(settings.max_heavy_requests)
    jobs = Jobs(settings)
    metrics = Metrics(lambda: heavy.admitted, lambda: jobs.unfinished)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # Choosing c runs on the event loop, which its first import would hold up.
        loop = asyncio.get_running_loop()
        loop.call_later(1, lambda: loop.run_in_executor(None, import_module, "scipy.optimize"))
        with closing(heavy):
            async with jobs:
                yield

    app = FastAPI(
        routes=_routes(Service(settings.limits, heavy, jobs, metrics)),
        middleware=[Middleware(Observer, metrics), *_guards(settings, loopback)],
        exception_handlers={
            InputError: on_input_error,
            UnavailableError: on_unavailable,
            HTTPException: on_http_error,
        },
        lifespan=lifespan,
        openapi_url=None,
        redirect_slashes=False,
        # It would record paths and exception messages, and can be told to send them elsewhere.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.router.default = _no_such_path
    return app


def _routes(service: Service) -> list[BaseRoute]:
    paths: defaultdict[str, dict[str, Handler]] = defaultdict(dict)
    for endpoint in ENDPOINTS:
        paths[endpoint.path][endpoint.method] = endpoint.handle
    paths["/"]["GET"] = paths["/static/{name}"]["GET"] = static_file
    paths["/docs"]["GET"] = docs
    paths["/openapi.json"]["GET"] = openapi
    for handlers in paths.values():
        if "GET" in handlers:
            handlers["HEAD"] = handlers["GET"]
    return [Route(path, Dispatch(service, path, handlers)) for path, handlers in paths.items()]


def _guards(settings: Settings, loopback: bool) -> list[Middleware]:
    guards = [Middleware(OriginGuard, settings, loopback)]
    if settings.cors_origins:  # Ahead of the keys, since a preflight carries none.
        guards.append(
            Middleware(
                CORSMiddleware,
                allow_origins=settings.cors_origins,
                allow_methods=["*"],
                allow_headers=["*"],
                allow_private_network=True,
                expose_headers=["*"],
            )
        )
    if settings.api_keys:
        guards.append(Middleware(KeyGuard, settings.api_keys))
    return [*guards, Middleware(CrowdGuard, settings.max_open_requests)]


async def _no_such_path(scope: Scope, receive: Receive, send: Send) -> None:
    paths = dict.fromkeys(endpoint.path for endpoint in ENDPOINTS)
    raise HTTPException(404, f"There is no such path. {suggest(scope['path'], paths)}")
