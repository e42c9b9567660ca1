"""Quantiles against SciPy, allocations against enumeration, and budgets against simulation."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import nbinom

from closs.core.errors import InputError
from closs.core.forecast.allocation import allocate
from closs.core.forecast.counts import Counts
from tests.forecast.histories import ahead, steady


def frozen(mean, spread):
    return nbinom(1 / spread, 1 / (1 + spread * mean))


@pytest.mark.parametrize("tail", [1e-6, 0.025, 0.5, 0.975])
def test_limits_are_negative_binomial_quantiles(tail):
    mean, spread = np.array(list(product([0.01, 0.7, 12, 900, 3e6], [1e-5, 0.02, 1.3, 20]))).T
    assert Counts(mean, spread).limit(tail) == pytest.approx(frozen(mean, spread).isf(tail))


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(
    st.lists(st.sampled_from([0.2, 1, 2.5, 6]), min_size=3, max_size=3),
    st.lists(st.sampled_from([1, 1.5, 2, 5, 7]), min_size=3, max_size=3),
    st.integers(0, 25),
)
def test_no_allocation_funds_more_expected_events(means, costs, budget):
    means, costs = np.array(means, float), np.array(costs, float)
    chances = frozen(means, 0.1).sf(np.arange(25)[:, None])
    funded = np.vstack([np.zeros(3), chances.cumsum(axis=0)])
    every = np.indices((26,) * 3).reshape(3, -1).T
    best = funded[every[every @ costs <= budget], range(3)].sum(axis=1).max()
    chosen = allocate(Counts(means, np.full(3, 0.1)), costs, budget)
    assert chosen @ costs <= budget
    assert funded[chosen.astype(int), range(3)].sum() == pytest.approx(best, abs=1e-7)


def test_the_needed_budget_suffices_as_often_as_it_says():
    costs, enough = np.linspace(10, 400, 12), []
    for seed in range(60):
        counts = steady(periods=7, seed=seed)
        by_label = {f"u{unit}": cost for unit, cost in enumerate(costs)}
        reply = ahead(counts[:, :-1], unit_cost=by_label, level=0.8)
        assert reply["cost"]["expected"] == pytest.approx(costs @ reply["forecasts"])
        enough.append(costs @ counts[:, -1] <= reply["cost"]["needed"])
    assert 0.7 <= np.mean(enough) <= 0.95


def test_overspending_is_the_inverse_of_what_is_needed():
    needed = ahead(steady(mean=500), unit_cost=120, level=0.9)["cost"]["needed"]
    reply = ahead(steady(mean=500), unit_cost=120, budget=needed)
    assert reply["cost"]["overspend_probability"] == pytest.approx(0.1, abs=0.005)
    assert 120 * sum(reply["allocation"]) == reply["cost"]["allocated"] == pytest.approx(needed)


def test_every_unit_needs_a_cost():
    with pytest.raises(InputError, match='no cost for "u1" and 10 more'):
        ahead(steady(), unit_cost={"u0": 3})
