"""Full Bayes regression, against quadrature over the intercept, the slope and log b."""

import numpy as np
import pytest
from scipy import stats

from closs.core.errors import InputError
from closs.operations.estimate import estimate
from tests.operations import call

THESIS = {"name": "bayes-regression", "coefficient_sd": 1, "b_shape": 2, "b_rate": 3}


@pytest.fixture(scope="module")
def table():
    generator, x = np.random.default_rng(3), np.arange(1, 41) / 5
    exposure = generator.lognormal(0, 0.5, 40)
    counts = generator.poisson(exposure * generator.gamma(0.2 * np.exp(0.2 + 0.5 * x), 5))
    return {"counts": counts, "exposure": exposure, "covariates": {"x": x}}


class Quadrature:
    def __init__(self, table, log_prior):
        x, counts, exposure = table["covariates"]["x"], table["counts"], table["exposure"]
        axes = np.linspace(1.4, 3.8, 30), np.linspace(0.2, 0.8, 30), np.linspace(-3.5, 1.5, 30)
        middle, self.slope, log_b = (axis.reshape(-1, 1) for axis in np.meshgrid(*axes))
        self.intercept, self.b = middle - 5 * self.slope, np.exp(log_b)
        shape = self.b * np.exp(self.intercept + self.slope * x)
        logs = stats.nbinom.logpmf(counts, shape, self.b / (self.b + exposure)).sum(axis=1)
        logs += log_prior(self.intercept, self.slope, self.b)[:, 0]
        self.weights = np.exp(logs - logs.max()) / np.exp(logs - logs.max()).sum()
        self.shape, self.rate = shape + counts, self.b + exposure

    def mean(self, values):
        return self.weights @ values

    def below(self, rates):
        some = self.weights > 1e-7
        return self.weights[some] @ stats.gamma.cdf(rates * self.rate[some], self.shape[some])


@pytest.fixture(scope="module")
def exact(table):
    def log_prior(intercept, slope, b):
        return -(intercept**2 + slope**2) / 2 + 2 * np.log(b) - 3 * b

    return Quadrature(table, log_prior)


@pytest.mark.parametrize("seed", [0, 1])
def test_the_units_agree_with_quadrature(table, exact, seed):
    reply = call(estimate, **table, method=THESIS | {"seed": seed}, threshold=10)
    assert reply["estimates"] == pytest.approx(exact.mean(exact.shape / exact.rate), rel=0.01)
    assert exact.below(reply["interval"]["lower"]) == pytest.approx(np.full(40, 0.025), abs=0.004)
    assert exact.below(reply["interval"]["upper"]) == pytest.approx(np.full(40, 0.975), abs=0.002)
    assert reply["exceedance"]["probability"] == pytest.approx(1 - exact.below(10), abs=0.005)


def test_the_fit_agrees_with_quadrature(table, exact):
    fit = call(estimate, **table, method=THESIS, level=None)["fit"]
    assert fit["effective_sample_size"] > fit["draws"] / 2
    assert fit["b"] == pytest.approx(exact.mean(exact.b).item(), rel=0.02)
    assert fit["intercept"] == pytest.approx(exact.mean(exact.intercept).item(), abs=0.015)
    slope = exact.mean(exact.slope).item()
    error = np.sqrt(exact.mean((exact.slope - slope) ** 2)).item()
    assert fit["coefficients"]["x"] == pytest.approx(slope, abs=0.003)
    assert fit["standard_errors"]["x"] == pytest.approx(error, rel=0.05)
    normal = [slope - 1.96 * error, slope + 1.96 * error]
    assert fit["highest_density"]["coefficients"]["x"] == pytest.approx(normal, abs=0.25 * error)
    # b is skewed to the right, so its shortest interval leaves less out below than above.
    lower, upper = fit["highest_density"]["b"]
    assert exact.mean(exact.b < lower) < 0.025 < exact.mean(exact.b > upper)


def test_a_group_shares_the_doubt_about_the_prior(table, exact):
    """Units without counts move together with the regression."""
    x, exposure = table["covariates"]["x"], table["exposure"]
    reply = call(
        estimate,
        counts=[*table["counts"].tolist(), *[None] * 200],
        exposure=[*exposure, *[1] * 200],
        covariates={"x": [*x, *[6] * 200]},
        groups={"g": ["seen"] * 40 + ["unseen"] * 200},
        method=THESIS,
    )
    mean = 200 * np.exp(exact.intercept + 6 * exact.slope)
    variance = exact.mean(mean / exact.b + (mean - exact.mean(mean)) ** 2).item()
    totals = reply["groups"]["g"]
    assert totals["estimate"][1] == pytest.approx(exact.mean(mean).item(), rel=0.01)
    assert totals["upper"][1] - totals["lower"][1] == pytest.approx(3.92 * variance**0.5, rel=0.05)


def test_the_default_prior_is_as_documented(table):
    x, overall = table["covariates"]["x"], table["counts"].sum() / table["exposure"].sum()

    def log_prior(intercept, slope, b):
        level = intercept + slope * x.mean() - np.log(overall)
        return -(level**2 + (slope * x.std()) ** 2) / 12.5 - (np.log(b * overall) - 1) ** 2 / 8

    exact = Quadrature(table, log_prior)
    reply = call(estimate, **table, method="bayes-regression", level=None)
    assert reply["estimates"] == pytest.approx(exact.mean(exact.shape / exact.rate), rel=0.01)


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"b_shape": 2}, "b_rate"),
        ({"coefficient_mean": 1}, "coefficient_sd"),
        ({"coefficient_sd": [1, 1, 1]}, "the intercept, x"),
    ],
)
def test_half_a_prior_is_refused(table, parameters, words):
    with pytest.raises(InputError, match=words):
        call(estimate, **table, method={"name": "bayes-regression"} | parameters)
