"""Servers on loopback, and what a request costs them in CPU and memory."""

import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from itertools import cycle
from threading import Event

import psutil

from tests.service import running_service


class Server:
    """A server's process and all that it has started."""

    def __init__(self, pid: int, address: tuple[str, int]) -> None:
        self.process, self.address = psutil.Process(pid), address

    def connect(self) -> closing[HTTPConnection]:
        """httpx would cost several times what the server does."""
        return closing(HTTPConnection(*self.address, timeout=900))

    def post(self, path: str, body: bytes, status: int = 200) -> bytes:
        with self.connect() as connection:
            return post(connection, path, body, status)

    def cpu_seconds(self) -> float:
        return _sum(lambda process: sum(process.cpu_times()[:2]), self._processes())

    def megabytes(self) -> float:
        return _megabytes(self._processes())

    def cost(self, path: str, bodies: Sequence[bytes], seconds: float = 0.3) -> float:
        """CPU seconds a request, sending `bodies` in turn for about `seconds`."""
        with self.connect() as connection:
            before, deadline = self.cpu_seconds(), time.monotonic() + seconds
            for sent, body in enumerate(cycle(bodies), 1):
                post(connection, path, body)
                if time.monotonic() > deadline:
                    return (self.cpu_seconds() - before) / sent
        raise ValueError("no body to send")

    @contextmanager
    def watching_memory(self) -> Iterator[list[float]]:
        """Resident megabytes, read every few milliseconds."""
        readings, done = [self.megabytes()], Event()

        def watch() -> None:
            while not done.is_set():
                processes = self._processes()  # Far slower than reading them.
                for _ in range(20):
                    readings.append(_megabytes(processes))
                    done.wait(0.003)

        with ThreadPoolExecutor(1) as thread:
            watching = thread.submit(watch)
            try:
                yield readings
            finally:
                done.set()
            watching.result()

    def _processes(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]


def post(connection: HTTPConnection, path: str, body: bytes, status: int = 200) -> bytes:
    kind = "application/json" if body.startswith(b"{") else "application/octet-stream"
    connection.request("POST", path, body, {"Content-Type": kind, "Prefer": "wait=600"})
    reply = connection.getresponse()
    content = reply.read()
    if reply.status != status:
        raise AssertionError(f"{path} answered {reply.status}: {content[:300]!r}")
    return content


@contextmanager
def closs_server(**settings) -> Iterator[Server]:
    """With its store open, and the process that takes heavy requests started."""
    with running_service(**settings) as service:
        service.client.get("/ready").raise_for_status()
        server = Server(service.process.pid, service.address)
        server.post("/estimate", b'{"counts": [1, 2], "method": "raw"}'.ljust(2**19))
        yield server


@contextmanager
def plain_server() -> Iterator[Server]:
    """`benchmarks.plain_api` under uvicorn's defaults, which like closs log a line a request."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-m", "benchmarks.plain_api", str(listener.fileno())]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(command, pass_fds=[listener.fileno()], stdout=quiet) as process:
            try:
                server = Server(process.pid, listener.getsockname())
                server.post("/empty", b"")
                yield server
            finally:
                process.kill()


def _megabytes(processes: list[psutil.Process]) -> float:
    return _sum(lambda process: process.memory_info().rss / 1e6, processes)


def _sum(read: Callable[[psutil.Process], float], processes: list[psutil.Process]) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += read(process)
    return total
