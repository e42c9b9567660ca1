"""The table that a request carries: columns of equal length."""

from collections.abc import Iterator, Sized
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from closs.core.arrays import Floats
from closs.core.errors import InputError
from closs.operations.columns import (
    CountColumn,
    CovariateColumn,
    ExposureColumn,
    NameColumn,
    refuse,
)
from closs.operations.limits import limits_of
from closs.operations.request import Request


def _at_most(limit: str) -> BeforeValidator:
    def check(columns: Any, info: ValidationInfo) -> Any:
        if isinstance(columns, dict) and len(columns) > (most := getattr(limits_of(info), limit)):
            raise InputError(f"There are {len(columns):,} columns; the limit is {most}.")
        return columns

    return BeforeValidator(check)


def coded_columns(covariates: dict[str, Floats | list[str]]) -> int:
    return sum(len(set(c)) - 1 if isinstance(c, list) else 1 for c in covariates.values())


def _few_once_coded(
    covariates: dict[str, Floats | list[str]], info: ValidationInfo
) -> dict[str, Floats | list[str]]:
    if (coded := coded_columns(covariates)) > (most := limits_of(info).max_covariates):
        raise InputError(
            f"These make {coded:,} columns, one for each number and each further category; the "
            f"limit is {most}. Merge rare categories, and send numbers as numbers."
        )
    return covariates


GroupColumns = Annotated[
    dict[str, NameColumn],
    _at_most("max_groups"),
    Field(description="Named columns, each of which sorts the units into groups."),
]
CovariateColumns = Annotated[
    dict[str, CovariateColumn],
    _at_most("max_covariates"),
    AfterValidator(_few_once_coded),
    Field(description="Named columns of numbers or of categories."),
]


def check_lengths(rows: int, of: str, **fields: Sized | dict[str, Any] | None) -> None:
    """Each column, and each column of a map, must have as many rows as the field `of`."""
    for path, column in _columns(fields):
        if len(column) != rows:
            message = f"There are {len(column):,} entries, but {of} has {rows:,}. Make them equal."
            raise InputError(message, *path)


def _columns(fields: dict[str, Any]) -> Iterator[tuple[tuple[str, ...], Sized]]:
    for field, given in fields.items():
        if isinstance(given, dict):
            yield from (((field, name), column) for name, column in given.items())
        elif given is not None:
            yield (field,), given


class Table(Request):
    """Rows that share a label are one unit when strata or periods tell them apart."""

    counts: CountColumn = Field(description="Events: null if missing, a range if suppressed.")
    exposure: ExposureColumn | None = Field(None, description="Population, time or expected cases.")
    labels: NameColumn | None = Field(None, description="Each row's unit, returned unchanged.")
    groups: GroupColumns | None = None
    covariates: CovariateColumns | None = None
    strata: NameColumn | None = Field(None, description="Age bands or the like, matched by name.")
    periods: NameColumn | None = Field(None, description="Numbers or dates.")
    pool: bool = Field(False, description="Add up rows that nothing tells apart.")

    @model_validator(mode="after")
    def _columns_agree(self) -> Self:
        check_lengths(
            len(self.counts),
            "counts",
            exposure=self.exposure,
            labels=self.labels,
            groups=self.groups,
            covariates=self.covariates,
            strata=self.strata,
            periods=self.periods,
        )
        if self.exposure is not None and not self.exposure.all():
            refuse(
                (self.exposure == 0) & (self.counts.low > 0),
                "Events cannot occur without exposure. Correct the exposure or the count.",
                "exposure",
            )
        return self
