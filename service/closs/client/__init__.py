"""The service from Python."""

from closs.client.client import Client
from closs.client.errors import (
    AccessError,
    ClossError,
    InvalidInputError,
    JobError,
    NotFoundError,
    UnavailableError,
)

__all__ = [
    "AccessError",
    "Client",
    "ClossError",
    "InvalidInputError",
    "JobError",
    "NotFoundError",
    "UnavailableError",
]
