"""The usual estimators of many rates, written apart from the package's own.

Each takes one table's counts and exposures and gives the posterior means under its fitted prior.
"""

import warnings

import numpy as np
from scipy import optimize, stats
from scipy.special import betaln, xlogy
from statsmodels.discrete.discrete_model import NegativeBinomial, Poisson


def marshall(counts, exposure):
    """A gamma prior by moments, its variance floored at 0."""
    raw, mean = counts / exposure, counts.sum() / exposure.sum()
    variance = np.average((raw - mean) ** 2, weights=exposure) - mean / exposure.mean()
    if variance <= 0:
        return np.full_like(raw, mean)
    return mean + (raw - mean) * variance / (variance + mean / exposure)


def gamma(counts, exposure):
    """A gamma prior by maximum likelihood, profiled over its shape."""
    if not counts.any():
        return np.zeros_like(counts)
    overall = counts.sum() / exposure.sum()
    expected, some = overall * exposure, counts[counts > 0]

    def best_mean(shape):
        def slope(log_mean):
            mean = np.exp(log_mean) * expected
            return ((counts - mean) / (shape + mean)).sum()

        return np.exp(optimize.brentq(slope, -30, 30, xtol=1e-8))

    def loss(log_shape):
        shape = np.exp(log_shape)
        odds = best_mean(shape) * expected / shape
        kernel = xlogy(counts, odds) - (shape + counts) * np.log1p(odds)
        return betaln(shape, some).sum() - kernel.sum()

    found = optimize.minimize_scalar(loss, bounds=(-6, 15), options={"xatol": 1e-3})
    shape = np.exp(found.x)
    return overall * (shape + counts) / (shape / best_mean(shape) + expected)


def npmle(counts, exposure, points=300):
    """The Kiefer-Wolfowitz prior on a grid, by Wang's constrained Newton method."""
    if not counts.any():
        return np.zeros_like(counts)
    raw = counts / exposure
    grid = np.linspace(np.sqrt(raw.min()), np.sqrt(raw.max()), points) ** 2
    logs = xlogy(counts[:, None], grid) - exposure[:, None] * grid
    likelihood = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -200))
    weights = np.full(points, 1 / points)
    for _ in range(10):
        weights *= (1 / (likelihood @ weights)) @ likelihood / len(counts)
    for _ in range(100):
        marginal = likelihood @ weights
        gain = (1 / marginal) @ likelihood - len(counts)
        if gain.max() < 1e-3:  # The log likelihood is within this of its maximum.
            break
        peaks = (gain >= np.append(gain[1:], -np.inf)) & (gain >= np.append(-np.inf, gain[:-1]))
        used = peaks | (weights > 1e-10)
        system = np.vstack([likelihood[:, used] / marginal[:, None] - 2, np.ones(used.sum())])
        found = optimize.nnls(system, np.append(np.zeros(len(counts)), 1), maxiter=10**4)[0]
        step = -weights
        step[used] += found / found.sum()
        lengths = 0.999 * 0.5 ** np.arange(12)
        values = np.log(marginal + lengths[:, None] * (likelihood @ step)).sum(axis=1)
        weights += lengths[values.argmax()] * step
    return likelihood @ (weights * grid) / (likelihood @ weights)


def negative_binomial_regression(counts, exposure, covariates):
    """statsmodels' NB2 fit as each unit's gamma prior; its Poisson fit if that is as likely."""
    design = np.column_stack([np.ones(len(counts)), stats.zscore(covariates)])
    with warnings.catch_warnings(action="ignore"):  # It warns whenever there is no spread.
        plain = Poisson(counts, design, exposure=exposure).fit(method="bfgs", maxiter=500, disp=0)
        model = NegativeBinomial(counts, design, exposure=exposure)
        fit = model.fit(np.append(plain.params, 0.1), maxiter=500, disp=0)
        spreads = fit.llf > plain.llf + 1e-4
    if not spreads:
        return np.exp(design @ plain.params)
    shape, mean = 1 / fit.params[-1], np.exp(design @ fit.params[:-1])
    return (shape + counts) / (shape / mean + exposure)


PEERS = {"Marshall": marshall, "Gamma": gamma, "NPMLE": npmle}
