"""Talking to the service below httpx, for requests that stall or break the protocol."""

import socket
from http.client import HTTPResponse

import httpx

from tests.service import PATIENCE_SECONDS

SMALL = {"counts": [0, 1, 0, 1, 0, 1, 5], "method": {"name": "c-loss", "c": 3}}


def connect(service, data: bytes = b"") -> socket.socket:
    connection = socket.create_connection(service.address, PATIENCE_SECONDS)
    connection.sendall(data)
    return connection


def head(*headers: str, target: str = "POST /estimate") -> bytes:
    return "\r\n".join([f"{target} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode()


def reply_on(connection: socket.socket) -> httpx.Response:
    with HTTPResponse(connection) as reply:
        reply.begin()
        return httpx.Response(reply.status, headers=reply.getheaders(), content=reply.read())


def problem(reply: httpx.Response, status: int) -> dict:
    """The body of a reply that must be a problem with this status."""
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    body = reply.json()
    assert body["status"] == status
    assert body["type"].startswith("/problems/")
    assert body["title"]
    assert body["detail"]
    return body


def metric(client: httpx.Client, name: str) -> float:
    lines = client.get("/metrics").text.splitlines()
    return sum(float(line.rpartition(" ")[2]) for line in lines if line.startswith(name))
