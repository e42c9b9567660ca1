"""Estimates of many Poisson means at once."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from closs.client import Client

__all__ = ["Client"]


def __getattr__(name: str) -> "type[Client]":
    # Every process imports this package, and few need the client.
    if name != "Client":
        raise AttributeError(f"module 'closs' has no attribute {name!r}")
    from closs.client import Client

    return Client
