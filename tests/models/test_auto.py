"""`auto` on tables whose true rates are known. `python -m benchmarks.accuracy` has the whole."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.discrete.discrete_model import NegativeBinomial

from benchmarks.accuracy import suite, trials
from benchmarks.accuracy.peers import PEERS
from closs.operations.estimate import estimate
from tests.operations import call

ROWS = st.tuples(st.sampled_from([0, 0, 1, 2, 5, 30, 4e9]), st.sampled_from([1e-9, 0.5, 1, 7, 1e9]))


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(st.lists(ROWS, min_size=1, max_size=12))
def test_estimates_are_positive_inside_their_intervals_and_keep_the_total(rows):
    counts, exposure = np.array(rows).T
    reply = call(estimate, counts=counts, exposure=exposure)
    estimates, interval = np.array(reply["estimates"]), reply["interval"]
    assert reply["method"]["name"] == "auto"
    assert (estimates > 0).all()
    assert ((interval["lower"] <= estimates) & (estimates <= interval["upper"])).all()
    assert estimates @ exposure == pytest.approx(max(counts.sum(), 0.5))
    assert call(estimate, counts=counts, exposure=exposure) == reply


def test_plenty_of_events_outweigh_the_prior():
    counts = np.array([4e9, 1e9, 2.5e9, 1e6])
    reply = call(estimate, counts=counts)
    assert reply["estimates"] == pytest.approx(counts, rel=1e-4)
    widths = np.subtract(reply["interval"]["upper"], reply["interval"]["lower"])
    assert widths == pytest.approx(2 * 1.96 * np.sqrt(counts), rel=0.01)


@pytest.mark.parametrize("prior", ["two gammas", "hot spots", "near zero"])
def test_it_is_nearer_the_oracle_than_each_peer_and_its_intervals_hold(prior):
    scores = suite.scores(suite.Cell(prior, 300, 5, unequal=True), seed=0)
    assert scores["regret auto"] < min(scores[f"regret {peer}"] for peer in PEERS)
    assert scores["covered"] > 0.85
    assert scores["width"] < 0.8
    assert scores["false flags"] <= 0.08 * scores["flags"]


def test_a_hot_spot_keeps_its_excess():
    kept = trials.hot_spot(seed=0)
    assert kept["auto"] > 0.85 > kept["Gamma"]


def test_a_large_table_agrees_with_the_true_gamma_prior():
    random = np.random.default_rng(0)
    exposure = random.lognormal(1, 1, 30_000)
    counts = random.poisson(exposure * random.gamma(3, 1 / 3, 30_000))
    found, oracle = (
        call(estimate, counts=counts, exposure=exposure, method=method)
        for method in ("auto", {"name": "gamma-prior", "shape": 3, "rate": 3})
    )
    assert found["estimates"] == pytest.approx(oracle["estimates"], rel=0.06)
    assert found["interval"]["upper"] == pytest.approx(oracle["interval"]["upper"], rel=0.08)


def test_covariates_are_used_on_the_callers_scale():
    random = np.random.default_rng(1)
    income = random.normal(40_000, 10_000, 400)
    rates = 3 * np.exp((income - 40_000) * 5e-5) * random.gamma(20, 1 / 20, 400)
    counts = random.poisson(rates)
    plain, fitted = (call(estimate, counts=counts, covariates=c) for c in (None, {"x": income}))
    peer = NegativeBinomial(counts, np.column_stack([np.ones(400), income / 1e4])).fit(disp=0)
    assert fitted["fit"]["coefficients"]["x"] == pytest.approx(peer.params[1] / 1e4, rel=0.01)
    errors = [((reply["estimates"] - rates) ** 2).sum() for reply in (fitted, plain)]
    assert errors[0] < 0.5 * errors[1]
