"""What a caller can say about a file."""

import re
from typing import Literal

from pydantic import Field, field_validator

from closs.core.errors import InputError
from closs.operations.request import Request

Decimal = Literal["point", "comma"]

# The fields of a request that name columns, and the headers that each takes when it is not named.
OWN_NAMES = {
    "counts": ("counts", "count"),
    "values": ("values", "value"),
    "exposure": ("exposure", "exposures"),
    "standard_errors": ("standard_errors", "standard_error"),
    "labels": ("labels", "label"),
    "groups": ("groups", "group"),
    "covariates": ("covariates", "covariate"),
    "strata": ("strata", "stratum"),
    "periods": ("periods", "period"),
}
MEASURES = ("counts", "values")
NAME_FIELDS = ("labels", "groups", "strata", "periods")

# For each field, the columns it names: none to take no column, None to take its own name.
Named = dict[str, list[str] | None]


class FileOptions(Request):
    where: list[str] = Field([], description="Keep only the rows with Column:value.")
    skip: list[str] = Field([], description="Set aside the rows with Column:value.")
    sheet: str | None = Field(None, description="The workbook's sheet to read.")
    suppressed: str | None = Field(
        None, description="The range behind a marker such as Suppressed or *, like 1-9."
    )
    dash: Literal["zero", "missing", "suppressed"] | None = Field(
        None, description='What a count written as "-" means.'
    )
    decimal: Decimal | None = Field(
        None, description="The decimal mark, where the file does not settle what 1,234 is."
    )

    @field_validator("suppressed")
    @classmethod
    def _is_a_range(cls, given: str | None) -> str | None:
        ends = re.fullmatch(r"([0-9]{1,15})-([0-9]{1,15})", given or "")
        if given is not None and not (ends and int(ends[1]) <= int(ends[2])):
            raise InputError("Give the least and the most that a hidden count can be, like 1-9.")
        return given

    @property
    def hidden_range(self) -> tuple[int, ...] | None:
        return None if self.suppressed is None else tuple(map(int, self.suppressed.split("-")))
