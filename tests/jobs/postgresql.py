"""A private PostgreSQL cluster on a free loopback port."""

import os
import secrets
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

BINARIES = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
# PostgreSQL refuses to run as root.
_USER = "nobody" if os.geteuid() == 0 else None


@dataclass(frozen=True)
class Postgresql:
    folder: Path
    port: int
    password: str

    def new_database(self) -> str:
        name = f"jobs_{secrets.token_hex(4)}"
        server = f"postgresql://closs:{self.password}@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def start(self) -> None:
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync=off"
        self.run("pg_ctl", "start", "--log=log", "--timeout=120", "-o", options)

    def stop(self) -> None:
        self.run("pg_ctl", "stop", "--mode=immediate")

    @contextmanager
    def stopped(self) -> Iterator[None]:
        self.stop()
        try:
            yield
        finally:
            self.start()

    def run(self, program: str, *arguments: str) -> None:
        command = [BINARIES.with_name(program), "--pgdata=data", *arguments]
        subprocess.run(command, cwd=self.folder, user=_USER, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def running_postgresql() -> Iterator[Postgresql]:
    with TemporaryDirectory() as folder:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            server = Postgresql(Path(folder), probe.getsockname()[1], secrets.token_hex(8))
        Path(folder, "password").write_text(server.password)
        if _USER:
            shutil.chown(folder, _USER)
            shutil.chown(Path(folder, "password"), _USER)
        server.run(
            "initdb", "--username=closs", "--pwfile=password", "--auth=password", "--no-sync"
        )
        server.start()
        try:
            yield server
        finally:
            with suppress(subprocess.CalledProcessError):
                server.stop()
