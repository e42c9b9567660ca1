"""Valid parameters for any method, drawn from the schema that it declares."""

from hypothesis import strategies as st
from pydantic import ValidationError

NUMBERS = [1, 3, 0, 0.5, 2, -0.5, 1.5, 10, 40]


def method_from_schema(method, units):
    schema = method.model_json_schema()
    fields = {
        name: _value(name, field, units)
        for name, field in schema["properties"].items()
        if name != "name"
    }
    required = {name: fields.pop(name) for name in schema.get("required", []) if name != "name"}
    parameters = st.fixed_dictionaries(required, optional=fields)
    return parameters.map(lambda given: _if_valid(method, given)).filter(lambda m: m is not None)


def _if_valid(method, parameters):
    try:
        return method.model_validate(parameters)
    except ValidationError:  # Parameters that exclude each other.
        return None


def _value(name, field, units):
    if branches := field.get("anyOf") or field.get("oneOf"):
        # Where a number will do, a list in its place is not one with an entry for each unit.
        branches = [branch for branch in branches if branch.get("type") == "number"] or branches
        return st.one_of(*(_value(name, branch, units) for branch in branches))
    if "enum" in field:
        return st.sampled_from(field["enum"])
    match field.get("type"):
        case "number" | "integer" as kind:
            return st.sampled_from([n for n in NUMBERS if _allowed(n, kind, field)])
        case "array":
            return st.lists(_value(name, field["items"], units), min_size=units, max_size=units)
        case "boolean":
            return st.booleans()
        case "string":
            return st.just("g")  # The one group column of the tests' tables.
    return st.nothing()


def _allowed(number, kind, field):
    return (
        (kind == "number" or isinstance(number, int))
        and field.get("minimum", number) <= number <= field.get("maximum", number)
        and number > field.get("exclusiveMinimum", number - 1)
    )
