"""Errors in what the caller sent. They say where and what to change, and know nothing of HTTP."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice

MOST_FAULTS = 20


@dataclass(frozen=True)
class Fault:
    """One thing to change: at `path` in a request and, for a file, at `line` and `column`."""

    message: str
    path: tuple[str | int, ...] = ()
    line: int | None = None
    column: str | None = None

    @property
    def place(self) -> str:
        if self.line is None and self.column is None:
            steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
            return "".join(steps).removeprefix(".")
        line = [] if self.line is None else [f"line {self.line}"]
        column = [] if self.column is None else [f"column {quote(self.column)}"]
        return ", ".join(line + column)


class InputError(ValueError):
    """Input that cannot be answered.

    The message leaves places out: `path` and `rows` carry them, so that a file can show its own
    lines and columns in their stead.
    """

    def __init__(
        self,
        message: str,
        *path: str | int,
        rows: Iterable[int] = (),
        line: int | None = None,
        column: str | None = None,
    ) -> None:
        super().__init__(message)
        paths = [(*path, int(row)) for row in islice(rows, MOST_FAULTS)] or [path]
        self.faults = [Fault(message, path, line, column) for path in paths]

    @classmethod
    def of(cls, faults: Iterable[Fault]) -> "InputError":
        error = cls("")
        error.faults = list(islice(faults, MOST_FAULTS))
        return error

    def __str__(self) -> str:
        message = self.faults[0].message
        places = [fault.place for fault in self.faults if fault.message == message and fault.place]
        named = " and ".join(places[:2]) + (" and others" if len(places) > 2 else "")
        return f"{named}: {message}" if named else message


class TooLargeError(InputError):
    """A body or a workbook past its size limit."""


def quote(text: str, longest: int = 60) -> str:
    """The caller's text in quotes, cut short enough for a message."""
    return f'"{text}"' if len(text) <= longest else f'"{text[:longest]}…"'


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to `name`, or else lists them."""
    names = list(known)
    if nearest := get_close_matches(name[:100].lower(), names, n=1):
        return f"Did you mean {quote(nearest[0])}?"
    return f"Choose from: {', '.join(names[:50])}." if names else "There are none to choose from."
