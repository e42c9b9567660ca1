"""The chores that every process does each second, so that none depends on a leader."""

from contextlib import suppress

import sqlalchemy as sa

from closs.jobs.database import reclaim
from closs.jobs.ledger import JobOverError, Ledger
from closs.jobs.queue import Queue, Turn
from closs.jobs.schema import NOW, UNFINISHED, check_format, jobs
from closs.operations.simulate import VERSION

# A turn beats each second. Rerunning one that was only slow wastes work and changes no number.
LOST_SECONDS = 5
# A job of another version is left to workers of that version until it lies this long untouched.
# The wait is longer for a later version, so that an upgrade and not the old release wins.
EARLIER_VERSION_SECONDS = 30
LATER_VERSION_SECONDS = 600

_MOST_EXPIRED_AT_ONCE = 100


def tidy(engine: sa.Engine, queue: Queue, ledger: Ledger, has_pool: bool) -> int:
    """Do the chores, and return the number of unfinished jobs."""
    turns = queue.turns()
    with engine.connect() as connection:
        check_format(connection)  # A later release may convert the store while this one runs.
        now = connection.execute(sa.select(NOW)).scalar_one()
        unfinished = connection.execute(jobs.select().where(UNFINISHED)).all()
        due = sa.select(jobs.c.id).where(jobs.c.expires_at <= now).limit(_MOST_EXPIRED_AT_ONCE)
        expired = connection.scalars(due).all()

    def idle(since: float) -> float:
        return abs(now - since)  # A clock that was set back must not leave a job waiting for it.

    running = (turn for turn in turns if turn.status == "PENDING")
    if lost := {turn.executor for turn in running if idle(turn.changed_at) > LOST_SECONDS}:
        queue.recover(lost)

    others = {job.id: job for job in unfinished if job.version != VERSION}
    _clear(
        queue, ledger, [turn for turn in turns if turn.this_version or turn.job_id not in others]
    )
    for job in others.values():
        patience = EARLIER_VERSION_SECONDS if job.version < VERSION else LATER_VERSION_SECONDS
        if has_pool and idle(job.changed_at) > patience:
            ledger.take_over(job.id, job.version)

    if expired:
        with engine.begin() as connection:
            connection.execute(jobs.delete().where(jobs.c.id.in_(expired)))
        reclaim(engine)
    return len(unfinished)


def _clear(queue: Queue, ledger: Ledger, turns: list[Turn]) -> None:
    """Delete the turns that are over, and those of another version that no job still needs."""
    over = []
    for turn in turns:
        if turn.status == "PENDING" or (turn.status == "ENQUEUED" and turn.this_version):
            continue
        over.append(turn)
        if turn.this_version and turn.status != "SUCCESS":
            with suppress(JobOverError):
                ledger.fail(turn.job_id, "The workers could not run this job; their log says why.")
    if over:
        queue.delete(over)
