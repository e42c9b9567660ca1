"""The `closs` command."""

from closs.cli.app import main

__all__ = ["main"]
