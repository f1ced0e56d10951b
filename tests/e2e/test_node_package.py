"""The Node package: against the C's decisions, under the real SDKs, and under `check`."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from paced_checks import assert_passes_and_paces
from support import RETRYLAB, ROOT, run

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(
        not (shutil.which("node") and (ROOT / "node_modules/openai").exists()),
        reason="`make sdks` installs the SDKs",
    ),
]

PACKAGE = ROOT / "packages/node"


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_it_decides_as_the_simulated_strategy_does():
    vectors = output_of(Path(RETRYLAB).parent / "tests/vectors/record_adaptive")
    replayed = output_of("node", PACKAGE / "test/replay.js", input=vectors)
    assert int(replayed) == vectors.count("\n") > 0


@pytest.mark.parametrize("suite", sorted(path.name for path in PACKAGE.glob("test/*.test.js")))
@pytest.mark.plain
def test_its_own_suite(suite):
    if "frameworks" in suite and not (ROOT / "tests/libraries/frameworks/node_modules").exists():
        pytest.skip("`make test-all` installs the frameworks")
    env = os.environ | {"RETRYLAB": str(RETRYLAB)}
    output_of("node", "--test", PACKAGE / "test" / suite, env=env)


@pytest.mark.plain
def test_it_installs_from_its_folder_with_the_programs_version(tmp_path):
    (tmp_path / "package.json").write_text("{}")
    output_of("npm", "install", "--offline", "--install-links", PACKAGE, cwd=tmp_path)
    for load in 'import("retrylab")', 'Promise.resolve(require("retrylab"))':
        program = load + ".then((names) => console.log(...Object.keys(names)))"
        names = output_of("node", "-e", program, cwd=tmp_path).split()
        assert names == ["Adaptive", "NotSentError", "adaptive", "stats"]
    version = json.loads((tmp_path / "node_modules/retrylab/package.json").read_text())["version"]
    assert version in output_of(RETRYLAB, "--version").split()


@pytest.mark.parametrize("sdk", ["openai", "anthropic"])
def test_it_passes_checks_and_paces_by_the_headers(tmp_path, sdk):
    command = ["node", ROOT / "examples/adaptive.mjs", sdk]
    assert_passes_and_paces(tmp_path, {"retry-after-changes"}, command)


def test_check_offers_the_line_to_a_plain_sdk():
    program = ["node", ROOT / "tests/libraries/anthropic_node.mjs"]
    done = run("check", "--json", "--only", "quota", "--", *program, status=1)
    fixes = {check["id"]: check["fix"] for check in json.loads(done.stdout)["checks"]}
    assert fixes["quota"].endswith(": new Anthropic(adaptive())")
    assert "adaptive" not in fixes["connects"]


def test_explain_offers_the_line_only_where_adaptive_is_a_cure(tmp_path):
    assert "new OpenAI(adaptive())" in run("explain", ROOT / "examples/incident.csv").stdout
    calm = tmp_path / "calm.csv"
    calm.write_text("time_ms,status\n" + "".join(f"{1000 * i},200\n" for i in range(200)))
    assert "adaptive()" not in run("explain", calm).stdout
