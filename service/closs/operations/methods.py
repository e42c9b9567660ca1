"""Naming a method in a request, and listing the catalogue."""

from collections.abc import Mapping
from functools import reduce
from inspect import cleandoc
from operator import or_
from typing import Annotated, Any, Literal

from pydantic import Field, PlainSerializer, PlainValidator, TypeAdapter

from closs.core.catalogue import NORMAL_METHODS, POISSON_METHODS
from closs.core.errors import InputError, quote, suggest
from closs.core.layout import Layout
from closs.core.method import Give, Method, Use
from closs.core.normal.method import NormalMethod
from closs.core.notes import Note
from closs.operations.reply import Reply


def _choice_from(catalogue: Mapping[str, type[Method]]) -> tuple[PlainValidator, PlainSerializer]:
    def choose(given: Any) -> Method:
        if isinstance(given, Method):
            return given
        parameters = {"name": given} if isinstance(given, str) else given
        name = parameters.get("name") if isinstance(parameters, dict) else None
        if not isinstance(name, str):
            raise InputError('Give a name, or an object like {"name": "c-loss", "c": 3}.')
        if name not in catalogue:
            raise InputError(f"Unknown method {quote(name)}. {suggest(name, catalogue)}")
        return catalogue[name].model_validate(parameters)

    objects: Any = reduce(or_, catalogue.values())
    names: Any = Literal[tuple(catalogue)]
    return (
        PlainValidator(choose, json_schema_input_type=names | objects),
        PlainSerializer(lambda method: method, return_type=objects),
    )


_poisson_in, _poisson_out = _choice_from(POISSON_METHODS)
PoissonMethod = Annotated[Method, _poisson_in, _poisson_out]
_normal_in, _normal_out = _choice_from(NORMAL_METHODS)
NormalMethodChoice = Annotated[NormalMethod, _normal_in, _normal_out]
_any_in, _any_out = _choice_from(NORMAL_METHODS | POISSON_METHODS)
AnyMethod = Annotated[Method, _any_in, _any_out]

_LACKS: dict[Give, str] = {
    "exact-risk": "has no exact formula for its risk",
    "unbiased-risk": "has no unbiased estimate of its risk",
    "simulation": "cannot be simulated",
}


def require(method: Method, needed: Give, instead: str) -> None:
    if needed not in method.gives:
        raise InputError(f"{quote(method.name)} {_LACKS[needed]}; use {instead}.", "method")


def method_notes(method: Method, layout: Layout) -> list[Note]:
    """What a resolved method will leave undone on this table."""
    notes = []
    if layout.units < (fewest := method.minimum_units(layout)):
        message = f"{quote(method.name)} needs {fewest} units or more, so the raw data stand."
        notes.append(Note("too-few-units", message))
    if layout.covariates is not None and not method.uses_covariates:
        notes.append(Note("covariates-unused", f"{quote(method.name)} took no covariates."))
    return notes


class MethodEntry(Reply):
    name: str
    family: Literal["poisson", "normal"]
    summary: str
    parameters: dict[str, Any] = Field(description="The JSON Schema of the method as an object.")
    guarantee: str | None = Field(description="Where its risk is at most the raw data's, if ever.")
    uses: list[Use]
    gives: list[Give]


class MethodsReply(Reply):
    methods: list[MethodEntry]


def list_methods() -> MethodsReply:
    """List the methods, with their parameters and guarantees."""
    entries = _entries(POISSON_METHODS, "poisson") + _entries(NORMAL_METHODS, "normal")
    return MethodsReply(methods=entries)


def _entries(
    catalogue: Mapping[str, type[Method]], family: Literal["poisson", "normal"]
) -> list[MethodEntry]:
    return [
        MethodEntry(
            name=name,
            family=family,
            summary=" ".join(cleandoc(method.__doc__ or "").split("\n\n")[0].split()),
            parameters=TypeAdapter(method).json_schema(),
            guarantee=method.promise,
            uses=list(method.uses),
            gives=list(method.gives),
        )
        for name, method in catalogue.items()
    ]
