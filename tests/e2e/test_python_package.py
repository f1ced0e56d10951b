"""The Python package: its own suite, which needs the SDKs, and a share of `check`."""

import json
import os
import subprocess

import pytest
from support import RETRYLAB, ROOT, SDK_PYTHON, run, scenario_file

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(not SDK_PYTHON.exists(), reason="`make sdks` installs the SDKs"),
]

WITH_PACKAGE = {"PYTHONPATH": str(ROOT / "packages/python")}
CHECKS = {"connects", "quota", "bad-request", "pool-pause", "stream-cut", "stream-first-error"}


def test_its_suite_passes():
    command = [SDK_PYTHON, "-B", "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
    env = {**os.environ, **WITH_PACKAGE, "RETRYLAB": RETRYLAB}
    subprocess.run([*command, "tests/packages"], cwd=ROOT, env=env, check=True, timeout=240)


@pytest.mark.parametrize(
    "program", ["examples/adaptive.py", "tests/packages/one_line.py anthropic"]
)
def test_it_passes_checks_and_paces_by_the_headers(tmp_path, program):
    small_burst = scenario_file(
        tmp_path,
        name="small-burst",
        server={"rpm": 300, "burst": 3, "latency": 0},
        workload={"jobs": 15},
        expect=["succeeded>=15", "wasted_calls<=2"],  # leaves room for a busy machine
    )
    wanted = CHECKS | {"small-burst"}
    flags = ["--strict", "--check", small_burst, "--only", ",".join(wanted), "--json"]
    command = [SDK_PYTHON, *program.split()]
    done = run("check", *flags, "--", *command, cwd=ROOT, env=WITH_PACKAGE, timeout=180)
    checks = json.loads(done.stdout)["checks"]
    assert {check["id"] for check in checks if check["verdict"] == "pass"} == wanted
