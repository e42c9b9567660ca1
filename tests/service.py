"""A real `closs serve` on a free port, for tests and benchmarks."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import httpx
import psutil

T = TypeVar("T")

PATIENCE_SECONDS = 120


def wait_until(condition: Callable[[], T], seconds: float = PATIENCE_SECONDS) -> T:
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} did not hold within {seconds} s")
        time.sleep(0.01)
    return value


@dataclass(frozen=True)
class Service:
    url: str
    process: subprocess.Popen
    client: httpx.Client
    log_file: Path

    @property
    def address(self) -> tuple[str, int]:
        return self.client.base_url.host, self.client.base_url.port

    def log(self) -> list[dict]:
        return _records(self.log_file)

    def processes(self) -> list[psutil.Process]:
        """The server, and then everything it has started."""
        server = psutil.Process(self.process.pid)
        return [server, *server.children(recursive=True)]


@contextmanager
def running_service(*arguments: str, prefix: Sequence[str] = (), **settings) -> Iterator[Service]:
    """Start the service with a store of its own and one worker, unless `settings` differ.

    `api_keys="a,b"` sets CLOSS_API_KEYS, and None leaves a setting at its default. `arguments` go
    to `closs serve`, and `prefix` is a command to run it under.
    """
    with TemporaryDirectory() as folder:
        settings = {"database_url": f"sqlite:///{folder}/jobs.sqlite", "workers": 1} | settings
        environment = {name: text for name, text in os.environ.items() if name[:6] != "CLOSS_"}
        environment |= {f"CLOSS_{k.upper()}": str(v) for k, v in settings.items() if v is not None}
        log_file = Path(folder, "log")
        command = [*prefix, sys.executable, "-m", "closs", "serve", "--port", "0", *arguments]
        with log_file.open("wb") as log:
            process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        try:
            url = wait_until(lambda: _url(process, log_file))
            with httpx.Client(base_url=url, timeout=PATIENCE_SECONDS, trust_env=False) as client:
                client.get("/health").raise_for_status()
                yield Service(url, process, client, log_file)
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(30)
            process.kill()
            process.wait()


def _url(process: subprocess.Popen, log_file: Path) -> str | None:
    if process.poll() is not None:
        raise RuntimeError(f"closs serve ended:\n{log_file.read_text()}")
    return next((record["url"] for record in _records(log_file) if "url" in record), None)


def _records(log_file: Path) -> list[dict]:
    whole_lines = log_file.read_text().split("\n")[:-1]
    return [json.loads(line) for line in whole_lines if line.startswith("{")]
