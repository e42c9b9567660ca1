"""From a checked request to the reply in the form asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from closs.core.errors import InputError
from closs.formats.reading import Reading
from closs.operations.reply import Reply, to_json
from closs.operations.request import R, Request

Format = Literal["json", "csv", "xlsx", "svg"]

MEDIA_TYPES: dict[Format, str] = {
    "json": "application/json",
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "svg": "image/svg+xml",
}

# By name, so that asking about one operation imports no other.
_FORMATS: dict[str, tuple[Format, ...]] = {
    "EstimateRequest": ("json", "csv", "xlsx", "svg"),
    "ForecastRequest": ("json", "csv", "xlsx", "svg"),
    "NormalEstimateRequest": ("json", "csv", "xlsx", "svg"),
    "RiskCurveRequest": ("json", "svg"),
    "ChooseCRequest": ("json", "svg"),
    "SimulateRequest": ("json", "svg"),
    "NormalSimulateRequest": ("json", "svg"),
}


@dataclass(frozen=True)
class Answer:
    body: bytes
    media_type: str
    filename: str | None = None


def formats_of(model: type[Request]) -> tuple[Format, ...]:
    """The forms that the reply to such a request can take; the first is the default."""
    return _FORMATS.get(model.__name__, ("json",))


def reply_to(operation: Callable[[R], Reply], reading: Reading[R]) -> Reply:
    """Run the operation. For a file, its errors and notes speak of lines and columns."""
    if reading.origin is None:
        return operation(reading.request)
    try:
        reply = operation(reading.request)
    except InputError as error:
        raise reading.origin.locate(error) from None
    return reply.model_copy(update={"notes": reading.origin.locate_notes(vars(reply)["notes"])})


def answer(operation: Callable[[R], Reply], reading: Reading[R], format: Format) -> Answer:
    return render(reading.request, reply_to(operation, reading), format, reading.chart)


def require_svg_for(chart: str | None, format: Format) -> None:
    if chart is not None and format != "svg":
        raise InputError("This picks a chart, so ask for the format svg too.", "chart")


def render(request: Request | None, reply: Reply, format: Format, chart: str | None) -> Answer:
    """A reply in one form. A simulation's needs no request."""
    if format == "svg":
        from closs.charts import draw

        return Answer(draw(request, reply, chart), MEDIA_TYPES[format])
    require_svg_for(chart, format)
    if format == "json":
        return Answer(to_json(reply), MEDIA_TYPES[format])
    from closs.tables.results import results_of
    from closs.tables.writing import to_csv, to_xlsx

    results = results_of(request, reply)
    body = to_csv(results) if format == "csv" else to_xlsx(results)
    return Answer(body, MEDIA_TYPES[format], f"{results.name}.{format}")
