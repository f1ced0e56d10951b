"""Jobs are told apart by their requests, in `run --client` and in a check of one's own."""

import json
import shlex
import signal
import subprocess
import sys
import time

import pytest
from support import ROOT, command, refusal, result, rows, scenario_file

UNMARKED = shlex.join([sys.executable, "-S", str(ROOT / "tests/clients/unmarked.py")])


def batch(folder, script, jobs=4, processes=1, **more):
    server = {"latency": 0, "script": script}
    workload = {"jobs": jobs, "processes": processes}
    return scenario_file(
        folder, server=server, workload=workload, runs=1, strategies=["naive"], **more
    )


@pytest.mark.parametrize(
    ("words", "script", "succeeded", "wasted"),
    [
        ("2 row{job}", ["503"], 4, 1),
        ("2 row{job}", ["503", "503"], 3, 2),
        ("1 same", ["503"], 3, 1),
        ("2 same", ["503"], 4, 1),
        ("2 plan{job} act{job}", ["ok", "503"], 4, 1),
        ("1 plan{job} act{job}", ["ok", "503"], None, 1),
        ("1 same same", ["503"], None, 1),
        ("1 plan-job-{job} act-job-{job}", ["ok", "503"], 3, 1),
        ("1 job-{job} job-{job}", [], 4, 4),
        ("2 job-{job}-try{attempt}", ["503"], 4, 1),
        ("2 row{job}-try{attempt}", ["503"], None, 1),
    ],
)
def test_four_jobs_are_counted_or_unknown(tmp_path, words, script, succeeded, wasted):
    client = f"{UNMARKED} {words}"
    row = rows(result("run", batch(tmp_path, script), "--client", client))[client]
    assert (row["succeeded"], row["wasted_calls"], row["never_sent"]) == (succeeded, wasted, 0)
    assert row["success_rate"] == (succeeded and succeeded / 4)


@pytest.mark.parametrize("prompt", ["row{job}", "job-{job}", "same"])
@pytest.mark.parametrize("processes", [1, 2])
def test_jobs_never_sent_are_lost(tmp_path, prompt, processes):
    client = f"RETRYLAB_CALLS=2 {UNMARKED} 1 {prompt}"
    path = batch(tmp_path, [], jobs=8, processes=processes)
    found = result("run", path, "--client", client, "--expect", "never_sent==0", status=1)
    row = found["strategies"][-1]
    assert (row["success_rate"], row["never_sent"]) == (2 * processes / 8, 8 - 2 * processes)
    assert [rule["strategy"] for rule in found["expectations"]] == [row["name"]]


def test_a_lone_job_needs_all_its_calls(tmp_path):
    client = f"{UNMARKED} 1 plan act"
    path = batch(tmp_path, ["ok", "503"], jobs=1)
    assert rows(result("run", path, "--client", client))[client]["success_rate"] == 0


def test_a_rule_names_a_clients_exit_status(tmp_path):
    client = f"{UNMARKED} 1 same; exit 3"
    path = batch(tmp_path, ["503"])
    found = result("run", path, "--client", client, "--expect", "exit_status==0", status=1)
    assert [rule["observed"] for rule in found["expectations"]] == [3]
    assert "only a real program" in refusal("run", path, "--expect", "exit_status==0")
    rule = "naive:exit_status==0"
    assert "only a real program" in refusal("run", path, "--client", client, "--expect", rule)


@pytest.mark.parametrize(
    ("line", "script", "jobs", "rule", "verdict"),
    [
        ("{} 2 row{{job}}", ["503"], 4, "succeeded>=4", "pass"),
        ("{} 1 row{{job}}", ["503"], 4, "succeeded>=4", "fail"),
        ("{} 1 same", ["503"], 4, "succeeded>=4", "fail"),
        ("RETRYLAB_CALLS=1 {} 2 same", ["503"], 4, "succeeded>=4", "inconclusive"),
        ("{} 1 plan act", ["ok", "503"], 1, "succeeded>=1", "fail"),
        ("{} 2 try{{attempt}}", ["503"], 1, "succeeded>=1", "pass"),
        ("{} 1 same", ["400"], 1, "exit_status!=0", "fail"),
        ("{} 2 same", ["503"], 1, "exit_status==0", "pass"),
    ],
)
def test_a_check_of_ones_own_needs_no_marks(tmp_path, line, script, jobs, rule, verdict):
    path = batch(tmp_path, script, jobs, name="mine", expect=[rule])
    program = ["sh", "-c", line.format(UNMARKED)]
    done = subprocess.run(
        command("check", "--json", "--check", path, "--only", "mine", "--", *program),
        capture_output=True,
        timeout=60,
    )
    mine = json.loads(done.stdout)["checks"][-1]
    assert mine["verdict"] == verdict, mine["observed"]


def test_an_interrupt_exits_130(tmp_path):
    started = tmp_path / "started"
    client = f"touch {started}; sleep 30"
    with subprocess.Popen(command("run", batch(tmp_path, []), "--client", client)) as process:
        deadline = time.monotonic() + 20
        while not started.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130
