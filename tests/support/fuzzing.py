"""Calls every operation of a running service with inputs that Schemathesis makes from its document.

    python tests/support/fuzzing.py URL EXAMPLES [SEED]

It prints the faults and each operation's statuses as JSON. It is a program of its own because
Schemathesis patches Hypothesis, whose draws also depend on the modules that a process has loaded.
"""

import json
import sys
from collections import Counter
from contextlib import suppress

import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode, checks
from schemathesis.errors import FailureGroup

CHECKS = [
    checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
# Random names stop at a 404 or a fallback, so every other call has these in their place.
KNOWN = {
    "user": ["1", "2", "3"],
    "item": ["1", "2", "50"],
    "model": ["ratings", "ranking"],
    "models": [["ratings", "baseline"]],
    "name": ["ratings", "spare"],
    "algorithm": ["baseline", "popular"],
    "params": [{}],
    "retrain": ["manual", 60],
    "job_id": [1, 2],
    "revision": [1],
    "version": [1, None],
}
LONGEST_WAIT = 0.01


def with_known_names(value, choose):
    if isinstance(value, list):
        return [with_known_names(element, choose) for element in value]
    if isinstance(value, dict):
        return {
            name: choose(KNOWN[name]) if name in KNOWN else with_known_names(member, choose)
            for name, member in value.items()
        }
    return value


def shorten_wait(query):
    """A wait that would be refused stays as it is."""
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        wait = query["wait"]
        (seconds,) = wait if isinstance(wait, list) else [wait]
        if LONGEST_WAIT < float(seconds) <= 600:
            query["wait"] = LONGEST_WAIT


@st.composite
def cases(draw, operation, mode):
    case = draw(operation.as_strategy(generation_mode=mode))
    if not draw(st.booleans()):
        for part in ("path_parameters", "query", "body"):
            known = with_known_names(
                getattr(case, part), lambda names: draw(st.sampled_from(names))
            )
            setattr(case, part, known)
    shorten_wait(case.query)
    return case


def fuzz(operation, session, examples, first_seed):
    statuses, faults = Counter(), {}

    def call(case):
        response = case.call(session=session, timeout=180, allow_redirects=False)
        statuses[response.status_code] += 1
        try:
            case.validate_response(response, checks=CHECKS)
        except FailureGroup as group:
            faults.setdefault(response.status_code, f"{group.message}\n{group.exceptions}"[:3000])

    takes_input = operation.body or list(operation.iter_parameters())
    for mode in GenerationMode if takes_input else [GenerationMode.POSITIVE]:
        limited = settings(
            max_examples=examples,
            phases=[Phase.generate],
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        )
        seed(first_seed)(limited(given(cases(operation, mode))(call)))()
    return {"statuses": statuses, "faults": list(faults.values())}


def main(url, examples, first_seed=0):
    with requests.Session() as session:
        session.trust_env = False
        # A made-up key would turn every answer into a 401.
        config = schemathesis.Config.from_dict({"generation": {"with-security-parameters": False}})
        document = session.get(f"{url}/openapi.json").json()
        schema = schemathesis.openapi.from_dict(document, config=config)
        schema.config.update(base_url=url)
        # Reads then meet what the writes have stored.
        order = ["put", "post", "get", "delete"]
        operations = [result.ok() for result in schema.get_all_operations()]
        operations.sort(key=lambda operation: order.index(operation.method.lower()))
        report = {o.label: fuzz(o, session, int(examples), int(first_seed)) for o in operations}
    print(json.dumps(report))


if __name__ == "__main__":
    main(*sys.argv[1:])
