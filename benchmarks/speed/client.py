"""`closs.Client` against httpx by hand, from arrays to arrays, with one real service behind both.

The service's work is the same on both sides, so the clock is the caller's own CPU time.
"""

import time
from functools import partial

import httpx
import numpy as np

import closs
from benchmarks.harness import Row, side_by_side
from tests.service import running_service

BASELINE = "httpx, `tolist()` and `json()`"
C_LOSS = {"name": "c-loss", "c": 3}


def by_hand(http, path, fields):
    body = {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in fields.items()}
    return _arrays(http.post(path, json=body).raise_for_status().json())


def _arrays(value):
    if isinstance(value, dict):
        return {name: _arrays(each) for name, each in value.items()}
    numbers = isinstance(value, list) and value and isinstance(value[0], int | float)
    return np.array(value) if numbers else value


def compare(client, http, work, operation, answer, **fields):
    ours = partial(getattr(client, operation), **fields)
    theirs = partial(by_hand, http, operation.replace("_", "/"), fields)
    if not np.array_equal(getattr(ours(), answer), theirs()[answer]):
        raise AssertionError(f"{work}: the two sides did not get the same answer")
    times = side_by_side(ours, theirs, least_seconds=0.03, clock=time.process_time)
    # A small request is nearly all httpx, on both sides.
    small = max(map(np.size, fields.values())) < 1000
    return Row(work, BASELINE, *times, **({"within": 1.5} if small else {"faster": 2}))


def rates(random, units):
    exposure = random.lognormal(8, 1.5, units)
    counts = random.poisson(exposure * random.gamma(2, 2e-4, units))
    return {"counts": counts, "exposure": exposure, "method": C_LOSS}


def run():
    random = np.random.default_rng(7)
    with (
        running_service() as service,
        closs.Client(service.url) as client,
        httpx.Client(base_url=service.url, timeout=300) as http,
    ):
        row, seconds = partial(compare, client, http), {}
        for units in 10, 3000, 10**5, 10**6:
            done = row(
                f"Estimate, {units:,} units", "estimate", "estimates", **rates(random, units)
            )
            seconds[units] = done.ours
            yield done
        yield Row("Estimate, a million units", "A tenth", seconds[10**6], seconds[10**5], within=12)
        for units in 10, 3000:
            labels = np.array([f"Primary care network {unit}, north-east" for unit in range(units)])
            table = rates(random, units) | {"labels": labels, "method": "auto", "threshold": 4e-4}
            yield row(f"`auto`, {units:,} long labels, flags", "estimate", "estimates", **table)
            history = {
                "counts": random.poisson(np.tile(random.gamma(2, 3, units), 6)),
                "labels": np.tile(labels, 6),
                "periods": np.arange(2019, 2025).repeat(units),
                "backtest": False,
            }
            yield row(f"Forecast, {units:,} units, 6 years", "forecast", "forecasts", **history)
            values, means = random.normal(0, 2, units), random.uniform(0.1, 12, units)
            yield row(f"Normal, {units:,} units", "normal_estimate", "estimates", values=values)
            yield row(f"Risk, {units:,} units", "risk", "unit_risk", means=means, method=C_LOSS)
            study = {"means": means, "methods": [C_LOSS], "replicates": 200, "seed": 1}
            yield row(f"Simulate, {units:,} units", "simulate", "means", **study)
