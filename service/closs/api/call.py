"""One request on its way through: its body under the limits, and its place among the heavy."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from closs.api.heavy import HeavyWork
from closs.api.metrics import Metrics
from closs.api.negotiation import choose_format
from closs.api.problems import CALLER_LEFT
from closs.core.errors import TooLargeError
from closs.formats import Format, Upload
from closs.jobs import Jobs
from closs.operations.limits import Limits

# A request within both bounds is answered on the event loop, which is quicker than any hand-over.
LIGHT_BYTES = 256 * 1024
LIGHT_SECONDS = 0.02

T = TypeVar("T")


@dataclass(frozen=True)
class Service:
    """What the routes of one app share."""

    limits: Limits
    heavy: HeavyWork
    jobs: Jobs
    metrics: Metrics


class Call:
    def __init__(self, service: Service, scope: Scope, receive: Receive) -> None:
        self.service = service
        self.scope = scope
        self.owner: str | None = scope.get("closs.owner")
        self.headers = Headers(scope=scope)
        query = scope["query_string"].decode(errors="replace")
        self.query = parse_qsl(query, keep_blank_values=True) if query else []
        self.is_heavy = False
        self._receive = receive

    def format(self, offered: tuple[Format, ...]) -> Format:
        return choose_format(offered, self.query, ",".join(self.headers.getlist("accept")))

    async def upload(self) -> Upload:
        if self.headers.get("content-encoding", "identity").lower() != "identity":
            raise HTTPException(415, "Send the body uncompressed.", {"Accept-Encoding": "identity"})
        self._check_size(int(self.headers.get("content-length", 0)))
        seconds = self.service.limits.max_upload_seconds
        try:
            async with asyncio.timeout(seconds):
                body = await self._body()
        except TimeoutError:
            detail = f"The body must arrive within {seconds:g} seconds (CLOSS_MAX_UPLOAD_SECONDS)."
            raise HTTPException(408, detail, {"Connection": "close"}) from None
        return Upload(body, self.headers.get("content-type"), self.query)

    async def offload(self, work: Callable[..., T], *arguments: Any) -> T:
        """Do work in another process, as a heavy request."""
        self.become_heavy()
        return await self.while_connected(self.service.heavy.run(work, *arguments))

    async def while_connected(self, work: Awaitable[T]) -> T:
        """Await work, but drop it if the caller leaves first."""
        working, leaving = asyncio.ensure_future(work), asyncio.ensure_future(self._left())
        try:
            await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            leaving.cancel()
            dropped = working.cancel()
        if dropped:
            raise HTTPException(CALLER_LEFT, "The connection closed before the reply.")
        return working.result()

    def make_room(self, size: int) -> None:
        """Take a place among the heavy if this many bytes need one."""
        if size > LIGHT_BYTES:
            self.become_heavy()

    def become_heavy(self) -> None:
        if not self.is_heavy:
            self.service.heavy.admit()
            self.is_heavy = True

    def release(self) -> None:
        if self.is_heavy:
            self.is_heavy = False
            self.service.heavy.release()

    async def _body(self) -> bytes:
        body = bytearray()
        while (message := await self._receive())["type"] == "http.request":
            body += message.get("body", b"")
            self._check_size(len(body))  # A chunked body declares no length.
            if not message.get("more_body"):
                return bytes(body)
        raise HTTPException(CALLER_LEFT, "The connection closed before the body was complete.")

    async def _left(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass

    def _check_size(self, size: int) -> None:
        if size > (most := self.service.limits.max_body_bytes):
            raise TooLargeError(f"Send a body of at most {most:,} bytes (CLOSS_MAX_BODY_BYTES).")
        self.make_room(size)


Handler = Callable[[Call], Awaitable[Response]]


@dataclass(frozen=True)
class Dispatch:
    """The ASGI app behind one path."""

    service: Service
    path: str
    handlers: dict[str, Handler]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["closs.route"] = self.path
        handler = self.handlers.get(scope["method"])
        if handler is None:
            allowed = ", ".join(self.handlers)
            raise HTTPException(405, f"This path takes {allowed}.", {"Allow": allowed})
        call = Call(self.service, scope, receive)
        try:
            response = await handler(call)
            status, headers, body = response.status_code, response.raw_headers, response.body
            await send({"type": "http.response.start", "status": status, "headers": headers})
            await send({"type": "http.response.body", "body": body, "more_body": call.is_heavy})
            if call.is_heavy:
                # This waits until the reply has left memory, so a slow reader keeps its place.
                await send({"type": "http.response.body"})
        finally:
            call.release()
