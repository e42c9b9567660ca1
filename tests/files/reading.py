"""Reading a file as the service does, with the result in plain lists."""

import io
from urllib.parse import parse_qsl

import numpy as np
import openpyxl
import pytest

from closs.core.errors import InputError
from closs.formats import Upload, read
from closs.operations.estimate import EstimateRequest
from closs.operations.limits import DEFAULT_LIMITS


def upload(file, query="", content_type="text/csv"):
    body = file.encode() if isinstance(file, str) else file
    return Upload(body, content_type, parse_qsl(query, keep_blank_values=True))


class Read:
    """A count is a number, a (least, most) pair if suppressed, or None if missing."""

    def __init__(self, file, query="", model=EstimateRequest, limits=DEFAULT_LIMITS, **more):
        self.reading = read(model, upload(file, query, **more), limits)

    def __getattr__(self, field):
        value = getattr(self.reading.request, field)
        return value.tolist() if isinstance(value, np.ndarray) else value

    @property
    def counts(self):
        cells = self.reading.request.counts
        ends = zip(cells.low.tolist(), cells.high.tolist(), strict=True)
        return [
            low if low == high else None if high == np.inf else (low, high) for low, high in ends
        ]

    @property
    def table(self):
        return dict(zip(self.labels, self.counts, strict=True))

    @property
    def notes(self):
        return {note.code: note.rows for note in self.reading.origin.notes}


def refusal(file, query="", **more):
    with pytest.raises(InputError) as caught:
        Read(file, query, **more)
    return str(caught.value)


def workbook(*merged, **sheets):
    """Written by a library that the product does not use. Ranges are merged in the last sheet."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        sheet.sheet_state = "hidden" if name == "Hidden" else "visible"
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()
