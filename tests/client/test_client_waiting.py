"""Retries and jobs, against a scripted transport and a clock that only sleeping moves."""

import pickle
import subprocess
import sys
from email.utils import formatdate
from types import SimpleNamespace

import httpx
import pytest

import closs
from closs.client import (
    AccessError,
    ClossError,
    InvalidInputError,
    JobError,
    NotFoundError,
    UnavailableError,
)

NOW = 1_800_000_000
RESULT = {"seed": 1, "replicates": 2, "means": [1], "raw_risk": {}, "results": [], "notes": []}


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    pauses = []
    clock = SimpleNamespace(sleep=pauses.append, time=lambda: NOW, monotonic=lambda: sum(pauses))
    monkeypatch.setattr("closs.client.connection.time", clock)
    monkeypatch.setattr("closs.client.client.time", clock)
    return pauses


def scripted(*script, **options):
    """A client that gets these responses or exceptions in turn, and then the last for ever."""
    requests = []

    def handle(request):
        step = script[min(len(requests), len(script) - 1)]
        requests.append(request)
        if isinstance(step, Exception):
            raise step
        return step

    return closs.Client(transport=httpx.MockTransport(handle), **options), requests


def job(status, progress=0, code=200, error=None):
    result = RESULT if status == "succeeded" else None
    body = {"id": "j1", "status": status, "progress": progress, "result": result, "error": error}
    return httpx.Response(code, json=body, headers={"Retry-After": "1"})


def busy(retry_after):
    return httpx.Response(503, json={"detail": "Busy."}, headers={"Retry-After": retry_after})


def test_importing_the_package_loads_nothing():
    script = "import sys, closs; assert not {'httpx', 'numpy', 'pydantic'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert not hasattr(closs, "Clent")


@pytest.mark.parametrize(
    ("status", "kind"),
    [
        (401, AccessError),
        (404, NotFoundError),
        (413, InvalidInputError),
        (422, InvalidInputError),
        (500, ClossError),
        (503, UnavailableError),
    ],
)
def test_a_problem_is_raised_as_its_kind_and_not_retried(status, kind):
    errors = [{"pointer": "/counts/1", "message": "No."}]
    client, requests = scripted(
        httpx.Response(status, json={"detail": "Fix it.", "errors": errors})
    )
    with pytest.raises(ClossError, match="Fix it") as raised:
        client.estimate([1])
    error = pickle.loads(pickle.dumps(raised.value))
    assert (type(error), error.status, error.errors, len(requests)) == (kind, status, errors, 1)


@pytest.mark.parametrize("status", [200, 302, 502])
def test_a_reply_from_something_else_is_an_error_of_ours(status):
    with pytest.raises(ClossError) as raised:
        scripted(httpx.Response(status, html="<p>Hello"))[0].estimate([1])
    assert raised.value.status == status


def test_retry_after_is_honoured_as_seconds_and_as_a_date(pauses):
    client, _ = scripted(busy("3"), busy(formatdate(NOW + 7, usegmt=True)), job("queued"))
    assert client.job("j1").status == "queued"
    assert pauses == [3, 7]


@pytest.mark.parametrize(("asked", "tries"), [("4", 3), ("3600", 1), ("soon", 1), ("0", 16)])
def test_waiting_is_bounded(pauses, asked, tries):
    client, requests = scripted(busy(asked), patience=10)
    with pytest.raises(UnavailableError, match="Busy"):
        client.methods()
    assert len(requests) == tries
    assert sum(pauses) <= 10


def test_a_wrong_address_fails_at_once_and_hides_its_password(pauses):
    client, _ = scripted(httpx.ConnectError("refused"), url="http://me:secret@127.0.0.1:9/under")
    with pytest.raises(UnavailableError, match=r"http://127\.0\.0\.1:9/under") as raised:
        client.estimate([1])
    assert "secret" not in str(raised.value)
    assert (client.health(), client.ready(), pauses) == (False, False, [])


def test_a_lost_reply_is_asked_for_again_under_the_same_key():
    client, requests = scripted(httpx.ReadError("lost"), busy("1"), job("queued", code=202))
    for _ in range(2):
        client.submit(means=[1], methods=["raw"])
    keys = [request.headers["Idempotency-Key"] for request in requests]
    assert keys[0] == keys[1] == keys[2] != keys[3]


def test_a_job_is_awaited_through_a_restart():
    client, requests = scripted(
        job("queued", code=202),
        httpx.ConnectError("refused"),
        job("running", 0.25),
        httpx.ConnectError("refused"),
        httpx.Response(502),
        job("succeeded", 1),
        url="http://127.0.0.1:9/under",
    )
    shares = []
    assert client.simulate([1], methods=["raw"], progress=shares.append).seed == 1
    assert shares == [0.25, 1]
    assert {request.url.path for request in requests} == {"/under/simulate", "/under/jobs/j1"}


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (job("failed", error="Out of memory."), "failed: Out of memory"),
        (job("cancelled"), "was cancelled"),
        (job("running"), "is still running"),
    ],
)
def test_a_job_without_a_result_raises(pauses, reply, message):
    client, requests = scripted(reply)
    with pytest.raises(JobError, match=message) as raised:
        client.wait("j1", timeout=2.5)
    assert raised.value.job_id == "j1"
    assert sum(pauses) <= 2.5
    assert {request.method for request in requests} == {"GET"}


def test_an_interrupt_cancels_the_job():
    def interrupt(_):
        raise KeyboardInterrupt

    client, requests = scripted(job("queued", code=202), job("running"), job("cancelled"))
    with pytest.raises(KeyboardInterrupt):
        client.simulate([1], methods=["raw"], progress=interrupt)
    assert [request.method for request in requests] == ["POST", "GET", "DELETE"]


def test_an_id_stays_one_step_of_the_path():
    client, requests = scripted(job("cancelled"))
    client.cancel("a/b?c")
    assert requests[0].url.raw_path == b"/jobs/a%2Fb%3Fc"


def test_a_malformed_key_is_refused_without_being_shown():
    with pytest.raises(AccessError) as raised:
        closs.Client(api_key="secret\nmore")
    assert "secret" not in str(raised.value)


def test_an_outage_does_not_outlast_the_timeout(pauses):
    client, _ = scripted(httpx.ConnectError("refused"))
    with pytest.raises(UnavailableError):
        client.wait("j1", timeout=1)
    assert 0.5 < sum(pauses) <= 1
