"""The client against a real `closs serve`."""

import io
import socket

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

import closs
from closs.client import AccessError, InvalidInputError, JobError, NotFoundError, UnavailableError

C_LOSS = {"name": "c-loss", "c": 3}
COUNTS = [0, 1, 0, 1, 0, 1, 5]
# 1 − (p − 1) / (p − 1 + (1 + c) z), with p = 7 and z = 8.
SHRUNK = np.array(COUNTS) * 32 / 38
TOWNS = pd.DataFrame(
    {
        "Town": ["01003", "NA", "a, b", "Åby"],
        "Side": ["east", "east", "west", "west"],
        "Cases": [3, 40, 0, 12],
        "People": [1000, 8000, 500, 9000],
    }
)
MEANS = [0.5, 1, 2, 7]
ENDLESS = {"means": MEANS, "methods": ["peng"], "replicates": 10**10}


@pytest.fixture
def client(service):
    with closs.Client(service.url) as client:
        yield client


@pytest.mark.parametrize("column", [list, np.array, pd.Series])
def test_any_kind_of_column_gives_a_typed_reply(client, column):
    reply = client.estimate(column(COUNTS), method=C_LOSS)
    assert reply.estimates == pytest.approx(SHRUNK)
    assert reply.interval.upper == pytest.approx(chi2.ppf(0.975, 2 * np.array(COUNTS) + 2) / 2)
    assert (reply.method.c, reply.total.observed) == (3, 8)
    assert "c_loss" in reply.guarantee.losses


def test_a_frame_and_its_file_give_the_same_answer(client, tmp_path):
    options = {"per": 1000, "threshold": "overall"}
    columns = {"exposure": TOWNS.People, "labels": TOWNS.Town, "groups": TOWNS[["Side"]]}
    direct = client.estimate(TOWNS.Cases, **columns, **options)
    assert direct.labels == list(TOWNS.Town)
    assert direct.raw == pytest.approx([3, 5, 0, 4 / 3])
    assert list(direct.groups["Side"].observed) == [43, 12]
    TOWNS.to_excel(path := tmp_path / "towns.xlsx", index=False)
    names = {"exposure": "People", "labels": "Town", "groups": "Side"}
    for file in path, str(path), io.StringIO(TOWNS.to_csv(index=False)):
        reply = client.estimate("Cases", file=file, **names, **options)
        assert reply.labels == direct.labels
        assert list(reply.estimates) == list(direct.estimates)
        assert list(reply.exceedance.flagged) == list(direct.exceedance.flagged)
    assert [column.name for column in client.preview(path).columns] == list(TOWNS)


def test_a_gap_comes_back_as_nan_with_a_note(client):
    reply = client.estimate(pd.Series([3, None, 5], dtype="Int64"), method="raw")
    assert reply.estimates == pytest.approx([3, np.nan, 5], nan_ok=True)
    assert [(note.code, note.rows) for note in reply.notes] == [("missing", [1])]


def test_every_method_that_is_echoed_can_be_sent_again(client):
    plain = [entry for entry in client.methods() if not entry.parameters.get("required")]
    assert len(plain) > 10
    for entry in plain:
        call = client.estimate if entry.family == "poisson" else client.normal_estimate
        first = call(COUNTS, method=entry.name)
        assert list(call(COUNTS, method=first.method).estimates) == list(first.estimates)


def test_a_forecast_takes_dates(client):
    months = pd.date_range("2024-01-01", periods=12, freq="MS").repeat(2)
    reply = client.forecast([400, 100] * 12, labels=["a", "b"] * 12, periods=months, unit_cost=2)
    assert reply.periods == ["2025-01"]
    assert reply.forecasts == pytest.approx([400, 100], rel=0.05)
    assert reply.cost.expected == pytest.approx(2 * reply.total.forecast)


def test_risks_and_the_choice_of_c(client):
    assert client.risk(MEANS, method="raw").risk["squared"] == pytest.approx(10.5)
    assert client.normal_risk(MEANS, method="raw").risk["squared"] == pytest.approx(4)
    choice = client.choose_c(10, total_mean=28)
    assert choice.c == pytest.approx(3.8361, abs=1e-4)
    curve = client.risk_curve(10, np.array([28]), method={"name": "c-loss", "c": choice.c})
    assert curve.saving_percent["total"] == pytest.approx([-10], abs=1e-3)


def test_exports_are_files(client):
    table = pd.read_csv(io.BytesIO(client.export("estimate", "csv", counts=COUNTS, method=C_LOSS)))
    assert list(table["estimate"]) == pytest.approx(SHRUNK)
    file = TOWNS.to_csv(index=False).encode()
    svg = client.export("estimate", "svg", chart="funnel", file=file, counts="Cases")
    assert b"what chance allows" in svg


def test_bad_input_names_its_place(client):
    with pytest.raises(InvalidInputError, match='Did you mean "exposure"') as raised:
        client.estimate([1, 2], exposre=[1, 1])
    assert raised.value.status == 422
    with pytest.raises(InvalidInputError, match="negative") as raised:
        client.estimate(file=b"label,count\na,1\nb,-2\n")
    assert [(fault["line"], fault["column"]) for fault in raised.value.errors] == [(3, "count")]


def test_a_job_gives_the_numbers_of_a_direct_answer(client):
    fields = {"means": MEANS, "methods": [C_LOSS], "replicates": 2000, "seed": 5}
    job, shares = client.submit(idempotency_key="study é", **fields), []
    assert client.submit(idempotency_key="study é", **fields).id == job.id
    awaited = client.wait(job.id, progress=shares.append)
    assert awaited.results == client.simulate(**fields).results
    assert shares == sorted(shares)
    assert shares[-1] == 1
    assert b"c-loss (c = 3)" in client.chart(job.id)
    normal = client.normal_simulate(MEANS, methods=["raw"], replicates=100)
    assert normal.raw_risk["squared"] == 4


def test_a_job_outlasts_a_wait_until_it_is_cancelled(client):
    job = client.submit(**ENDLESS)
    with pytest.raises(JobError, match="is still"):
        client.wait(job.id, timeout=0)
    assert client.cancel(job.id).status == "cancelled"
    with pytest.raises(JobError, match="was cancelled"):
        client.wait(job.id)
    with pytest.raises(NotFoundError):
        client.job("0" * len(job.id))


def test_an_interrupt_leaves_no_job_running(client, service):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as raised:
        client.simulate(**ENDLESS, progress=interrupt)
    job_id = raised.value.__notes__[0].split()[-1].rstrip(".")
    assert client.job(job_id).status == "cancelled"


def test_the_service_describes_itself(client):
    assert client.health()
    assert client.ready()
    assert client.limits().max_rows == 1_000_000
    assert "closs_" in client.metrics()


def test_a_key_is_sent_and_a_wrong_one_refused(start_service):
    key = "a-key-of-some-length-0123456789"
    url = start_service(api_keys=key).url
    for wrong in None, "another":
        with closs.Client(url, api_key=wrong) as client, pytest.raises(AccessError):
            client.estimate(COUNTS)
    with closs.Client(url, api_key=f"{key}\n") as client:
        assert client.estimate(COUNTS, method=C_LOSS).estimates == pytest.approx(SHRUNK)


def test_a_service_that_is_not_running_is_named():
    with socket.socket() as held:  # Bound and not listening, so it refuses.
        held.bind(("127.0.0.1", 0))
        with closs.Client(f"http://127.0.0.1:{held.getsockname()[1]}") as client:
            assert not client.health()
            with pytest.raises(UnavailableError, match="closs serve"):
                client.estimate(COUNTS)
