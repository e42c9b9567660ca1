"""Connections to the store: a private SQLite file, or PostgreSQL."""

from pathlib import Path
from typing import Any

import platformdirs
import sqlalchemy as sa

# What a store that is down, full or locked raises. A later try may work.
OUTAGES = (
    sa.exc.OperationalError,
    sa.exc.InterfaceError,
    sa.exc.InternalError,
    sa.exc.TimeoutError,
)

_SQLITE_SETUP = [
    "PRAGMA auto_vacuum = FULL",  # Deleting shrinks the file.
    "PRAGMA journal_mode = WAL",  # Reading a job never waits for a writer.
    "PRAGMA journal_size_limit = 4194304",
    "PRAGMA secure_delete = FAST",
    "PRAGMA foreign_keys = ON",
]
# A machine that freezes inside a transaction must not hold its job's lock for ever.
_POSTGRESQL_SETUP = ["SET idle_in_transaction_session_timeout = '30s'"]
# A network that drops packets becomes an error within seconds. The URL may override these.
_POSTGRESQL_DEFAULTS = {
    "application_name": "closs",
    "connect_timeout": "3",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "10000",
}


class StoreError(Exception):
    """A store that cannot be used as it is. The message holds no secret."""


def connect(database_url: str | None) -> sa.Engine:
    url = _parse(database_url)
    if url.drivername == "sqlite":
        path = Path(str(url.database)).expanduser()
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        path.touch(0o600)
        path.chmod(0o600)  # SQLite gives its journal the same mode.
        url, setup = url.set(database=str(path)), _SQLITE_SETUP
        options: dict[str, Any] = {"connect_args": {"timeout": 30, "isolation_level": "IMMEDIATE"}}
    else:
        url = url.set(drivername="postgresql+psycopg", query=_POSTGRESQL_DEFAULTS | dict(url.query))
        options, setup = {"pool_pre_ping": True}, _POSTGRESQL_SETUP
    engine = sa.create_engine(url, hide_parameters=True, pool_size=5, max_overflow=7, **options)

    @sa.event.listens_for(engine, "connect")
    def set_up(connection: Any, _: object) -> None:
        for statement in setup:
            connection.execute(statement)
        connection.commit()

    return engine


def disconnect(engine: sa.Engine) -> None:
    """Close for good. A thread of DBOS's that still polls the store ends at its next try."""

    @sa.event.listens_for(engine, "do_connect")
    def refuse(*_: object) -> None:
        raise SystemExit

    @sa.event.listens_for(engine, "checkin")
    def drop(_: object, record: sa.pool.ConnectionPoolEntry) -> None:
        record.invalidate()

    engine.dispose()


def lock_schema(connection: sa.Connection) -> None:
    """Keep other processes from creating tables until this transaction ends."""
    sqlite = connection.dialect.name == "sqlite"
    connection.exec_driver_sql(
        "BEGIN IMMEDIATE" if sqlite else "SELECT pg_advisory_xact_lock(hashtext('closs'))"
    )


def reclaim(engine: sa.Engine) -> None:
    """Give freed space back to the file system. PostgreSQL's autovacuum needs no prompting."""
    if engine.dialect.name == "sqlite":
        with engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def reason(error: BaseException) -> str:
    """Why the store failed, fit for the log: further lines of a driver's message may quote rows."""
    cause = error.orig if isinstance(error, sa.exc.DBAPIError) else error
    if isinstance(error, sa.exc.DBAPIError | OSError | StoreError):
        return str(cause).partition("\n")[0]
    return type(error).__name__


def _parse(database_url: str | None) -> sa.URL:
    if database_url is None:
        path = platformdirs.user_data_path("closs", appauthor=False) / "jobs.sqlite"
        return sa.URL.create("sqlite", database=str(path))
    return sa.make_url(database_url)
