"""The base of everything a caller writes: no coercion, no NaN and no unknown field."""

from typing import Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from closs.core.errors import InputError, quote, suggest


def _whole_float_as_int(given: Any) -> Any:
    return int(given) if isinstance(given, float) and given.is_integer() else given


# Lets an integer field take 12.0 or 1e6, which JSON does not tell from 12 or 1000000.
whole = BeforeValidator(_whole_float_as_int)


class Strict(BaseModel):
    model_config = ConfigDict(
        strict=True, frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, given: Any) -> Any:
        if isinstance(given, dict):
            known = cls.__pydantic_fields__
            for name in given:
                if name not in known:
                    raise InputError(f"Unknown field {quote(name)}. {suggest(name, known)}", name)
        return given
