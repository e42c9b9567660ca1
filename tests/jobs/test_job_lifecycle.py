"""Jobs on one real service."""

import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from closs.operations.job import JobReply
from tests.jobs.helpers import advance, expected, look, outcome, simulation, submit
from tests.service import running_service, wait_until

TINY, HUGE = 0.001, 170_000


@pytest.fixture(scope="module")
def store_file(tmp_path_factory):
    return tmp_path_factory.mktemp("store") / "jobs.sqlite"


@pytest.fixture(scope="module")
def service(store_file):
    with running_service(database_url=f"sqlite:///{store_file}", workers=2) as service:
        service.client.get("/ready").raise_for_status()
        yield service


@pytest.fixture
def query(store_file, service):
    with closing(sqlite3.connect(store_file, timeout=60)) as connection:
        yield lambda sql: connection.execute(sql).fetchone()[0]


def simulate(service, chunks, **headers):
    headers = {"prefer": "wait=60"} | headers
    return service.client.post("/simulate", json=simulation(chunks), headers=headers)


@pytest.mark.parametrize("chunks", [TINY, 2.1])
def test_the_numbers_are_the_same_whether_or_not_it_is_a_job(service, query, chunks):
    stored = "SELECT count(*) FROM closs_jobs"
    before = query(stored)
    assert simulate(service, chunks).json() == expected(chunks)
    assert query(stored) == before
    job = outcome(service, submit(service, chunks))
    assert job["result"] == expected(chunks)
    assert JobReply.model_validate(job).progress == 1


def test_racing_requests_with_one_key_share_a_job_and_its_seed(service):
    request = simulation(TINY) | {"seed": None}

    def send(prefer, request=request):
        headers = {"idempotency-key": '"race"', "prefer": prefer}
        return service.client.post("/simulate", json=request, headers=headers)

    with ThreadPoolExecutor(8) as threads:
        [job_id] = {reply.json()["id"] for reply in threads.map(send, ["respond-async"] * 8)}
    assert send("wait=60").json() == outcome(service, job_id)["result"]
    assert send("wait=60", simulation(TINY)).status_code == 422


def test_the_largest_job_starves_no_other_stays_small_and_cancels(service, query):
    huge = submit(service, HUGE)
    advance(service, huge)
    assert simulate(service, TINY).json() == expected(TINY)
    assert outcome(service, submit(service, TINY))["result"] == expected(TINY)
    advance(service, huge)
    assert query("SELECT count(*) FROM closs_chunks") < 20
    assert query("SELECT count(*) FROM workflow_status") < 20
    assert query("SELECT count(*) FROM workflow_status WHERE serialization <> 'portable_json'") == 0

    cancelled = service.client.delete(f"/jobs/{huge}").json()
    assert cancelled["status"] == "cancelled"
    wait_until(lambda: query("SELECT count(*) FROM workflow_status") == 0)
    wait_until(lambda: all(child.status() == "sleeping" for child in service.processes()[1:]))
    assert look(service, huge) == cancelled


def test_a_job_whose_caller_leaves_before_learning_its_id_is_dropped(service, query):
    unfinished = "SELECT count(*) FROM closs_jobs WHERE expires_at IS NULL"
    body = httpx.Request("POST", "/", json=simulation(HUGE)).content
    head = f"POST /simulate HTTP/1.1\r\nHost: 127.0.0.1\r\nPrefer: wait=60\r\nContent-Length: {len(body)}"
    with socket.create_connection(service.address) as caller:
        caller.sendall(f"{head}\r\n\r\n".encode() + body)
        wait_until(lambda: query(unfinished) == 1)
    wait_until(lambda: query(unfinished) == 0)


def test_the_service_opens_no_other_port_and_calls_no_one(service):
    outcome(service, submit(service, TINY))
    connections = [c for process in service.processes() for c in process.net_connections("inet")]
    assert {connection.laddr.port for connection in connections} == {service.address[1]}


def test_a_full_queue_is_refused_and_a_finished_job_expires(start_service):
    replica = start_service(workers=0, max_unfinished_jobs=1, job_retention_seconds=0.1)
    job_id = submit(replica, TINY)
    refused = simulate(replica, TINY)
    assert refused.status_code == 503
    assert "retry-after" in refused.headers
    replica.client.delete(f"/jobs/{job_id}")
    wait_until(lambda: replica.client.get(f"/jobs/{job_id}").status_code == 404)
    assert submit(replica, TINY) != job_id
