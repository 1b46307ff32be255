"""No generated call gets a 5xx, or an answer that the OpenAPI document does not describe.

For a longer run, on both databases: FUZZ_EXAMPLES=200 FUZZ_SEED=1 pytest -s THIS_FILE
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.server import Server

PROGRAM = Path(__file__).parents[1] / "support" / "fuzzing.py"
# For each operation, this many valid calls and as many invalid ones.
EXAMPLES = os.environ.get("FUZZ_EXAMPLES", "6")
SEED = os.environ.get("FUZZ_SEED", "0")
DATABASES = ["sqlite", "postgresql"] if "FUZZ_EXAMPLES" in os.environ else ["sqlite"]
# The first two need an empty service, and a key's id is random.
NEVER_ACCEPTED = {"POST /demo", "POST /restore", "DELETE /keys/{key_id}"}


@pytest.fixture
def server(serve, tmp_path, database_url):
    """With data, versions and ended jobs. It has no worker, so generated jobs cost nothing."""
    with Server(tmp_path, "--demo", database_url=database_url) as first:
        first.import_text("user,item,rating\nann,1,5\nann,2,4\nann,3,bad\n")
        first.train("ratings", "bias_svd")
        first.train("ranking", "implicit_als")
        first.train("spare", "item_mean")
    return serve("--no-worker", database_url=database_url, log_level="warning")


@pytest.mark.parametrize("database_url", DATABASES, indirect=True)
def test_generated_calls_get_the_answers_that_the_document_describes(server, tmp_path):
    ran = subprocess.run(
        [sys.executable, "-P", PROGRAM, server.url, EXAMPLES, SEED],
        cwd=tmp_path,
        env=os.environ | {"PYTHONHASHSEED": "0"},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    report = json.loads(ran.stdout)
    print(sum(sum(found["statuses"].values()) for found in report.values()), "calls")
    faults = [fault for found in report.values() for fault in found["faults"]]
    assert not faults, "\n\n".join([*faults, server.log.read_text()[-5000:]])

    paths = server.get("/openapi.json")["paths"]
    documented = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    accepted = {call for call, found in report.items() if min(found["statuses"]) < "300"}
    assert documented - accepted == NEVER_ACCEPTED
