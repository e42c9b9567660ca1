"""What a request costs the server, against FastAPI as it comes. Every time is server CPU."""

import subprocess
import sys
import time
from statistics import median

import numpy as np
import orjson

from benchmarks.bodies import C_LOSS, encode, operations, orjson_floor, tables
from benchmarks.harness import Row, side_by_side
from benchmarks.servers import Server, closs_server, plain_server
from tests.service import running_service

PLAIN = "The same arithmetic in plain FastAPI"
EMPTY = "An empty FastAPI endpoint"
ORJSON = "orjson reading the request and writing the reply"
MILLION = 10**6
# More requests than the service remembers answers to.
DISTINCT = 2000


def closed_form(ours: Server, plain: Server, units: int, shape: str) -> Row:
    body = encode(**tables(units)[shape], method=C_LOSS)
    first, second = (orjson.loads(server.post("/estimate", body)) for server in (ours, plain))
    np.testing.assert_allclose(first["estimates"], second["estimates"], rtol=1e-12)
    np.testing.assert_allclose(first["interval"]["upper"], second["interval"]["upper"], rtol=1e-12)
    rounds = [[server.cost("/estimate", [body]) for server in (ours, plain)] for _ in range(3)]
    work = f"/estimate, `c-loss`, {units:,} units, {shape}"
    return Row(work, PLAIN, *np.median(rounds, axis=0), faster=2 if units == MILLION else 2.5)


def extra_memory(server: Server, path: str, body: bytes) -> float:
    with server.watching_memory() as megabytes:
        server.post(path, body)
    return max(megabytes) - megabytes[0]


def closed_form_memory():
    body = encode(**tables(MILLION)["unequal exposures"], method=C_LOSS)
    with closs_server() as ours, plain_server() as plain:
        extra = [extra_memory(server, "/estimate", body) for server in (ours, plain)]
    work = "/estimate, `c-loss`, a million units, unequal exposures: memory above rest"
    yield Row(work, PLAIN, *extra, faster=2, unit="MB")
    yield Row(work, "The allowance", extra[0], 200, within=1, unit="MB")


def near_empty(ours: Server, plain: Server):
    def row(work, path, bodies, within):
        ours.post(path, bodies[-1])
        return Row(work, EMPTY, ours.cost(path, bodies), plain.cost("/empty", [b""]), within=within)

    hundreds = [encode(**tables(100, seed)["unequal exposures"]) for seed in range(50)]
    yield row("/estimate, `auto`, 100 units, unequal exposures", "/estimate", hundreds, 100)
    for total in (1e-3, 28, 1e11):
        totals = total * np.linspace(1, 2, DISTINCT)
        bodies = [encode(units=1000, total_mean=near, method=C_LOSS) for near in totals]
        yield row(f"/risk, totals near {total:g}", "/risk", bodies, 20)
        bodies = [encode(units=1000, total_mean=near) for near in totals]
        yield row(f"/choose-c, totals near {total:g}", "/choose-c", bodies, 20)
    bodies = [encode(units=10 + more) for more in range(DISTINCT)]
    yield row("/choose-c, the worst case", "/choose-c", bodies, 20)
    for units in (10, 3000):
        variants = [operations(units, seed) for seed in range(10)]
        for name, (path, _) in variants[0].items():
            if path != "/choose-c":  # Above, where no answer is remembered.
                bodies = [variant[name][1] for variant in variants]
                yield row(f"{name}, {units:,} rows", path, bodies, None)


def at_scale():
    """Each on a server of its own, whose allocator holds nothing from an earlier request."""
    sizes = [operations(units) for units in (3000, MILLION // 10, MILLION)]
    for name, (path, body) in sizes[-1].items():
        warming, tenth = (size[name][1] for size in sizes[:2])
        with closs_server() as server:
            server.post(path, warming.ljust(2**19))
            if len(body) < 10_000:  # The size is only a number in these.
                server.post(path, body)
                costs = [server.cost(path, [sent]) for sent in (body, tenth)]
                yield Row(f"{name}, a million units", "Itself at a tenth", *costs, within=12)
                continue
            rest, costs, peaks = server.megabytes(), [], []
            for sent in (tenth, body):
                with server.watching_memory() as megabytes:
                    costs.insert(0, server.cost(path, [sent]))
                peaks.insert(0, max(megabytes) - rest)
            reply = server.post(path, body) if "auto" in name else None
        work = f"{name}, a million rows"
        yield Row(work, "Itself at a tenth", *costs, within=12)
        yield Row(f"{work}: memory above rest", "Itself at a tenth", *peaks, within=12, unit="MB")
        if reply:
            floor = side_by_side(orjson_floor(body, reply), clock=time.process_time)
            yield Row(work, ORJSON, costs[0], *floor, within=20)


def start_up() -> Row:
    body, times = encode(**tables(10)["counts alone"]), []
    for _ in range(5):
        start = time.perf_counter()
        with running_service(workers=None) as service:
            service.client.post("/estimate", content=body).raise_for_status()
            ours = time.perf_counter() - start
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", "import fastapi, scipy.special"], check=True)
        times.append((ours, time.perf_counter() - start))
    work, baseline = "`closs serve` to its first estimate, by the clock", "Importing FastAPI, SciPy"
    return Row(work, baseline, *map(median, zip(*times, strict=True)), within=4)


def run():
    with closs_server() as ours, plain_server() as plain:
        yield closed_form(ours, plain, 10, "unequal exposures")
        for shape in tables(10):
            yield closed_form(ours, plain, 3000, shape)
        yield closed_form(ours, plain, MILLION, "unequal exposures")
        yield from near_empty(ours, plain)
    yield from closed_form_memory()
    yield start_up()
    yield from at_scale()
