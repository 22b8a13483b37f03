"""The description is valid and true, and no request that schemathesis makes from it gets a 500.

For a longer search, set STEADYRANK_FUZZ_EXAMPLES to the number of requests a route.
"""

import os

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.specs.openapi import checks

from steadyrank.transport import wire
from steadyrank.web.openapi import description
from tests.support import service
from tests.web.lab import stock

EXAMPLES = int(os.environ.get("STEADYRANK_FUZZ_EXAMPLES", "4"))
NAMES = {"name", "experiment", "experiments", "dataset", "modules", "sets"}
CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
schemathesis.serializer.alias(wire.MEDIA_TYPE, "application/octet-stream")


@pytest.fixture(scope="module")
def fuzzed(tmp_path_factory):
    with service.serving(tmp_path_factory.mktemp("fuzz") / "lab.db") as served:
        stock(served.open())
        with served.http() as http:
            yield served, schemathesis.openapi.from_dict(http.get("/openapi.json").json())


def test_the_description_is_valid_openapi(fuzzed):
    fuzzed[1].validate()


@pytest.mark.parametrize("path", description()["paths"])
@pytest.mark.slow
def test_no_generated_request_makes_the_service_fail(fuzzed, path):
    served, schema = fuzzed
    (operation,) = schema[path].values()
    requests = st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)
    keeps_the_name = not path.endswith(("/delete", "/configure"))

    @settings(max_examples=EXAMPLES, phases=[Phase.generate])
    @given(requests, st.booleans())
    def check(case, of_a_stranger):
        if keeps_the_name and not of_a_stranger:
            for options in (case.path_parameters, case.query, case.body):
                if isinstance(options, dict):
                    options.update(dict.fromkeys(NAMES & options.keys(), "lab"))
        headers = {"Authorization": f"Bearer {served.token}"}
        case.validate_response(case.call(served.url, headers=headers, timeout=300), checks=CHECKS)

    check()
