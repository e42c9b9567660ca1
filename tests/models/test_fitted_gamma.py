"""The empirical Bayes models, against statsmodels, direct maximisation and printed formulas."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize, stats

from closs.operations.estimate import estimate
from tests.operations import call

REGRESSIONS = ["poisson-regression", "gamma-poisson", "empirical-bayes-regression"]
TIGHT = {"method": "Nelder-Mead", "options": {"xatol": 1e-8, "fatol": 1e-11, "maxfev": 10**4}}


def table(seed, units=120):
    """A request with a numeric and a categorical covariate, and its design matrix."""
    generator = np.random.default_rng(seed)
    income, kind = generator.normal(50, 10, units), generator.choice(["c", "a", "b"], units)
    exposure = generator.lognormal(2, 0.8, units)
    design = np.column_stack([np.ones(units), income, kind == "b", kind == "c"])
    rates = np.exp(design @ [-2, 0.03, 0.5, -0.4]) * generator.gamma(3, 1 / 3, units)
    counts = generator.poisson(exposure * rates)
    covariates = {"income": income, "kind": kind}
    return {"counts": counts, "exposure": exposure, "covariates": covariates}, design


def coefficients(fit):
    return [fit["intercept"], *fit["coefficients"].values()]


def errors(fit):
    return [fit["intercept_standard_error"], *fit["standard_errors"].values()]


def codes(reply):
    return [note["code"] for note in reply["notes"]]


@pytest.mark.parametrize("seed", range(3))
def test_poisson_regression_agrees_with_statsmodels(seed):
    request, design = table(seed)
    reply = call(estimate, **request, method="poisson-regression")
    peer = sm.Poisson(request["counts"], design, exposure=request["exposure"]).fit(disp=0)
    assert list(reply["fit"]["coefficients"]) == ["income", "kind=b", "kind=c"]
    assert coefficients(reply["fit"]) == pytest.approx(peer.params, rel=1e-7)
    assert errors(reply["fit"]) == pytest.approx(peer.bse, rel=1e-4)
    assert reply["estimates"] == pytest.approx(np.exp(design @ peer.params))
    assert codes(reply) == ["overdispersed"]


@pytest.mark.parametrize("seed", range(3))
def test_gamma_poisson_agrees_with_statsmodels(seed):
    request, design = table(seed)
    counts, exposure = request["counts"], request["exposure"]
    reply = call(estimate, **request, method="gamma-poisson", level=0.9)
    model = sm.NegativeBinomial(counts, design, exposure=exposure)
    peer = model.fit(model.fit(disp=0, maxiter=500).params, method="newton", disp=0)
    fit = reply["fit"]
    assert [*coefficients(fit), fit["dispersion"]] == pytest.approx(peer.params, rel=1e-6)
    assert errors(fit) == pytest.approx(peer.bse[:-1], rel=1e-3)
    shape = 1 / peer.params[-1]
    rate = shape / np.exp(design @ peer.params[:-1])
    posterior = stats.gamma(shape + counts, scale=1 / (rate + exposure))
    assert reply["estimates"] == pytest.approx(posterior.mean(), rel=1e-6)
    assert reply["interval"]["kind"] == "posterior"
    assert reply["interval"]["lower"] == pytest.approx(posterior.ppf(0.05), rel=1e-6)
    assert reply["interval"]["upper"] == pytest.approx(posterior.ppf(0.95), rel=1e-6)


def test_empirical_bayes_regression_maximises_the_marginal_likelihood():
    request, design = table(4)
    counts, exposure = request["counts"], request["exposure"]

    def misfit(point):
        b = np.exp(point[-1])
        shape = b * np.exp(design @ point[:-1])
        return -stats.nbinom.logpmf(counts, shape, b / (b + exposure)).sum()

    best = optimize.minimize(misfit, [-2, 0.03, 0.5, -0.4, 1], **TIGHT).x
    reply = call(estimate, **request, method="empirical-bayes-regression")
    b, mean = np.exp(best[-1]), np.exp(design @ best[:-1])
    assert [*coefficients(reply["fit"]), reply["fit"]["b"]] == pytest.approx([*best[:-1], b], 1e-5)
    assert reply["estimates"] == pytest.approx((b * mean + counts) / (b + exposure), rel=1e-5)


def test_marshall_follows_its_formula():
    request, _ = table(5)
    counts, exposure = request["counts"], request["exposure"]
    raw, mean = counts / exposure, counts.sum() / exposure.sum()
    variance = np.average((raw - mean) ** 2, weights=exposure) - mean / exposure.mean()
    reply = call(estimate, counts=counts, exposure=exposure, method="marshall")
    assert reply["fit"]["variance"] == pytest.approx(variance)
    kept = variance / (variance + mean / exposure)
    assert reply["estimates"] == pytest.approx(mean + kept * (raw - mean))


def test_suppressed_cells_enter_by_the_probability_of_their_range():
    generator = np.random.default_rng(6)
    exposure = generator.lognormal(2, 1, 400)
    counts = generator.poisson(exposure * generator.gamma(2, 0.5, 400))
    hidden = (counts >= 1) & (counts <= 9)

    def chances(point, of):
        return stats.nbinom.pmf(of, point[0], point[1] / (point[1] + exposure))

    small = np.arange(1, 10)[:, None]

    def misfit(point):
        either = np.where(hidden, chances(point, small).sum(axis=0), chances(point, counts))
        return -np.log(either).sum()

    shape, rate = best = optimize.minimize(misfit, [2, 2], **TIGHT).x
    likely = np.average(small + 0 * counts, weights=chances(best, small), axis=0)
    cells = [{"min": 1, "max": 9} if h else int(y) for y, h in zip(counts, hidden, strict=True)]
    reply = call(estimate, counts=cells, exposure=exposure, method="gamma-poisson")
    assert [reply["fit"]["shape"], reply["fit"]["rate"]] == pytest.approx(best, rel=1e-4)
    exact = (shape + np.where(hidden, likely, counts)) / (rate + exposure)
    assert reply["estimates"] == pytest.approx(exact, rel=1e-4)

    def poisson_misfit(rate):
        ranged = stats.poisson.pmf(small, rate * exposure[hidden]).sum(axis=0)
        return -np.log(ranged).sum() - stats.poisson.logpmf(counts, rate * exposure)[~hidden].sum()

    common = optimize.minimize_scalar(poisson_misfit, bounds=(0.5, 2)).x
    reply = call(estimate, counts=cells, exposure=exposure, method="poisson-regression")
    assert reply["estimates"][0] == pytest.approx(common, rel=1e-4)


@pytest.mark.parametrize("method", ["marshall", *REGRESSIONS[1:]])
def test_no_spread_gives_the_pooled_rate_and_exact_intervals(method):
    request = {"counts": [1, 3, 4], "exposure": [100, 200, 310]}
    reply = call(estimate, **request, method=method, threshold="overall")
    assert reply["estimates"] == pytest.approx([8 / 610] * 3)
    exact = call(estimate, **request, method="raw")
    assert reply["interval"]["kind"] == "exact"
    assert reply["interval"]["upper"] == pytest.approx(exact["interval"]["upper"])
    assert reply["total"] == pytest.approx(exact["total"])
    assert not any(reply["exceedance"]["flagged"])
    assert codes(reply) == ["prior-collapsed"]


@pytest.mark.parametrize("method", [*REGRESSIONS, "bayes-regression"])
def test_redundant_covariates_are_dropped_and_named(method):
    request, _ = table(7, units=40)
    plain = call(estimate, **request, method=method, level=None)
    income = request["covariates"]["income"]
    request["covariates"] |= {"twice": 2 * income + 1, "flat": [0.1] * 40, "one": ["x"] * 40}
    reply = call(estimate, **request, method=method, level=None)
    assert reply["estimates"] == pytest.approx(plain["estimates"])
    assert coefficients(reply["fit"]) == pytest.approx(coefficients(plain["fit"]))
    assert reply["notes"][0]["code"] == "covariate-dropped"
    assert all(name in reply["notes"][0]["message"] for name in ("twice", "flat", "one"))


@pytest.mark.parametrize("method", REGRESSIONS)
def test_a_covariate_with_one_category_alone_changes_nothing(method):
    counts = [0, 3, 12, 1, 30]
    reply = call(estimate, counts=counts, covariates={"one": ["x"] * 5}, method=method)
    plain = call(estimate, counts=counts, method=method)
    assert reply["estimates"] == pytest.approx(plain["estimates"])


@pytest.mark.parametrize("method", REGRESSIONS)
def test_a_category_without_events_gets_a_small_positive_rate(method):
    request, _ = table(8)
    empty = request["covariates"]["kind"] == "b"
    request["counts"][empty] = 0
    reply = call(estimate, **request, method=method)
    events = np.array(reply["estimates"]) * request["exposure"]
    assert 0.05 < events[empty].sum() < 1.5
    assert events.sum() == pytest.approx(request["counts"].sum(), rel=0.01)
    assert max(errors(reply["fit"])) < 5
    assert "coefficients-restrained" in codes(reply)


@pytest.mark.parametrize("method", [*REGRESSIONS, "bayes-regression"])
def test_a_covariates_unit_changes_only_its_coefficient(method):
    request, _ = table(9, units=40)
    before = call(estimate, **request, method=method, level=None)
    request["covariates"]["income"] = 1e6 * request["covariates"]["income"] + 3e9
    after = call(estimate, **request, method=method, level=None)
    assert after["estimates"] == pytest.approx(before["estimates"])
    slopes = before["fit"]["coefficients"]
    assert after["fit"]["coefficients"] == pytest.approx(
        slopes | {"income": slopes["income"] / 1e6}
    )
