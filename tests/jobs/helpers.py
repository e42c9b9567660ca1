"""Ways to watch jobs, their store and their processes."""

import signal
import subprocess
from typing import Any

import httpx
import psutil
import sqlalchemy as sa

from tests.service import PATIENCE_SECONDS, Service, wait_until


def simulate(service: Service, request: dict, prefer="wait=100", **headers: str) -> httpx.Response:
    return service.client.post("/simulate", json=request, headers={"prefer": prefer} | headers)


def submit(service: Service, request: dict, **headers: str) -> str:
    reply = simulate(service, request, "respond-async", **headers)
    assert reply.status_code == 202, reply.text
    return reply.json()["id"]


def look(service: Service, job_id: str) -> dict:
    return service.client.get(f"/jobs/{job_id}").raise_for_status().json()


def outcome(service: Service, job_id: str) -> dict:
    wait_until(lambda: look(service, job_id)["status"] not in ("queued", "running"))
    return look(service, job_id)


def is_ready(service: Service) -> bool:
    return service.client.get("/ready").status_code == 200


def query(database_url: str, sql: str) -> Any:
    """The one value that `sql` selects."""
    sqlite = database_url.startswith("sqlite")
    options = {"timeout": 60} if sqlite else {"options": "-c search_path=public,dbos"}
    url = database_url.replace("postgresql:", "postgresql+psycopg:")
    with sa.create_engine(url, poolclass=sa.NullPool, connect_args=options).begin() as connection:
        return connection.scalar(sa.text(sql))


def is_gone(process: psutil.Process) -> bool:
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def stop(process: subprocess.Popen, how: signal.Signals = signal.SIGTERM) -> int:
    """Signal a process that has a pool, see that the pool goes too, and return the exit status."""
    children = psutil.Process(process.pid).children(recursive=True)
    assert children
    process.send_signal(how)
    status = process.wait(PATIENCE_SECONDS)
    wait_until(lambda: all(map(is_gone, children)))
    return status
