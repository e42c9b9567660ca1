"""Stores as text. `python -m tests.jobs.dumps` writes those of the current format.

Write them once for each format, and never again after it is released.
"""

import json
import re
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import sqlalchemy as sa

from closs.jobs.schema import FORMAT
from tests.jobs.helpers import look, outcome, query, stop, submit
from tests.jobs.postgresql import BINARIES, running_postgresql
from tests.jobs.rig import Rig, simulation
from tests.service import running_service, wait_until

FOLDER = Path(__file__).with_name("stores")
API_KEY = "key-of-the-dumps"
_CREDIT = "-- All but the closs_ tables is the schema of DBOS: (c) 2024 DBOS, Inc., MIT licence.\n"

# Later releases parse a stored request again, so these use most of its fields.
_POISSON = {
    "scenario": {"distribution": "uniform", "low": 1, "high": 4},
    "redraw": True,
    "exposure": [1, 2, 3, 4],
    "groups": {"side": ["left", "left", "right", "right"]},
    "covariates": {"income": [3, 1, 4, 2]},
    "methods": ["raw", "clevenson-zidek"],
    "c": 2,
    "per_unit": True,
    "level": 0.9,
    "replicates": 1500,
}
_NORMAL = {"means": [0, 1, 2, 3], "standard_errors": 2, "methods": ["james-stein"], "replicates": 9}


def restore(text: str, database_url: str) -> None:
    if database_url.startswith("sqlite"):
        (path := Path(sa.make_url(database_url).database)).parent.mkdir(exist_ok=True)
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(text)
    else:
        with psycopg.connect(database_url) as connection:
            connection.execute(text)


def _dump(database_url: str) -> str:
    if database_url.startswith("sqlite"):
        with closing(sqlite3.connect(sa.make_url(database_url).database)) as connection:
            return "\n".join(connection.iterdump()) + "\n"
    command = [BINARIES.with_name("pg_dump"), "--inserts", "--no-owner", database_url]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return re.sub(r"^(--.*|\\.*)?\n", "", text, flags=re.M)  # Comments, and commands to psql.


def _write(database_url: str, rig: Rig) -> None:
    """Kill a service that has a job in each state, and keep its store and what it last said."""
    settings = {"database_url": database_url, "api_keys": API_KEY, "job_retention_seconds": 1e10}
    succeeded, failed, cancelled, running = (simulation(chunks) for chunks in (2, 1, 1, 8))
    with running_service(prefix=rig.prefix(), workers=2, **settings) as service:
        service.client.headers["authorization"] = f"Bearer {API_KEY}"
        rig.doom(failed, 0, "die")
        ids = [submit(service, succeeded, **{"idempotency-key": "kept"}), submit(service, failed)]
        for job_id in ids:
            outcome(service, job_id)
        with rig.holding(cancelled, 0):
            ids.append(submit(service, cancelled))
            service.client.delete(f"/jobs/{ids[-1]}")
        # Chunks 0 and 1 are merged, 4 and 5 wait for 2, and two turns are under way.
        with rig.holding(running, 2), rig.holding(running, 6):
            ids.append(submit(service, running))
            rig.runner(running, 6)
            wait_until(lambda: query(database_url, "SELECT count(sums) FROM closs_chunks") == 2)
            ids.append(submit(service, _POISSON))
            normal = service.client.post(
                "/normal/simulate", json=_NORMAL, headers={"prefer": "respond-async"}
            )
            ids.append(normal.raise_for_status().json()["id"])
            said = {"keyed_request": succeeded, "jobs": [look(service, job_id) for job_id in ids]}
            stop(service.process, signal.SIGKILL)
    name = f"format-{FORMAT}-{database_url.partition(':')[0]}"
    (FOLDER / f"{name}.sql").write_text(_CREDIT + _dump(database_url))
    (FOLDER / f"{name}.json").write_text(json.dumps(said, indent=1) + "\n")


if __name__ == "__main__":
    with TemporaryDirectory() as folder, running_postgresql() as postgresql:
        for url in (f"sqlite:///{folder}/jobs.sqlite", postgresql.new_database()):
            _write(url, Rig(Path(folder)))
