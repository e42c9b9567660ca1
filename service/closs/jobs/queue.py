"""The durable queue, on DBOS. Each workflow in it is one turn at a job.

A turn runs as many chunks as its machine has processes, and first offers the job's next turn. So
jobs take turns in order of arrival, machines of any size stay busy, and the queue holds a few rows
a job however long the job is.
"""

import logging
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions, error

from closs.jobs.database import StoreError
from closs.operations.simulate import VERSION

# The store holds these names.
_APPLICATION, _QUEUE, _WORKFLOW = "closs", "turns", "turn"
# DBOS hands a workflow only to this version. Its default, a hash of the source, would strand jobs.
_APPLICATION_VERSION = f"simulator-{VERSION}"
# While one turn is being written down, the other keeps the pool busy.
_TURNS_AT_ONCE = 2
_POLLING_SECONDS = 0.25

_dbos_in_use = threading.Lock()


class Turn(NamedTuple):
    id: str
    job_id: str
    status: str
    executor: str
    changed_at: float
    this_version: bool


class Queue:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._client = DBOSClient(
            system_database_engine=engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=_APPLICATION,
            lazy=True,
            retry_connection_errors=False,
        )

    @contextmanager
    def launched(self, take_turn: Callable[[str, int], None] | None) -> Iterator[None]:
        """Start DBOS. With no `take_turn`, this process leaves the turns to others."""
        if not _dbos_in_use.acquire(blocking=False):
            raise StoreError("This process already has a job store open.")
        try:
            self._launch(take_turn)
            yield
        finally:
            DBOS.destroy(destroy_registry=True)
            _dbos_in_use.release()

    def offer(self, connection: sa.Connection, job_id: str, first: int) -> None:
        """Enqueue the turn that begins at chunk `first`, if and when the transaction commits."""
        options = EnqueueOptions(
            workflow_name=_WORKFLOW,
            queue_name=_QUEUE,
            workflow_id=f"{job_id}.{secrets.token_hex(8)}",
            app_version=_APPLICATION_VERSION,
        )
        self._client.enqueue_in_transaction(connection, options, job_id, first)

    def wake(self) -> None:
        """Look for a turn now, not at the next poll."""
        with suppress(error.DBOSException):  # This process takes no turns, or has stopped.
            DBOS.wake_queue(_QUEUE)

    def beat(self) -> None:
        """Show that the calling turn is alive."""
        with suppress(error.DBOSNonExistentWorkflowError):  # Found lost, and run elsewhere.
            self._client.update_workflow_attributes(str(DBOS.workflow_id), None)

    def turns(self) -> list[Turn]:
        return [
            Turn(
                found.workflow_id,
                found.workflow_id.partition(".")[0],
                found.status,
                str(found.executor_id),
                (found.updated_at or 0) / 1000,
                found.app_version == _APPLICATION_VERSION,
            )
            for found in self._client.list_workflows(
                name=_WORKFLOW, load_input=False, load_output=False
            )
        ]

    def recover(self, executors: set[str]) -> None:
        """Put these processes' turns back at the head of the queue."""
        DBOS.recover_workflows(list(executors))
        self.wake()

    def delete(self, turns: list[Turn]) -> None:
        self._client.delete_workflows([turn.id for turn in turns])

    def _launch(self, take_turn: Callable[[str, int], None] | None) -> None:
        # Given no handler, DBOS adds its own and bypasses ours.
        logging.getLogger("dbos").handlers = [logging.NullHandler()]
        DBOS(
            config={
                "name": _APPLICATION,
                "system_database_engine": self._engine,
                "application_version": _APPLICATION_VERSION,
                "executor_id": secrets.token_hex(8),
                "serializer": DBOSPortableJSONSerializer(),
                "use_listen_notify": False,
                "notification_listener_polling_interval_sec": 0.2,  # Closing waits for one.
                "enable_otlp": False,
                "log_level": "ERROR",
            }
        )
        if take_turn is not None:
            self._register(take_turn)
        DBOS.listen_queues([_QUEUE] if take_turn else [])
        DBOS.launch()
        DBOS.register_queue(
            _QUEUE,
            worker_concurrency=_TURNS_AT_ONCE,
            polling_interval_sec=_POLLING_SECONDS,
            on_conflict="always_update",
        )

    def _register(self, take_turn: Callable[[str, int], None]) -> None:
        @DBOS.step(name="run")
        def run(job_id: str, first: int) -> None:
            take_turn(job_id, first)

        @DBOS.workflow(name=_WORKFLOW)
        def turn(job_id: str, first: int) -> None:
            run(job_id, first)
            # DBOS frees this turn's place only once it has written the outcome down.
            threading.Timer(0.02, self.wake).start()
