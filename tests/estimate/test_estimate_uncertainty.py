"""Totals, flags and coverage."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from closs.core.models.posterior import flag
from closs.operations.estimate import estimate
from tests.operations import call, simulate

PRIOR = {"name": "gamma-prior", "shape": 2, "rate": 1}


def test_a_sum_has_the_limits_of_its_own_posterior():
    reply = call(estimate, counts=[0, 4, 9, 2], method=PRIOR, groups={"g": list("abab")})
    for side, share in (("lower", 0.025), ("upper", 0.975)):
        assert reply["groups"]["g"][side] == pytest.approx(stats.gamma.ppf(share, [13, 10]) / 2)
        assert reply["total"][side] == pytest.approx(stats.gamma.ppf(share, 23) / 2)


@pytest.mark.parametrize("method", ["auto", "marshall", "gamma-poisson", "bayes-regression"])
def test_a_fitted_prior_leaves_the_total_as_uncertain_as_a_poisson_count(method):
    """Taking the prior as known would make this interval about half as wide."""
    generator = np.random.default_rng(0)
    counts = generator.poisson(generator.gamma(8, 0.4, 400))
    groups = {"g": generator.choice(list("abc"), 400)}
    reply = call(estimate, counts=counts, method=method, groups=groups)
    total = reply["total"]
    assert total["upper"] - total["lower"] == pytest.approx(3.92 * counts.sum() ** 0.5, rel=0.05)
    assert sum(reply["groups"]["g"]["estimate"]) == pytest.approx(total["estimate"])


@pytest.mark.parametrize("method", ["gamma-poisson", "empirical-bayes-regression"])
def test_group_intervals_hold_the_truth_as_often_as_they_say(method):
    generator, held = np.random.default_rng(1), []
    x, group = np.linspace(0, 1, 200), np.repeat(["low", "high"], 100)
    for _ in range(150):
        means = generator.gamma(3, np.exp(x) / 3)
        table = {"counts": generator.poisson(means), "covariates": {"x": x}, "groups": {"g": group}}
        totals = call(estimate, **table, method=method, level=0.8)["groups"]["g"]
        truth = means.reshape(2, 100).sum(axis=1)
        held.append((totals["lower"] < truth) & (truth < totals["upper"]))
    assert np.mean(held) == pytest.approx(0.8, abs=0.06)


def test_exceedance_is_on_the_scale_of_the_estimates():
    counts, exposure = np.array([0, 4, 40, 12]), np.array([1, 2, 5, 4])
    request = {"counts": counts, "exposure": exposure, "method": PRIOR, "per": 100}
    found = call(estimate, **request, threshold=300)["exceedance"]
    assert found["probability"] == pytest.approx(stats.gamma.sf(3 * (1 + exposure), 2 + counts))
    assert found["flagged"] == [False, False, True, False]
    overall = call(estimate, **request, threshold="overall")["exceedance"]
    assert overall["threshold"] == pytest.approx(100 * 56 / 12)


def test_a_unit_without_exposure_is_never_flagged():
    found = call(estimate, counts=[0, 90], exposure=[0, 1], method=PRIOR, threshold=1)["exceedance"]
    assert (found["probability"][0], found["flagged"]) == (None, [False, True])


@settings(derandomize=True, database=None, deadline=None)
@given(
    percent=st.lists(st.sampled_from([0, 30, 49, 50, 70, 90, 95, 99, 100]), min_size=1),
    allowed=st.sampled_from([0, 5, 10, 30, 100]),
)
def test_the_flagged_set_is_the_largest_that_is_allowed(percent, allowed):
    percent = np.array(percent)
    sets = [percent >= least for least in range(50, 102)]
    best = next(s for s in sets if (100 - percent[s]).sum() <= allowed * s.sum())
    assert list(flag(percent / 100, allowed / 100)) == list(best)


def test_simulated_coverage_is_nominal_under_the_true_prior():
    scenario = {"distribution": "gamma", "units": 200, "shape": 2, "rate": 1}
    methods = [PRIOR, "gamma-poisson", "raw"]
    reply = simulate(scenario=scenario, redraw=True, methods=methods, level=0.9, replicates=400)
    known, fitted, exact = (result["coverage"]["estimate"] for result in reply["results"])
    assert known == pytest.approx(0.9, abs=0.004)
    assert fitted == pytest.approx(0.89, abs=0.015)
    assert exact > 0.93
