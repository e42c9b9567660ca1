import numpy as np

from closs.operations.forecast import forecast
from tests.operations import call


def long_form(counts, exposure=None, periods=None):
    """A request's table from units × periods. NaN is an absent row."""
    counts = np.asarray(counts, float)
    unit, period = np.nonzero(~np.isnan(counts))
    table = {
        "counts": counts[unit, period].tolist(),
        "labels": [f"u{index}" for index in unit],
        "periods": [periods[index] if periods else int(index) for index in period],
    }
    if exposure is not None:
        table["exposure"] = np.broadcast_to(exposure, counts.shape)[unit, period].tolist()
    return table


def ahead(counts, exposure=None, periods=None, **options):
    return call(forecast, **long_form(counts, exposure, periods), **{"backtest": False} | options)


def steady(units=12, periods=8, mean=20, seed=0):
    random = np.random.default_rng(seed)
    return random.poisson(random.gamma(3, mean / 3, (units, 1)), (units, periods)).astype(float)


def months(count):
    return [f"{2015 + index // 12}-{index % 12 + 1:02}" for index in range(count)]


def codes(reply):
    return {note["code"] for note in reply["notes"]}
