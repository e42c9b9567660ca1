"""What a caller asks of a reply: its format (RFC 9110) and how long to wait (RFC 7240)."""

import re
from collections.abc import Sequence
from functools import lru_cache

from starlette.exceptions import HTTPException

from closs.core.errors import InputError, quote
from closs.formats import MEDIA_TYPES, Format

DEFAULT_WAIT_SECONDS = 5
LONGEST_WAIT_SECONDS = 600

_QUALITY = re.compile(r";\s*q=([01](?:\.\d*)?|\.\d+)")
_LIST_ITEM = re.compile(r'(?:[^,"]|"(?:[^"\\]|\\.)*"?)+')
_PREFERENCE = re.compile(r'\s*([^\s=;]*)\s*(?:=\s*"?([^\s;"]*))?')


def choose_format(
    offered: tuple[Format, ...], query: Sequence[tuple[str, str]], accept: str
) -> Format:
    named = {value.lower() for name, value in query if name == "format"}
    if not named:
        return _accepted(offered, accept)
    for format in offered:
        if named == {format}:
            return format
    asked = quote(", ".join(sorted(named)))
    raise InputError(
        f"This reply cannot be {asked}. Choose one of: {', '.join(offered)}.", "format"
    )


@lru_cache(64)
def _accepted(offered: tuple[Format, ...], accept: str) -> Format:
    qualities: dict[str, float] = {}
    for item in accept.lower().split(","):
        quality = _QUALITY.search(item)
        qualities.setdefault(item.partition(";")[0].strip(), float(quality[1]) if quality else 1)
    # A browser that opens an address lists HTML and images by habit, and not by anyone's choice.
    if not accept or qualities.get("text/html") == 1:
        return offered[0]
    types = {format: MEDIA_TYPES[format].partition(";")[0] for format in offered}

    def rank(format: Format) -> tuple[float, int]:
        ranges = (types[format], types[format].partition("/")[0] + "/*", "*/*")
        found = ((qualities[name], -at) for at, name in enumerate(ranges) if name in qualities)
        return next(found, (0, 0))

    best = max(offered, key=rank)
    if rank(best)[0] == 0:
        raise HTTPException(406, f"Accept one of: {', '.join(types.values())}.")
    return best


def wait_seconds(prefer: Sequence[str]) -> int:
    """How long a caller will wait for a result, given its Prefer headers; 0 asks for a job."""
    preferences: dict[str, str] = {}
    for item in _LIST_ITEM.findall(",".join(prefer)):
        name, value = _PREFERENCE.findall(item)[0]
        preferences.setdefault(name.lower(), value)
    if re.fullmatch(r"[0-9]{1,18}", preferences.get("wait", "")):
        return min(int(preferences["wait"]), LONGEST_WAIT_SECONDS)
    return 0 if "respond-async" in preferences else DEFAULT_WAIT_SECONDS
