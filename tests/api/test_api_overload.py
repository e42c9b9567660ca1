"""Limits on size, time and numbers, against a real process."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from closs.api.call import LIGHT_BYTES
from closs.core.errors import InputError
from closs.operations import outline
from closs.operations.limits import Limits
from tests.api.wire import SMALL, connect, head, metric, problem, reply_on
from tests.service import running_service, wait_until

MOST_BYTES = 4 * LIGHT_BYTES
HEAVY = json.dumps(SMALL).encode().ljust(MOST_BYTES)
# 20 MB of reply, which is more than the sockets between two processes will hold.
LONG_REPLY = json.dumps({"counts": [1, 2, 3] * 100_000, "method": "clevenson-zidek"}).encode()
SLOW_CURVE = {
    "method": {"name": "c-loss", "c": 0, "strength": 2},
    "units": 100_000,
    "total_means": list(range(90_000, 100_000)),
}


@pytest.fixture(scope="module")
def narrow():
    limits = {"max_body_bytes": MOST_BYTES, "max_heavy_requests": 1, "max_open_requests": 4}
    with running_service(workers=0, **limits) as service:
        yield service


@pytest.fixture(scope="module")
def hasty():
    with running_service(workers=0, max_upload_seconds=1, max_header_seconds=1) as service:
        yield service


def await_heavy(service, count):
    wait_until(lambda: metric(service.client, "closs_heavy_requests") == count)


def test_a_body_is_taken_up_to_the_limit_whether_or_not_it_is_chunked(narrow):
    for wrap in (bytes, lambda body: iter([body])):
        assert narrow.client.post("/estimate", content=wrap(HEAVY)).status_code == 200
        refusal = problem(narrow.client.post("/estimate", content=wrap(HEAVY + b" ")), 413)
        assert "CLOSS_MAX_BODY_BYTES" in refusal["detail"]


def test_a_body_too_large_is_refused_before_it_ends_or_begins(narrow):
    with connect(narrow, head("Content-Length: 99999999999")) as declared:
        problem(reply_on(declared), 413)
    with connect(narrow, head("Transfer-Encoding: chunked") + b"ffffff\r\n " + HEAVY) as endless:
        problem(reply_on(endless), 413)


def test_heavy_requests_past_the_bound_are_refused_unread_while_light_ones_pass(narrow):
    announcement = head(f"Content-Length: {MOST_BYTES}")
    with connect(narrow, announcement) as first:
        await_heavy(narrow, 1)
        with connect(narrow, announcement) as second:
            refusal = reply_on(second)
        problem(refusal, 503)
        assert refusal.headers["retry-after"] == "1"
        problem(narrow.client.post("/estimate", content=iter([HEAVY])), 503)
        problem(narrow.client.post("/estimate?format=svg", json=SMALL), 503)
        problem(narrow.client.post("/risk/curve", json=SLOW_CURVE), 503)
        assert narrow.client.post("/estimate", json={"counts": [3, 0, 9, 1]}).status_code == 200
        first.sendall(HEAVY)
        assert reply_on(first).status_code == 200
    await_heavy(narrow, 0)


def test_a_caller_who_leaves_gives_up_its_place(narrow):
    with connect(narrow, head(f"Content-Length: {MOST_BYTES}")):
        await_heavy(narrow, 1)
    await_heavy(narrow, 0)


def test_open_requests_are_bounded_but_probes_still_answer(narrow):
    with ExitStack() as stack:
        for _ in range(4):
            stack.enter_context(connect(narrow, head("Content-Length: 10")))
        wait_until(lambda: narrow.client.get("/limits").status_code == 503)
        assert narrow.client.get("/health").status_code == 200
    wait_until(lambda: narrow.client.get("/limits").status_code == 200)


def test_a_killed_process_costs_only_the_request_that_it_held(narrow):
    assert narrow.client.post("/estimate", content=HEAVY).status_code == 200
    (worker,) = narrow.processes()[1:]
    rested = worker.cpu_times().user
    with ThreadPoolExecutor() as threads:
        held = threads.submit(narrow.client.post, "/risk/curve", json=SLOW_CURVE)
        wait_until(lambda: worker.cpu_times().user > rested + 0.05)
        worker.kill()
        problem(held.result(), 503)
    assert narrow.client.post("/estimate", content=HEAVY).status_code == 200


def test_a_slow_upload_is_cut_off(hasty):
    with connect(hasty, head("Content-Length: 10") + b"{") as slow:
        problem(reply_on(slow), 408)
        assert slow.recv(1) == b""


def test_silence_and_unfinished_headers_are_cut_off(hasty):
    with (
        connect(hasty) as silent,
        connect(hasty, b"GET /health HTTP/1.1\r\nHo") as slow,
        connect(hasty, head(target="GET /health")) as reused,
    ):
        assert reply_on(reused).status_code == 200
        reused.sendall(b"GET /hea")
        assert [connection.recv(1) for connection in (silent, slow, reused)] == [b""] * 3


def test_a_reader_that_stalls_keeps_its_place_until_it_is_cut_off(hasty):
    with connect(hasty, head(f"Content-Length: {len(LONG_REPLY)}") + LONG_REPLY) as stalled:
        assert stalled.recv(12, socket.MSG_WAITALL) == b"HTTP/1.1 200"
        await_heavy(hasty, 0)
        with stalled.makefile("rb") as rest:
            assert not rest.read().endswith(b"}")


def test_endless_headers_and_broken_http_are_problems_too(narrow):
    with connect(narrow, b"GET / HTTP/1.1\r\nX: ".ljust(65_537, b"x")) as endless:
        problem(reply_on(endless), 431)
    with connect(narrow, b"hello\r\n\r\n") as broken:
        problem(reply_on(broken), 400)


def test_an_offer_of_http_2_does_not_cost_the_body(narrow):
    """Java's HttpClient and `curl --http2` make this offer with their first request."""
    body = json.dumps(SMALL).encode()
    offer = ["Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAEAAEAA"]
    with connect(narrow, head(*offer, f"Content-Length: {len(body)}") + body) as java:
        assert reply_on(java).json()["total"]["observed"] == 8


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text('a,"\\[]{}'), min_size=1, max_size=9))
def test_the_outline_counts_rows_whatever_the_labels_hold(labels):
    limits = Limits(max_rows=5, max_curve_points=5)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(outline, "_FEW_VALUES", 0)
        body = json.dumps({"labels": labels, "counts": [0] * 5}).encode()
        if len(labels) <= 5:
            outline.check_outline(body, limits)
        else:
            with pytest.raises(InputError, match="more rows"):
                outline.check_outline(body, limits)


def test_millions_of_empty_lists_are_refused_unparsed(hasty):
    body = b'{"counts": [' + b"[]," * 2_000_000
    assert "flat list" in problem(hasty.client.post("/estimate", content=body), 422)["detail"]


def test_a_long_result_of_a_short_request_keeps_a_place_until_it_is_read(start_service):
    service, scenario = start_service(), {"distribution": "uniform", "units": 10**6, "high": 4}
    body = json.dumps({"scenario": scenario, "methods": ["raw"], "replicates": 2}).encode()
    request = head(f"Content-Length: {len(body)}", "Prefer: wait=100", target="POST /simulate")
    with connect(service, request + body) as stalled:
        assert stalled.recv(12, socket.MSG_WAITALL) == b"HTTP/1.1 200"
        assert metric(service.client, "closs_heavy_requests") == 1
