"""The body of `closs serve`."""

import socket
from contextlib import suppress
from ipaddress import ip_address

import uvicorn

from closs.api.app import create_app
from closs.api.connection import connection_class
from closs.logs import log, start_logging
from closs.settings import Settings

GRACE_SECONDS = 3


def serve(settings: Settings, host: str, port: int) -> None:
    start_logging()
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        reason = f"closs: cannot listen on {host}, port {port}: {error.strerror}."
        raise SystemExit(f"{reason} Choose another with --host or --port.") from None
    host, port = listener.getsockname()[:2]
    loopback = ip_address(host).is_loopback
    server = create_server(settings, loopback)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    log("info", message="closs is listening", url=url)
    if not loopback and not settings.api_keys:
        log("warning", message="Anyone who can reach this address can use it: set CLOSS_API_KEYS.")
    with suppress(KeyboardInterrupt):
        server.run([listener])


def create_server(settings: Settings, loopback: bool = True) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(settings, loopback),
        http=connection_class(settings.limits),
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    return uvicorn.Server(config)
