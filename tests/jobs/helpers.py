"""Simulations of a chosen length, and ways to watch their jobs and processes."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, reduce
from operator import add
from pathlib import Path

import psutil

from closs.operations.reply import to_json
from closs.operations.simulate import Plan, finish, plan, run_chunk
from tests.service import Service, wait_until

_REQUEST = {"means": [0.5, 1, 2, 7], "methods": [{"name": "c-loss", "c": 3}], "seed": 1}


def planned(request: dict) -> Plan:
    return plan("poisson", json.dumps(request).encode())


def simulation(chunks: float) -> dict:
    size = planned(_REQUEST | {"replicates": 10**9}).chunk_replicates
    return _REQUEST | {"replicates": int(chunks * size)}


def computed_here(plan: Plan) -> dict:
    """The result with no pool and no store."""
    total = reduce(add, (run_chunk(plan, number) for number in range(plan.chunks)))
    return json.loads(to_json(finish(plan, total)))


@cache
def expected(chunks: float) -> dict:
    return computed_here(planned(simulation(chunks)))


def submit(service: Service, chunks: float, **headers: str) -> str:
    headers = {"prefer": "respond-async"} | headers
    reply = service.client.post("/simulate", json=simulation(chunks), headers=headers)
    assert reply.status_code == 202, reply.text
    return reply.json()["id"]


def look(service: Service, job_id: str) -> dict:
    return service.client.get(f"/jobs/{job_id}").raise_for_status().json()


def advance(service: Service, job_id: str) -> None:
    """Wait until the job has moved on, and check that it is not over."""
    before = look(service, job_id)["progress"]
    wait_until(lambda: look(service, job_id)["progress"] > before)
    assert look(service, job_id)["status"] == "running"


def outcome(service: Service, job_id: str) -> dict:
    wait_until(lambda: look(service, job_id)["status"] not in ("queued", "running"))
    return look(service, job_id)


def is_gone(process: psutil.Process) -> bool:
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def running_worker(
    database_url: str, log_file: Path, workers: int = 1
) -> Iterator[subprocess.Popen]:
    settings = {"CLOSS_DATABASE_URL": database_url, "CLOSS_WORKERS": str(workers)}
    command = [sys.executable, "-m", "closs", "worker"]
    with log_file.open("wb") as log:
        worker = subprocess.Popen(
            command, env=os.environ | settings, stdout=log, stderr=subprocess.STDOUT
        )
    with worker:
        try:
            wait_until(lambda: "The job store is ready" in log_file.read_text() or worker.poll())
            yield worker
        finally:
            if worker.poll() is None:
                worker.kill()
