"""Schemathesis against the service. For a long run: `python -m tests.api.fuzzing CASES [SEED]`."""

import json
import sys
from collections import Counter
from itertools import cycle, islice

import httpx
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.errors import FailureGroup
from schemathesis.specs.openapi import checks

from closs.api.openapi import document
from tests.service import running_service

DOCUMENT = json.loads(document())
SCHEMA = schemathesis.openapi.from_dict(json.loads(document()))
WITH_INPUT = [
    (method.upper(), path)
    for path, methods in DOCUMENT["paths"].items()
    for method, operation in methods.items()
    if operation["parameters"]
]
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


def check(method: str, path: str, reply: httpx.Response) -> None:
    """Fail unless the document allows this reply."""
    case = SCHEMA[path][method].Case(path_parameters={"id": "any"} if "{id}" in path else None)
    case.validate_response(reply, checks=CHECKS)


def fuzz(client: httpx.Client, method: str, path: str, cases: int, start: int = 0):
    """How often each status came, and a description of each case that failed."""
    statuses, failures = Counter(), []

    @seed(start)
    @settings(
        max_examples=cases,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(_cases(method, path))
    def send(case):
        reply = case.call(base_url=str(client.base_url), timeout=300)
        statuses[reply.status_code] += 1
        if reply.status_code == 202:  # Or jobs would pile up until the rest were refused.
            client.delete(reply.headers["location"][0])
        try:
            case.validate_response(reply, checks=CHECKS)
        except FailureGroup as group:
            sent = f"{reply.request.path_url} {reply.request.body!r:.2000}"
            failures.append(f"{sent}\n  {group.exceptions[0]!s:.500}\n  {reply.content[:300]!r}")

    send()
    return statuses, failures


def _cases(method: str, path: str):
    operation = SCHEMA[path][method]
    kinds = [operation.as_strategy(mode) for mode in GenerationMode]
    bodies = DOCUMENT["paths"][path][method.lower()].get("requestBody", {}).get("content", {})
    if "application/json" not in bodies:
        return st.one_of(kinds)

    # A body drawn whole is nearly always refused, if only for columns of unequal length. So also
    # draw a few of its fields into the example, which reaches the arithmetic.
    @st.composite
    def varied_example(draw):
        drawn = draw(operation.as_strategy(media_type="application/json")).body
        example = bodies["application/json"]["example"]
        rows = len(next((value for value in example.values() if isinstance(value, list)), []))
        changed = draw(st.lists(st.sampled_from(sorted(drawn) or [None]), max_size=3))
        body = example | {name: _of_length(name, drawn[name], rows) for name in changed if name}
        return operation.Case(
            body=body, media_type="application/json", headers={"Prefer": "wait=1"}
        )

    return st.one_of(*kinds, varied_example(), varied_example())


def _of_length(name: str, value, rows: int):
    if name in ("groups", "covariates") and value:
        return {key: _of_length("", column, rows) for key, column in value.items()}
    return list(islice(cycle(value), rows)) if isinstance(value, list) else value


if __name__ == "__main__":
    cases, start = int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0
    total, failed = 0, 0
    with running_service() as service:
        for method, path in WITH_INPUT:
            statuses, failures = fuzz(service.client, method, path, cases // len(WITH_INPUT), start)
            total, failed = total + statuses.total(), failed + len(failures)
            print(method, path, dict(statuses), *failures[:10], sep="\n", flush=True)
        for record in service.log():
            if record["level"] != "info":
                print(record)
    print(f"{total} cases, {failed} failed")
    sys.exit(bool(failed))
