"""From the bytes that a caller sends to the bytes it gets back, for the API and the CLI alike."""

from closs.formats.answering import MEDIA_TYPES, Answer, Format, answer, formats_of, render
from closs.formats.reading import Reading, Upload, preview, read

__all__ = [
    "MEDIA_TYPES",
    "Answer",
    "Format",
    "Reading",
    "Upload",
    "answer",
    "formats_of",
    "preview",
    "read",
    "render",
]
