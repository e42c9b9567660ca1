"""The c-Loss rule as FastAPI's tutorial would serve it, and an endpoint that does nothing."""

import logging
import socket
import sys

import numpy as np
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel, NonNegativeInt, PositiveFloat

from closs.core.intervals import garwood  # The same arithmetic, so that only the serving differs.

app = FastAPI()


class Method(BaseModel):
    name: str
    c: float


class Table(BaseModel):
    counts: list[NonNegativeInt]
    exposure: list[PositiveFloat] | None = None
    labels: list[str] | None = None
    method: Method
    level: float = 0.95


class Interval(BaseModel):
    lower: list[float]
    upper: list[float]


class Total(BaseModel):
    observed: float
    estimate: float
    lower: float
    upper: float


class Estimates(BaseModel):
    method: Method
    labels: list[str] | None
    raw: list[float]
    estimates: list[float]
    interval: Interval
    total: Total


@app.post("/estimate")
def estimate(table: Table) -> Estimates:
    counts = np.array(table.counts, np.float64)
    exposure = 1.0 if table.exposure is None else np.array(table.exposure)
    total, others = counts.sum(), len(counts) - 1
    factor = 1 - others / (others + (1 + table.method.c) * total)
    raw = counts / exposure
    lower, upper = garwood(counts, table.level)
    (least,), (most,) = garwood(np.array([total]), table.level)
    return Estimates(
        method=table.method,
        labels=table.labels,
        raw=raw.tolist(),
        estimates=(factor * raw).tolist(),
        interval=Interval(lower=(lower / exposure).tolist(), upper=(upper / exposure).tolist()),
        total=Total(observed=total, estimate=factor * total, lower=least, upper=most),
    )


@app.post("/empty")
async def empty() -> None:
    return None


if __name__ == "__main__":
    server = uvicorn.Server(uvicorn.Config(app))
    logging.getLogger("uvicorn.error").setLevel(logging.WARNING)
    server.run([socket.socket(fileno=int(sys.argv[1]))])
