"""What the API asks of jobs."""

from closs.jobs.job import Job
from closs.operations.simulate import Plan
from closs.settings import Settings


class Jobs:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def __aenter__(self) -> "Jobs":
        return self

    async def __aexit__(self, *_: object) -> None:
        pass

    async def submit(
        self, plan: Plan, *, owner: str | None, idempotency_key: str | None, wait: float
    ) -> bytes | Job:
        """The SimulateReply's JSON if it is ready within `wait` seconds, or else the stored job."""
        raise NotImplementedError

    async def get(self, job_id: str, owner: str | None) -> Job | None:
        raise NotImplementedError

    async def cancel(self, job_id: str, owner: str | None) -> Job | None:
        raise NotImplementedError

    async def readiness(self) -> dict[str, bool]:
        return {"pool": False, "store": False}

    @property
    def unfinished(self) -> int:
        return 0
