"""Rows that the server measures: `run --client` and `report JOURNAL`."""

import shlex
import sys

from support import ROOT, control, refusal, request, result, rows, run, scenario_file

QUICK = shlex.join([sys.executable, "-S", str(ROOT / "tests/clients/quick.py")])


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
    assert (found[ignorant]["attempts"], found[ignorant]["success_rate"]) == (2, None)
    assert (tmp_path / "out/timeline-3.svg").exists()
    assert "cannot tell" in " ".join(run("report", tmp_path / "out/result.json").stdout.split())


def test_speed_shortens_a_programs_waits(tmp_path):
    hint = {"kind": "429", "retry_after": 50, "hold": 49}
    path = scenario_file(tmp_path, server={"script": [hint]}, workload={"jobs": 1}, runs=1)
    row = rows(result("run", path, "--client", QUICK, "--speed", 50, timeout=30))[QUICK]
    assert (row["attempts"], row["succeeded"]) == (2, 1)
    assert row["latency_s"]["max"] >= 51


def test_a_program_that_cannot_take_part_is_refused():
    assert "boom" in refusal("run", "--client", "echo boom; exit 3")
    assert "no rate" in refusal("run", "--rate", 1, "--client", QUICK)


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
    journal.write_text(journal.read_text()[:-20])
    assert "line 5" in refusal("report", journal)
