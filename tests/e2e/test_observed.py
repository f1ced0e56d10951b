"""Rows that the server measures: `run --client` and `report JOURNAL`."""

import json
import shlex
import sys
import time

import pytest
from support import ROOT, control, refusal, request, result, rows, run, scenario_file

QUICK = shlex.join([sys.executable, "-S", str(ROOT / "tests/clients/quick.py")])


@pytest.mark.full
def test_a_program_takes_a_row_beside_the_strategies(tmp_path):
    path = scenario_file(
        tmp_path,
        server={"latency": 0.1, "quota": {"requests": 15}},
        workload={"jobs": 21, "processes": 2},
        strategies=["full-jitter"],
        runs=1,
    )
    ignorant = f"{QUICK} ignores-calls"
    clients = ["--client", QUICK, "--client", ignorant]
    rule = f"{QUICK}:attempts==21"
    found = rows(result("run", path, *clients, "--expect", rule, "--out", tmp_path / "out"))
    for figure in ["jobs", "succeeded", "attempts", "success_rate", "replies"]:
        assert found[QUICK][figure] == found["full-jitter"][figure]
    assert found[QUICK]["latency_s"]["p50"] >= 0.1
    assert found[QUICK]["gave_up"] is None
    assert found[QUICK]["exit"]["status"] == 1
    assert "gave up on job-" in found[QUICK]["exit"]["output"]
    assert (found[ignorant]["succeeded"], found[ignorant]["never_sent"]) == (2, 19)
    assert (tmp_path / "out/timeline-3.svg").exists()
    assert "never sent at least 19" in " ".join(
        run("report", tmp_path / "out/result.json").stdout.split()
    )


@pytest.mark.full
def test_speed_shortens_a_programs_waits(tmp_path):
    hint = {"kind": "429", "retry_after": 50, "hold": 49}
    path = scenario_file(tmp_path, server={"script": [hint]}, workload={"jobs": 1}, runs=1)
    row = rows(result("run", path, "--client", QUICK, "--speed", 50, timeout=30))[QUICK]
    assert (row["attempts"], row["succeeded"]) == (2, 1)
    assert row["latency_s"]["max"] >= 51


def test_a_program_that_cannot_take_part_is_refused():
    assert "boom" in refusal("run", "--client", "echo boom; exit 3")
    assert "no rate" in refusal("run", "--rate", 1, "--client", QUICK)


@pytest.mark.parametrize(
    ("server", "script", "status"),
    [
        ({}, f"{QUICK}; echo last words; exit 1", 1),
        ({"script": ["503"]}, f"RETRYLAB_CALLS=1 {QUICK}; echo last words; exit 3", 3),
        ({"script": ["503"]}, f"{QUICK}; printf 'last words \\377\\0'; exit 3", 3),
        ({"quota": {"requests": 1}}, f"{QUICK}; echo last words; kill -9 $$", 137),
    ],
    ids=["all-answered", "jobs-never-sent", "recovered", "killed"],
)
def test_a_crash_is_a_failure(tmp_path, server, script, status):
    path = scenario_file(tmp_path, server={"latency": 0, **server}, workload={"jobs": 3}, runs=1)
    line = refusal("run", path, "--client", script, "--expect", "success_rate>=0.1")
    assert f"exited with status {status} " in line
    assert "last words" in line.partition("It printed")[2]


def test_much_output_does_not_hold_a_program_up(tmp_path):
    """Emptied once in 10 ms, a pipe of 64 KiB would take 150 s over this."""
    path = scenario_file(tmp_path, server={"latency": 0}, workload={"jobs": 1}, runs=1)
    client = f"{QUICK}; head -c 1000000000 /dev/zero"
    assert rows(result("run", path, "--client", client))[client]["succeeded"] == 1


def test_a_journal_is_reported_without_guesses(mock, tmp_path):
    journal = tmp_path / "journal.jsonl"
    server = mock("--journal", journal, rpm=3, script=["503"])
    for _ in range(5):
        request(server)
    control(server, "health")
    row = result("report", journal, "--out", tmp_path / "out")["strategies"][0]
    assert row["replies"] == {"ok": 2, "rate_limit": 2, "503": 1}
    assert (row["wasted_calls"], row["early_retries"], sum(row["timeline"]["sent"])) == (3, 1, 5)
    assert (row["jobs"], row["success_rate"], row["latency_s"]["p99"]) == (None, None, None)


def record(mock, journal, *flags):
    server = mock("--journal", journal, *flags)
    request(server)
    time.sleep(0.05)
    request(server)
    server.process.terminate()
    server.process.wait(10)


@pytest.mark.parametrize("kept", [3, 100, -2])
def test_a_half_written_last_line_costs_only_itself(mock, tmp_path, kept):
    journal = tmp_path / "journal.jsonl"
    record(mock, journal)
    whole = journal.read_text()
    journal.write_text(whole + whole.splitlines(keepends=True)[0][:kept])
    assert result("report", journal)["strategies"][0]["attempts"] == 2
    assert "Line 3, the journal's last, is half written" in run("report", journal).stdout
    assert rows(result("run", "--trace", journal, "-s", "naive"))["naive"]["jobs"] == 2
    record(mock, journal)
    assert result("report", journal)["strategies"][0]["attempts"] == 4


def test_a_broken_line_elsewhere_is_refused(mock, tmp_path):
    journal = tmp_path / "journal.jsonl"
    record(mock, journal)
    whole = journal.read_text()
    journal.write_text(f"{whole}{whole[:100]}\n{whole}")
    assert "line 3" in refusal("report", journal)


def test_fast_recordings_follow_each_other(mock, tmp_path):
    """Each lasts over 500 s on the provider's clock. The first also lacks its last newline."""
    journal = tmp_path / "journal.jsonl"
    record(mock, journal, "--speed", 10000)
    journal.write_text(journal.read_text().rstrip())
    record(mock, journal, "--speed", 10000)
    record(mock, journal)
    times = [json.loads(line)["time_s"] for line in journal.read_text().splitlines()]
    assert len(times) == 6
    assert times == sorted(times)
