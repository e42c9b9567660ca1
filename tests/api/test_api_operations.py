"""Running the service: starting, stopping, probes, logs and metrics."""

import signal
import subprocess
import sys

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.api.wire import SMALL, connect, head, metric, problem, reply_on
from tests.service import running_service, wait_until


def test_an_estimate_waits_for_no_slow_import():
    program = """
import sys
import closs.api.server
from closs.operations.estimate import EstimateRequest, estimate
estimate(EstimateRequest(counts=[3, 0, 9, 1]))
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"dbos", "matplotlib", "numba", "pyarrow", "scipy.stats"} & set(loaded) == set()


def test_it_listens_on_loopback_and_becomes_ready(service):
    listening = psutil.Process(service.process.pid).net_connections()
    assert {c.laddr.ip for c in listening if c.status == "LISTEN"} == {"127.0.0.1"}
    wait_until(lambda: service.client.get("/ready").is_success)


def test_a_port_in_use_is_explained(service):
    with pytest.raises(RuntimeError, match="Choose another with --host or --port"):
        running_service("--port", str(service.address[1])).__enter__()


def test_each_request_has_one_log_line_with_its_id_and_none_of_its_data(service):
    client, secret = service.client, "Hillside"
    replies = [
        client.post("/estimate", json=SMALL | {"labels": [secret] * 7}),
        client.post(f"/estimate?counts={secret}", content=f"a,b\n{secret},1\n"),
        client.get(f"/jobs/{secret}", headers={"Authorization": f"Bearer {secret}"}),
        client.get(f"/{secret}", headers={"X-Request-ID": f"not an id {secret}"}),
        client.get("/limits", headers={"Origin": f"https://{secret}.test"}),
        client.get("/limits", headers={"X-Request-ID": "from-the-proxy"}),
    ]
    ids = [reply.headers["x-request-id"] for reply in replies]
    wait_until(lambda: "from-the-proxy" in service.log_file.read_text())
    lines = [line for line in service.log() if line.get("request_id") in ids]
    assert [(line["request_id"], line["status"]) for line in lines] == [
        (id, reply.status_code) for id, reply in zip(ids, replies, strict=True)
    ]
    routes = ["/estimate", "/estimate", "/jobs/{id}", "none", "none", "/limits"]
    assert [line["route"] for line in lines] == routes
    assert secret.lower() not in service.log_file.read_text().lower()


def test_metrics_count_requests_by_route_and_leave_probes_out(service):
    client = service.client
    name = 'closs_request_duration_seconds_count{method="POST",route="/estimate",status="200"}'
    before = metric(client, name)
    for path in ("/health", "/ready", "/jobs/abc", "/abc"):
        client.get(path)
    client.request("PURGE", "/abc")
    client.post("/estimate", json=SMALL)
    assert metric(client, name) == before + 1
    families = {f.name: f for f in text_string_to_metric_families(client.get("/metrics").text)}
    samples = families["closs_request_duration_seconds"].samples
    labels = {label for sample in samples for label in sample.labels.values()}
    assert {"/jobs/{id}", "none", "other"} <= labels
    assert not labels & {"/health", "/ready", "/metrics", "/abc", "/jobs/abc", "PURGE"}
    assert {"closs_heavy_requests", "closs_unfinished_jobs"} <= set(families)


def test_with_the_store_down_all_but_jobs_still_works(start_service, tmp_path):
    (tmp_path / "broken.sqlite").write_text("This is no database. " * 100)
    client = start_service(database_url=f"sqlite:///{tmp_path}/broken.sqlite").client
    simulation = {"means": [1, 2], "methods": ["raw"]}
    problem(client.post("/simulate", json=simulation, headers={"Prefer": "respond-async"}), 503)
    assert "store" in problem(client.get("/ready"), 503)["detail"]
    assert client.post("/estimate", json=SMALL).status_code == 200
    assert client.post("/risk", json={"means": [1, 2]}).status_code == 200
    assert client.post("/choose-c", json={"units": 10}).status_code == 200


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_stopping_leaves_no_process_behind(start_service, stop):
    service = start_service(workers=0, api_key="misspelt")
    assert any("CLOSS_API_KEYS?" in line.get("message", "") for line in service.log())
    assert service.client.post("/preview", content="count\n1\n2\n").status_code == 200
    _, *children = service.processes()
    assert children
    with connect(service, head("Content-Length: 1000000")) as unfinished:
        wait_until(lambda: metric(service.client, "closs_heavy_requests"))
        service.process.send_signal(stop)
        if stop == signal.SIGTERM:
            problem(reply_on(unfinished), 503)
        service.process.wait(30)
    wait_until(lambda: not any(map(_is_alive, children)))


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
