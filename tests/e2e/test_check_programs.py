"""`check` on the kinds of program that people have, each once right and once with a bug."""

import json
import shlex
import shutil
import subprocess

import pytest
from support import RETRYLAB, ROOT, free_port, run

pytestmark = pytest.mark.full

FRAMEWORKS = ROOT / "tests/libraries/frameworks"
PYTHON = ROOT / ".tools/frameworks/bin/python"

needs_python = pytest.mark.skipif(not PYTHON.exists(), reason="no Python frameworks are installed")
needs_node = pytest.mark.skipif(
    not (FRAMEWORKS / "node_modules").exists(), reason="no Node frameworks are installed"
)
right_and_with_a_bug = pytest.mark.parametrize(
    "bug", [pytest.param([], marks=pytest.mark.plain), ["--bug"]], ids=["right", "bug"]
)


def expect(bug, with_bug, *arguments, **options):
    """`with_bug` has the checks to run, and their verdicts on the bug. Without it, all pass."""
    only = ["--strict", "--only", ",".join(with_bug)]
    done = run("check", "--json", *only, *arguments, status=None, timeout=180, **options)
    assert done.returncode == (1 if bug else 0), done.stdout + done.stderr
    verdicts = {check["id"]: check["verdict"] for check in json.loads(done.stdout)["checks"]}
    assert verdicts == {
        "connects": "pass",
        **(with_bug if bug else dict.fromkeys(with_bug, "pass")),
    }


@needs_python
@right_and_with_a_bug
def test_a_langgraph_agent(bug):
    verdicts = {"stacking": "fail", "bad-request": "fail", "overload-503": "pass"}
    env = {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false"}
    agent = [PYTHON, FRAMEWORKS / "langgraph_agent.py", *bug]
    expect(bug, verdicts, "--tools", "add", "--", *agent, env=env)


@needs_node
@right_and_with_a_bug
def test_an_express_service(bug):
    port = str(free_port())
    service = shlex.join(["node", str(FRAMEWORKS / "express_service.mjs"), port, *bug])
    verdicts = {"retry-after-seconds": "fail", "bad-request": "pass", "exit-status": "pass"}
    trigger = ["curl", "-fsS", f"http://127.0.0.1:{port}/ask"]
    expect(bug, verdicts, "--service", service, "--", *trigger)


@needs_python
@right_and_with_a_bug
def test_a_checkpointing_batch(bug, tmp_path):
    verdicts = {"exit-status": "warn", "bad-request": "pass"}
    batch = [PYTHON, FRAMEWORKS / "checkpointing_batch.py", *bug]
    expect(bug, verdicts, "--before", "rm -f checkpoint.json", "--", *batch, cwd=tmp_path)


@needs_python
def test_a_checkpoint_that_is_not_cleared_gives_no_verdicts(tmp_path):
    batch = [PYTHON, FRAMEWORKS / "checkpointing_batch.py"]
    done = run("check", "--only", "bad-request", "--", *batch, status=2, cwd=tmp_path)
    assert "--before" in done.stderr


@needs_python
@right_and_with_a_bug
def test_a_boto3_program(bug):
    verdicts = {"stacking": "fail", "bad-request": "fail", "quota": "fail", "overload-503": "pass"}
    expect(bug, verdicts, "--", PYTHON, FRAMEWORKS / "bedrock_job.py", *bug)


def test_an_installed_retrylab_points_to_its_installed_example(tmp_path):
    (tmp_path / "bin").mkdir()
    examples = shutil.copytree(ROOT / "examples", tmp_path / "share/doc/retrylab/examples")
    installed = shutil.copy(RETRYLAB, tmp_path / "bin")
    check = [installed, "check", "--json", "--only", "overload-503", "--"]
    body = '{"model": "m", "messages": [{"role": "user", "content": "Hi"}]}'
    curl = ["curl", "-f", "{url}/v1/chat/completions", "-d", body]
    done = subprocess.run(check + curl, capture_output=True, text=True, timeout=60)
    _, failed = json.loads(done.stdout)["checks"]
    assert failed["example"].startswith(f"{examples.resolve()}/client.py, lines ")
