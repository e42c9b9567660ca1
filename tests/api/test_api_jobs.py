"""Simulations over HTTP: waiting, jobs, idempotency and owners."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api.fuzzing import check
from tests.api.wire import problem
from tests.service import running_service, wait_until

SHORT = {"means": [0.5, 1, 2, 7], "methods": ["clevenson-zidek"], "replicates": 1000, "seed": 1}
ENDLESS = SHORT | {"replicates": 10**11}
ASYNC = {"Prefer": "respond-async"}
OTHER_KEY = {"Authorization": "Bearer other"}


@pytest.fixture(scope="module")
def keyed():
    with running_service(api_keys="own,other", max_unfinished_jobs=2) as service:
        service.client.headers["Authorization"] = "Bearer own"
        wait_until(lambda: service.client.get("/ready").is_success)
        yield service.client


def finished(client, address):
    wait_until(lambda: "retry-after" not in client.get(address).headers)
    return client.get(address)


def test_a_job_holds_what_the_direct_reply_holds(keyed):
    direct = keyed.post("/simulate", json=SHORT, headers={"Prefer": "respond-async, wait=100"})
    assert direct.status_code == 200
    assert "Prefer" in direct.headers["vary"]
    accepted = keyed.post("/simulate", json=SHORT, headers=ASYNC)
    assert accepted.status_code == 202
    assert accepted.headers["location"] == f"/jobs/{accepted.json()['id']}"
    check("POST", "/simulate", accepted)
    job = finished(keyed, accepted.headers["location"])
    check("GET", "/jobs/{id}", job)
    assert job.json()["result"] == direct.json()
    assert job.headers["cache-control"] == "no-store"
    chart = keyed.get(accepted.headers["location"], params={"format": "svg", "chart": "total"})
    assert "<svg" in chart.text


def test_a_long_simulation_becomes_a_job_that_only_its_key_can_see_and_cancel(keyed):
    accepted = keyed.post("/simulate", json=ENDLESS, headers={"Prefer": "wait=1"})
    assert (accepted.status_code, accepted.headers["retry-after"]) == (202, "1")
    address = accepted.headers["location"]
    unknown = problem(keyed.get("/jobs/unknown"), 404)
    assert problem(keyed.get(address, headers=OTHER_KEY), 404) == unknown
    assert problem(keyed.delete(address, headers=OTHER_KEY), 404) == unknown
    assert keyed.get(address).json()["status"] in ("queued", "running")
    problem(keyed.get(address, params={"format": "svg"}), 409)
    assert keyed.delete(address).json()["status"] == "cancelled"


def test_an_idempotency_key_is_the_same_quoted_or_bare_and_is_each_owners_own(keyed):
    def submit(key, body=SHORT, **headers):
        reply = keyed.post(
            "/simulate", json=body, headers=ASYNC | {"Idempotency-Key": key} | headers
        )
        if reply.is_success and not headers:
            finished(keyed, reply.headers["location"])
        return reply

    first = submit("monday").json()["id"]
    assert submit('"monday"').json()["id"] == first
    problem(submit("monday", SHORT | {"seed": 2}), 422)
    problem(submit("x" * 256), 422)
    others = submit("monday", **OTHER_KEY)
    assert others.json()["id"] != first
    keyed.delete(others.headers["location"], headers=OTHER_KEY)


def test_a_full_queue_is_refused_with_a_time_to_retry(keyed):
    *accepted, refused = [keyed.post("/simulate", json=ENDLESS, headers=ASYNC) for _ in range(3)]
    for reply in accepted:
        keyed.delete(reply.headers["location"])
    problem(refused, 503)
    assert refused.headers["retry-after"].isdigit()


def test_a_simulation_planned_apart_gives_the_errors_of_one_planned_at_once(keyed):
    refusals = [
        problem(keyed.post("/simulate", json=SHORT | {"methods": ["multinomial"] * count}), 422)
        for count in (1, 32)
    ]
    assert refusals[0] == refusals[1]


def test_a_field_in_the_query_is_not_ignored(keyed):
    assert "body" in problem(keyed.post("/simulate?seed=2", json=SHORT), 422)["detail"]


@pytest.mark.parametrize("query", ["format=svg&chart=wieghted", "chart=weighted"])
def test_a_chart_that_cannot_be_drawn_is_refused_before_the_work(keyed, query):
    problem(keyed.post(f"/simulate?{query}", json=ENDLESS), 422)


def test_a_waiting_simulation_holds_no_heavy_place(start_service):
    client = start_service(max_heavy_requests=1).client
    many = ENDLESS | {"methods": ["peng"] * 7, "replicates": 10**10}
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(client.post, "/simulate", json=many, headers={"Prefer": "wait=8"})
        wait_until(lambda: "closs_unfinished_jobs 1" in client.get("/metrics").text)
        assert "closs_heavy_requests 0" in client.get("/metrics").text
        assert not waiting.done()
