"""Runs the suites that need the providers' SDKs: tests/sdk, and the tutorial's examples."""

import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import support
from support import RETRYLAB, ROOT, SDK_PYTHON

pytestmark = pytest.mark.full

PYTEST = [SDK_PYTHON, "-B", "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
WITH_PACKAGE = ["env", "PYTHONPATH=packages/python"]
NODE = ["node", "--test"]
SUITES = {
    "python": [*PYTEST, "tests/sdk/python"],
    "node": [*NODE, "tests/sdk/node/all.mjs"],
    "python-tutorial": [*WITH_PACKAGE, *PYTEST, "-p", "retrylab.pytest_plugin", "examples/serve"],
    "node-tutorial": [*NODE, "examples/serve/client.test.mjs"],
}


def is_installed(name):
    if name.startswith("python"):
        return SDK_PYTHON.exists()
    return shutil.which("node") and (ROOT / "node_modules/openai").exists()


def run_suite(name):
    # The developer's own keys, base URLs and proxies must not reach the SDKs.
    own = re.compile(r"(openai|anthropic|azure)_.*|.*_proxy", re.IGNORECASE)
    env = {key: value for key, value in os.environ.items() if not own.fullmatch(key)}
    with support.serve() as server:
        return subprocess.run(
            SUITES[name],
            cwd=ROOT,
            env={**env, "RETRYLAB": RETRYLAB, "RETRYLAB_URL": server.url},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=240,
        )


@pytest.fixture(scope="module")
def runs(request):
    """The selected suites, all started at once, since they mostly wait."""
    items = [item for item in request.session.items if item.module is request.module]
    names = filter(is_installed, (item.callspec.params["name"] for item in items))
    with ThreadPoolExecutor(len(SUITES)) as pool:
        yield {name: pool.submit(run_suite, name) for name in names}


@pytest.mark.parametrize("name", SUITES)
def test_suite_passes(runs, name):
    if name not in runs:
        pytest.skip(f"{name}: the SDKs are not installed; `make sdks` installs them")
    done = runs[name].result()
    assert done.returncode == 0, done.stdout
    assert re.search(r"[1-9]\d* passed|pass [1-9]", done.stdout), done.stdout
