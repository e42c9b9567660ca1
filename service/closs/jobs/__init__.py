"""Simulations in worker processes: short ones at once, the rest as jobs that survive a crash."""

from closs.jobs.job import Job, UnavailableError
from closs.jobs.service import Jobs

__all__ = ["Job", "Jobs", "UnavailableError"]
