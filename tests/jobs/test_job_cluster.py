"""Replicas and workers that share PostgreSQL."""

import signal

import psutil

from tests.jobs.helpers import (
    advance,
    expected,
    is_gone,
    look,
    outcome,
    running_worker,
    simulation,
    submit,
)
from tests.service import wait_until

CHUNKS = 6


def test_any_replica_answers_and_a_frozen_workers_chunks_are_rerun(
    postgresql, start_service, tmp_path
):
    url = postgresql.new_database()
    one, other = (start_service(database_url=url, workers=0) for _ in range(2))
    job_id = submit(one, CHUNKS, **{"idempotency-key": "k"})
    assert submit(other, CHUNKS, **{"idempotency-key": "k"}) == job_id
    assert look(other, job_id)["status"] == "queued"

    with running_worker(url, tmp_path / "frozen") as frozen:
        advance(other, job_id)
        frozen.send_signal(signal.SIGSTOP)  # Its connections stay open, and it never answers.
        with running_worker(url, tmp_path / "rescuer", workers=2) as rescuer:
            assert outcome(other, job_id)["result"] == expected(CHUNKS)
            children = psutil.Process(rescuer.pid).children()
            rescuer.terminate()
            assert rescuer.wait(30) == 0
            assert children
            assert all(map(is_gone, children))

        frozen.send_signal(signal.SIGCONT)
        assert outcome(one, submit(one, 0.001))["result"] == expected(0.001)
        assert look(one, job_id)["result"] == expected(CHUNKS)
    assert len(one.processes()) == len(other.processes()) == 1


def test_the_service_outlasts_a_store_that_is_down_at_first_and_again_later(
    postgresql, start_service
):
    def ready():
        return service.client.get("/ready").status_code == 200

    def only_jobs_are_refused():
        wait_until(lambda: not ready())
        assert service.client.post("/estimate", json={"counts": [1, 2, 3]}).status_code == 200
        short = service.client.post(
            "/simulate", json=simulation(0.001), headers={"prefer": "wait=60"}
        )
        assert short.json() == expected(0.001)
        assert service.client.post("/simulate", json=simulation(100)).status_code == 503
        assert service.client.get(f"/jobs/{'0' * 32}").status_code == 503

    url = postgresql.new_database()
    postgresql.stop()
    try:
        service = start_service(database_url=url)
        only_jobs_are_refused()
    finally:
        postgresql.start()
    wait_until(ready)
    job_id = submit(service, CHUNKS)
    advance(service, job_id)
    postgresql.stop()
    try:
        only_jobs_are_refused()
    finally:
        postgresql.start()
    wait_until(ready)
    assert outcome(service, job_id)["result"] == expected(CHUNKS)
    assert postgresql.password not in service.log_file.read_text()
