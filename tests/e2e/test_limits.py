"""Past each limit of docs/commands.md, the refusal is one clear line, in little memory and time."""

import os
import resource

import pytest
from support import RETRYLAB, refusal, result, run, scenario_file

MIB = 2**20
MEMORY_CAP_BYTES = 256 * MIB
CPU_CAP_S = 3
QUICKLY = ["--engine", "memory", "--threads", 1]


def cap_resources():
    # ASan reserves terabytes of address space, and is several times as slow.
    sanitized = "sanitize" in RETRYLAB
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_CAP_S * (4 if sanitized else 1),) * 2)
    if not sanitized:
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP_BYTES,) * 2)


def capped_refusal(*args):
    return refusal(*args, preexec_fn=cap_resources)


def strategies(count):
    return [{"name": f"s{i}", "extends": "no-retry"} for i in range(count)]


def classes(count):
    return [{"name": f"c{i}", "workload": {"jobs": 1}} for i in range(count)]


def layers(count):
    wrappers = [{"name": f"s{i}", "extends": "naive", "wraps": f"s{i + 1}"} for i in range(count)]
    del wrappers[-1]["wraps"]
    return wrappers


HEADERS = {f"h{i}": "v" for i in range(100000)}
ENDLESS = {"name": "endless", "extends": "naive", "max_attempts": 1000000}
SCENARIOS = {
    "list": ({"server": {"script": ["ok"] * 10001}}, "at most 10000 items"),
    "models": ({"server": {"models": [{"name": "m"}] * 101}}, "limit of 100 models"),
    "faults": ({"server": {"faults": ["503"] * 1001}}, "1000 faults"),
    "headers": ({"server": {"script": [{"status": 429, "headers": HEADERS}]}}, "4096 bytes"),
    "rules": ({"expect": ["jobs>0"] * 1001}, "expect: over the limit of 1000 rules"),
    "strategies": ({"strategies": strategies(201)}, "strategies: over the limit of 200"),
    "layers": ({"strategies": layers(7)}, "over 6 layers"),
    "classes": ({"classes": classes(17)}, "classes: over the limit of 16"),
    "runs": ({"runs": 10001}, "from 1 to 10000"),
    "jobs": ({"workload": {"jobs": 100000001}}, "from 1 to 100000000"),
    "jobs of a load": ({"workload": {"load": [{"for": "1d", "rate": 1e4}]}}, "100000000 jobs"),
    "a batch in progress": ({"workload": {"jobs": 5000001}}, "limit of 5 million"),
    "workers in progress": ({"workload": {"jobs": 1e8, "workers": 6e6}}, "limit of 5 million"),
    "processes": ({"workload": {"processes": 100001}}, "from 1 to 100000"),
    "calls": ({"workload": {"calls": 1001}}, "from 1 to 1000"),
    "tokens": ({"workload": {"input_tokens": 100000001}}, "to 100000000"),
    "attempts of a job": (
        {"server": {"faults": ["503"]}, "workload": {"jobs": 1}, "strategies": [ENDLESS]},
        "limit of 100,000 attempts",
    ),
    "a duration": ({"workload": {"deadline": "3651d"}}, "workload.deadline"),
    "arrivals": ({"workload": {"rate": 1e-6}}, "over 5 years"),
    "virtual time": (
        {
            "server": {"faults": ["hang"]},
            "workload": {"jobs": 4, "workers": 1},
            "strategies": [{"name": "no-retry", "timeout": "1000d"}],
        },
        "limit of 10 years of virtual time",
    ),
}


@pytest.mark.parametrize("limit", SCENARIOS)
def test_a_scenario_past_a_limit(tmp_path, limit):
    scenario, words = SCENARIOS[limit]
    assert words in capped_refusal("run", scenario_file(tmp_path, **scenario), *QUICKLY)


def test_lists_at_their_limits_run(tmp_path):
    path = scenario_file(
        tmp_path,
        server={"script": ["ok"] * 10000},
        classes=classes(16),
        strategies=strategies(200),
        runs=1,
    )
    assert len(result("run", path, *QUICKLY, "-s", "s199")["strategies"]) == 16


def test_picking_among_too_many_strategies_and_rules(tmp_path):
    path = scenario_file(tmp_path, strategies=["a"] * 9999, expect=["b:attempts>0"] * 100000)
    assert "limit of 200" in capped_refusal("run", path, "-s", "naive")


@pytest.mark.parametrize(
    ("command", "size_mib", "words"),
    [(["run"], 4, "4 MiB"), (["report"], 2048, "2048 MiB"), (["run", "--trace"], 1024, "1 GiB")],
)
def test_a_file_past_its_size(tmp_path, command, size_mib, words):
    path = tmp_path / "sparse"
    path.write_text('{"command":' * (command == ["report"]))  # or it would be read as a log
    os.truncate(path, size_mib * MIB + 1)
    assert f"larger than the limit of {words}" in capped_refusal(*command, path)


def test_a_scenario_without_an_end():
    assert "larger than the limit of 4 MiB" in capped_refusal("run", "/dev/zero")


@pytest.mark.parametrize("opening", ["[", '{"a":'])
def test_nesting(tmp_path, opening):
    path = tmp_path / "deep.json"
    path.write_text('{"name": "\\"]]",\n"server":' + opening * 500000)
    assert "line 2: nested deeper than the limit of 1000" in capped_refusal("run", path)


@pytest.mark.parametrize(
    ("axes", "words"),
    [
        (["server.rpm=1..1e10:1"], "limit of 10000 points"),
        (["server.rpm=1..101:1", "server.tpm=1..100:1"], "limit of 10000 points"),
        (
            [f"server.{key}=9" for key in ["rpm", "tpm", "itpm", "otpm", "rpd", "tpd", "burst"]],
            "at most 6",
        ),
    ],
)
def test_a_grid(axes, words):
    assert words in capped_refusal("sweep", *[f"--vary={axis}" for axis in axes])


# Each is a head, and then a piece so many times.
TRACES = {
    "rows": ("time_s\n", "1\n", 20001000, "limit of 20000000 rows"),
    "line": ("time_s\n", "1", 16 * MIB + 1, "line 2: longer than the limit of 16 MiB"),
    "columns": ("time_s", ",a", 8000000, "limit of 20000 columns"),
    "cells": ("time_s,note\n1", ",", 16000000, "line 2: more than the limit of 20000 columns"),
    "wide title": ("", ",".join(f"c{i}" for i in range(19000)) + "\n", 101, "no time column"),
    "title": ("", "A title\n", 100000, "no time column"),
    "tokens": ("time_s,input_tokens\n", "0,100000001\n", 1, "limit of 100000000"),
    "span": ("time_s\n0\n", "315360001\n", 1, "limit of 3650 days"),
}


@pytest.mark.parametrize("limit", TRACES)
@pytest.mark.full
def test_a_trace_past_a_limit(tmp_path, limit):
    head, piece, times, words = TRACES[limit]
    path = tmp_path / "trace.csv"
    path.write_text(head + piece * times)
    line = capped_refusal("run", "--trace", path)
    path.unlink()  # pytest keeps its folders
    assert words in line


def test_running_out_of_memory_is_said_plainly(tmp_path):
    if "sanitize" in RETRYLAB:
        pytest.skip("ASan cannot run under a cap on address space")
    path = scenario_file(tmp_path, workload={"jobs": 5000000})
    assert "out of memory" in capped_refusal("run", path, *QUICKLY)


@pytest.mark.full
def test_a_sweep_too_large_to_read_back_stops_at_its_first_point(tmp_path):
    """10,000 points of 5 rows, each with 4 rules of over 10,000 bytes, are over 2 GB."""
    rules = [f"attempts<{' ' * 10000}{number}" for number in range(4)]
    names = ["no-retry", "naive", "sdk-default", "full-jitter", "adaptive"]
    path = scenario_file(tmp_path, workload={"jobs": 1}, strategies=names, expect=rules)
    done = run("sweep", path, "--vary", "server.rpm=1..10000:1", "--threads", 1, status=2)
    assert "over the limit of 1536 MiB" in done.stderr
