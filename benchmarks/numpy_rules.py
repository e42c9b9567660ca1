"""The closed-form rules as a careful NumPy user would write them, for blocks of tables."""

from functools import partial

import numpy as np

HARMONIC = np.concatenate([[0], np.cumsum(1 / np.arange(1, 4096))])


def rule(method):
    parameters = {"name": method} if isinstance(method, str) else dict(method)
    formula = globals()[parameters.pop("name").replace("-", "_")]
    if "targets" in parameters:
        parameters["targets"] = np.array(parameters["targets"], np.intp)
    return partial(formula, **parameters)


def examples(targets):
    """One of each rule that needs no covariates."""
    with_parameters = {
        "c-loss": {"c": 3},
        "c-loss-bayes": {"c": 3, "alpha": 1, "beta": 2},
        "c-loss-exposure": {"c": 3},
        "c-loss-threshold": {"c": 3, "above": 2},
        "ghosh-target": {"targets": targets},
    }
    plain = ["clevenson-zidek", "peng", "ghosh-minimum", "ghosh-median", "ghosh-weighted"]
    plain += ["ghosh-lindley", "toward-mean", "toward-mean-weighted", "root-james-stein"]
    return [{"name": name} | with_parameters.get(name, {}) for name in [*with_parameters, *plain]]


def _sum(values):
    return (values @ np.ones(values.shape[1]))[:, None]


def _share(top, bottom):
    return np.maximum(top, 0) / np.maximum(bottom, 1e-300)


def raw(y):
    return y


def c_loss(y, c):
    p = y.shape[1]
    return y * (1 - (p - 1) / (p - 1 + (1 + c) * _sum(y)))


c_loss_exposure = c_loss
clevenson_zidek = partial(c_loss, c=0)


def c_loss_bayes(y, c, alpha, beta):
    p, z = y.shape[1], _sum(y)
    factor = (1 + c) * (p - 1 + z) / (p - 1 + (1 + c) * z)
    return y * (factor * (z + beta - 1) / (p + alpha + beta + z - 1))


def c_loss_threshold(y, c, above):
    g, others = np.maximum(y - above, 0), np.maximum(_sum(y >= above) - 1, 0)
    return y - g * _share(others, others + (1 + c) * _sum(g))


def peng(y):
    h = HARMONIC[y.astype(np.intp)]
    return y - h * _share(_sum(y > 0) - 2, np.vecdot(h, h)[:, None])


def ghosh_target(y, targets):
    gap = HARMONIC[y.astype(np.intp)] - HARMONIC[targets]
    padding = np.maximum(1.5 * HARMONIC[targets] - 1, 0)
    terms = gap * gap + np.where(y < targets, padding, gap / (y + 1))
    return np.maximum(y - gap * _share(_sum(y > targets) - 2, _sum(terms)), 0)


def ghosh_minimum(y):
    return ghosh_target(y, y.min(axis=1, keepdims=True).astype(np.intp))


def ghosh_median(y):
    middle = (y.shape[1] - 1) // 2
    return ghosh_target(y, np.sort(y, axis=1)[:, [middle]].astype(np.intp))


def ghosh_weighted(y):
    g = y - y.min(axis=1, keepdims=True)
    return y - g * _share(_sum(g > 0) - 1, _sum(g))


def ghosh_lindley(y):
    h = HARMONIC[y.astype(np.intp)]
    u = h - _sum(h) / y.shape[1]
    return np.maximum(y - u * _share(_sum(u > 1e-11) - 2, np.vecdot(u, u)[:, None]), 0)


def _pull_to_mean(y):
    mean = _sum(y) / y.shape[1]
    r = y - mean
    return r, _share(mean, np.maximum(np.vecdot(r, r)[:, None] / (y.shape[1] - 1), mean))


def toward_mean(y):
    r, b = _pull_to_mean(y)
    return y - b * r


def toward_mean_weighted(y):
    r, b = _pull_to_mean(y)
    return (y - b * r - (1 - b)) * (y > 0)


def root_james_stein(y):
    return y * np.maximum(1 - _share(y.shape[1] - 2, 4 * _sum(y)), 0) ** 2
