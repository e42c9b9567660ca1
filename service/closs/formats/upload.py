"""What a caller sent, and whether it is JSON or a file."""

import re
from dataclasses import dataclass
from email.message import Message

from closs.core.errors import InputError, quote

_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\{|\[\s*[-\d"{\[\]])')
# What curl sends by default, and no type at all.
_UNTYPED = ("application/x-www-form-urlencoded", "")
_HOW_TO_UPLOAD = 'Send the file as the one part "file", as in curl -F file=@data.csv'


@dataclass(frozen=True)
class Upload:
    body: bytes
    content_type: str | None
    query: list[tuple[str, str]]

    def seconds(self) -> float:
        """Roughly how long reading takes. A few bytes of a file can stand for many cells."""
        if self.media_type != "multipart/form-data" and self.is_json:
            return 1e-8 * len(self.body)
        return 1.0 + 1e-7 * len(self.body)

    @property
    def media_type(self) -> str:
        return (self.content_type or "").partition(";")[0].strip().lower()

    @property
    def charset(self) -> str | None:
        header = Message()
        header["content-type"] = self.content_type or ""
        return header.get_content_charset()

    @property
    def looks_like_json(self) -> bool:
        return _JSON_START.match(self.body) is not None

    @property
    def is_json(self) -> bool:
        """A table has more than one line, which tells it from JSON sent without its type."""
        if self.media_type.endswith("json") or self.looks_like_json:
            return True
        one_line = not re.search(rb"[\r\n\0].", self.body)
        return self.media_type in _UNTYPED and one_line

    def unwrapped(self) -> "Upload":
        """The file in a multipart form, to be judged by its content; any other body as it is."""
        if self.media_type != "multipart/form-data":
            return self
        from python_multipart.exceptions import FormParserError
        from python_multipart.multipart import MultipartParser, parse_options_header

        headers, content = bytearray(), bytearray()
        seen: list[str] = []

        def begin() -> None:
            if seen:
                raise InputError(f"{_HOW_TO_UPLOAD}, and put the options in the query string.")
            seen.append("part")

        try:
            MultipartParser(
                parse_options_header(self.content_type)[1].get(b"boundary", b""),
                {
                    "on_part_begin": begin,
                    "on_header_value": lambda data, start, end: headers.extend(data[start:end]),
                    "on_header_end": lambda: headers.extend(b"\n"),
                    "on_part_data": lambda data, start, end: content.extend(data[start:end]),
                    "on_end": lambda: seen.append("end"),
                },
            ).write(self.body)
        except InputError:
            raise
        except (FormParserError, ValueError):
            seen.clear()
        if "end" not in seen:
            raise InputError(f"The multipart form is cut short or malformed. {_HOW_TO_UPLOAD}.")
        values = headers.decode("latin-1").split("\n")
        name = next((v for v in values if v.lower().startswith("form-data")), "")
        name = parse_options_header(name)[1].get(b"name", b"").decode("latin-1")
        if name != "file":
            raise InputError(f"The form's part is named {quote(name)}. {_HOW_TO_UPLOAD}.")
        charset = next((v for v in values if v.lower().startswith("text/")), "").partition(";")[2]
        return Upload(bytes(content), f"text/plain;{charset}", self.query)
