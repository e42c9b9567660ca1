"""Invented requests of any size, for the benchmarks that go over HTTP."""

from collections.abc import Callable

import numpy as np
import orjson

C_LOSS = {"name": "c-loss", "c": 3}
PERIODS = 5


def encode(**fields) -> bytes:
    return orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY)


def orjson_floor(body: bytes, reply: bytes) -> Callable[[], object]:
    """Reading the body and writing the reply, the latter from arrays: orjson's quickest way."""

    def as_arrays(value):
        if isinstance(value, dict):
            return {key: as_arrays(item) for key, item in value.items()}
        numbers = isinstance(value, list) and value and isinstance(value[0], float)
        return np.array(value) if numbers else value

    fields = as_arrays(orjson.loads(reply))
    return lambda: (orjson.loads(body), encode(**fields))


def tables(units: int, seed: int = 0) -> dict[str, dict]:
    generator = np.random.default_rng([units, seed])
    rates = generator.gamma(2, 2, units)
    exposure = generator.lognormal(0, 1, units).round(3) + 0.001
    counts = generator.poisson(rates)
    return {
        "counts alone": {"counts": counts},
        "unequal exposures": {"counts": generator.poisson(rates * exposure), "exposure": exposure},
        "huge counts": {"counts": generator.poisson(1e9 * rates)},
        "mostly zeros": {"counts": generator.poisson(rates / 100)},
        "long labels": {
            "counts": counts,
            "labels": [f"Health authority {unit % 997}, district {unit}" for unit in range(units)],
        },
    }


def operations(units: int, seed: int = 0) -> dict[str, tuple[str, bytes]]:
    """A path and a body for every operation, by a name to show."""
    generator = np.random.default_rng([units, seed, 1])
    means = generator.gamma(2, 2, units).round(3) + 0.001
    table, rows = tables(units, seed)["unequal exposures"], np.arange(units)
    groups = {"area": generator.integers(1 + units // 10, size=units)}
    history = {
        "counts": generator.poisson(means[rows // PERIODS]),
        "labels": rows // PERIODS,
        "periods": rows % PERIODS,
    }
    repeats = {"means": means, "replicates": 100, "seed": seed}
    fields = {
        "/estimate, `c-loss`, many groups": table | {"method": C_LOSS, "groups": groups},
        "/estimate, `auto`": table,
        f"/forecast, {PERIODS} rows a unit": history,
        "/risk": {"means": means, "method": C_LOSS},
        "/risk/curve, 50 points": {"units": units, "total_means": np.geomspace(1, 1e6, 50)},
        "/choose-c": {"units": units, "total_mean": means.sum()},
        "/simulate, 100 replicates": repeats | {"methods": [C_LOSS]},
        "/normal/estimate": {"values": generator.normal(means).round(3)},
        "/normal/risk": {"means": means},
        "/normal/simulate, 100 replicates": repeats | {"methods": ["james-stein"]},
    }
    return {name: (name.partition(",")[0], encode(**body)) for name, body in fields.items()}
