"""The web page and the interactive reference, which load nothing from elsewhere."""

import asyncio
import re
from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from importlib.resources.abc import Traversable

from fastapi.openapi.docs import get_swagger_ui_html
from starlette.exceptions import HTTPException
from starlette.responses import Response

from closs.api.call import Call
from closs.api.openapi import document

_CLOSED = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_PAGE_POLICY = (
    f"{_CLOSED}; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'"
)
# Not `mimetypes`, which on Windows takes its answers from the registry.
_MEDIA_TYPES = {
    "css": "text/css",
    "csv": "text/csv",
    "html": "text/html",
    "js": "text/javascript",
    "svg": "image/svg+xml",
}


@cache
def _files() -> dict[str, Traversable]:
    swagger = files("fastapi_offline") / "static"
    found = [*(files("closs.api") / "web").iterdir(), *swagger.iterdir()]
    return {file.name: file for file in found if file.name.rpartition(".")[2] in _MEDIA_TYPES}


async def static_file(call: Call) -> Response:
    name = call.scope["path_params"].get("name", "index.html")
    if name not in _files():
        raise HTTPException(404, "There is no such file.")
    # Never cached, so that an upgrade cannot mix old modules with new.
    headers = {"Content-Security-Policy": _PAGE_POLICY, "Cache-Control": "no-cache"}
    media_type = _MEDIA_TYPES[name.rpartition(".")[2]]
    return Response(_files()[name].read_bytes(), headers=headers, media_type=media_type)


async def openapi(_: Call) -> Response:
    # Building it takes a good part of a second, once.
    return Response(await asyncio.to_thread(document), media_type="application/json")


async def docs(_: Call) -> Response:
    page = get_swagger_ui_html(
        title="closs API",
        openapi_url="openapi.json",
        swagger_js_url="static/swagger-ui-bundle.js",
        swagger_css_url="static/swagger-ui.css",
        swagger_favicon_url="static/icon.svg",
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
    )
    (script,) = re.findall(rb"<script>(.*?)</script>", page.body, re.DOTALL)
    page.headers["Content-Security-Policy"] = (
        f"{_CLOSED}; script-src 'self' 'sha256-{b64encode(sha256(script).digest()).decode()}'; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; connect-src 'self'"
    )
    return page
