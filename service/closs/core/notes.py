"""What was done to the input, or found in it, that the caller should know."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Note:
    """`rows` are positions in the request's columns, from 0; for a file they are its lines."""

    code: str
    message: str
    rows: list[int] = field(default_factory=list)
