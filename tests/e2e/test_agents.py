"""Frameworks that need tools or a schema run unchanged against `serve`."""

import json
import os
import subprocess

import pytest
from support import ROOT

pytestmark = pytest.mark.full

FRAMEWORKS = ROOT / "tests/libraries/frameworks"
PYTHON = ROOT / ".tools/frameworks/bin/python"


def output_of(server, *command):
    """The developer's own keys, proxies and tracing must not reach the program."""
    env = {"PATH": os.environ["PATH"], "OPENAI_API_KEY": "k", "OPENAI_BASE_URL": f"{server.url}/v1"}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.skipif(not PYTHON.exists(), reason="the Python frameworks are not installed")
def test_a_langgraph_agent_runs_its_tool_and_ends(mock):
    (run,) = output_of(mock("--tools", "add"), PYTHON, FRAMEWORKS / "langgraph_agent.py")
    ((a, b),) = run["calls"]
    assert [kind for kind, _ in run["messages"]] == ["human", "ai", "tool", "ai"]
    assert run["messages"][2][1] == str(a + b)


@pytest.mark.skipif(
    not (FRAMEWORKS / "node_modules").exists(), reason="the Node frameworks are not installed"
)
def test_vercels_generate_object(mock):
    users = output_of(mock(), "node", FRAMEWORKS / "vercel_object.mjs")
    assert [(18 <= user["age"] <= 20, len(user["tags"])) for user in users] == [(True, 3)] * 2
