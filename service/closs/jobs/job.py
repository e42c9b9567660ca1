"""A job's state at one moment."""

from dataclasses import asdict, dataclass

import orjson

from closs.operations.job import Status


class UnavailableError(Exception):
    """The store is down or full. The message says which, and a later try may work."""


@dataclass(frozen=True)
class Job:
    id: str
    status: Status
    progress: float
    result: bytes | None = None
    """A SimulateReply, kept as JSON so that a large one is never parsed just to be sent."""
    error: str | None = None

    @property
    def finished(self) -> bool:
        return self.status not in ("queued", "running")

    def to_json(self) -> bytes:
        """The job as a JobReply."""
        return orjson.dumps(asdict(self) | {"result": self.result and orjson.Fragment(self.result)})
