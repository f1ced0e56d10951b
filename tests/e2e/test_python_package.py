"""The Python package: its own suite, which needs the SDKs, and a share of `check`."""

import os
import subprocess

import pytest
from paced_checks import assert_passes_and_paces
from support import RETRYLAB, ROOT, SDK_PYTHON

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(not SDK_PYTHON.exists(), reason="`make sdks` installs the SDKs"),
]

WITH_PACKAGE = {"PYTHONPATH": str(ROOT / "packages/python")}


@pytest.mark.plain
def test_its_suite_passes():
    command = [SDK_PYTHON, "-B", "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
    env = {**os.environ, **WITH_PACKAGE, "RETRYLAB": RETRYLAB}
    subprocess.run([*command, "tests/packages"], cwd=ROOT, env=env, check=True, timeout=240)


@pytest.mark.parametrize(
    "program", ["examples/adaptive.py", "tests/packages/one_line.py anthropic"]
)
@pytest.mark.plain
def test_it_passes_checks_and_paces_by_the_headers(tmp_path, program):
    command = [SDK_PYTHON, *program.split()]
    assert_passes_and_paces(tmp_path, {"bad-request"}, command, cwd=ROOT, env=WITH_PACKAGE)
