"""What reports say of queues, recovery, endpoints and hedges."""

import csv
import json

import pytest
from support import result, rows, run, scenario_file

MEMORY = ["--engine", "memory"]


def said(*args, **options):
    return " ".join(run(*args, "--verbose", **options).stdout.split())


@pytest.fixture
def storm(tmp_path):
    """The slots finish 14.3 jobs a second: more than 10, but fewer than three attempts each."""
    return scenario_file(
        tmp_path,
        server={"capacity": 64, "latency": {"median": 4, "p99": 12}, "queue": {}},
        workload={
            "load": [{"for": 120, "rate": 10}, {"for": 20, "rate": 40}, {"for": 600, "rate": 10}]
        },
        strategies=[
            {"name": name, "extends": "full-jitter", "timeout": 20, "max_attempts": attempts}
            for name, attempts in [("one", 1), ("three", 3)]
        ],
        runs=2,
    )


def test_one_attempt_recovers_and_three_never_do(storm):
    words = said("run", storm, *MEMORY)
    assert "one recovers in" in words
    assert "three never recovers (2 of 2 runs)" in words
    assert "lost most jobs to timeouts in the queue" in words
    assert "outlived its trigger" in words
    assert "429" not in words
    assert "What cures three" in words
    assert "What cures" not in said("run", storm, *MEMORY, "--no-advice")


def assert_cures_repeat(path, name):
    cures = rows(result("run", path, *MEMORY))[name]["cures"]
    assert [cure["name"] for cure in cures] == ["budget", "lifo", "bounded", "cancel"]
    for cure in cures:
        flags = [word for setting in cure["set"] for word in ("--set", setting)]
        row = rows(result("run", path, *MEMORY, "--no-advice", *flags))[name]
        assert row["success_rate"] == cure["success_rate"]
        assert cure["cured"] == (row["unrecovered_runs"] == row["collapsed_runs"] == 0)


def test_each_cure_gives_the_flags_that_repeat_it(storm):
    assert_cures_repeat(storm, "three")


def test_cures_reach_the_queue_of_an_endpoint(storm, tmp_path):
    scenario = json.loads(storm.read_text())
    endpoints = [{"name": "own", "server": scenario.pop("server")}, {"name": "spare"}]
    assert_cures_repeat(scenario_file(tmp_path, endpoints=endpoints, **scenario), "three")


def test_a_run_that_no_longer_recovers_is_a_regression(storm, tmp_path):
    old, new = tmp_path / "old.json", tmp_path / "new.json"
    for path, attempts in [(old, 1), (new, 3)]:
        setting = f"strategies.one.max_attempts={attempts}"
        path.write_text(json.dumps(result("run", storm, *MEMORY, "--no-advice", "--set", setting)))
    words = said("report", new, "--baseline", old, status=1)
    assert "runs that never recovered went from 0 to 2" in words


def test_endpoints_are_stated_and_split(tmp_path):
    path = scenario_file(
        tmp_path,
        endpoints=[
            {"name": "a", "server": {"faults": ["503"], "phase": 3}},
            {"name": "b", "prices": {"input": 4, "output": 0}},
        ],
        workload={"jobs": 10, "input_tokens": 100000, "prices": {"input": 1, "output": 0}},
        strategies=["no-retry", {"name": "over", "extends": "full-jitter", "route": "failover"}],
    )
    words = said("run", path, *MEMORY, "--out", tmp_path / "out")
    assert "over a 10 50.0% 0 10 0 0.00 over b 10 50.0% 10 0 0 4.00" in words
    assert "Strategy no-retry. It has no route, so it uses only the first endpoint, a." in words
    assert "Faults: 503 on 100% of requests. - Endpoint b." in words
    assert "endpoints.a.server.phase, which needs" in words
    with (tmp_path / "out/overview.csv").open() as file:
        steps = [step for step in csv.DictReader(file) if step["name"].startswith("over at b")]
    served = sum(
        float(step["served_per_minute"]) * (float(step["until_s"]) - float(step["from_s"])) / 60
        for step in steps
    )
    assert served == pytest.approx(10)


def test_hedges_are_stated_and_counted(tmp_path):
    path = scenario_file(
        tmp_path,
        server={"latency": 2},
        workload={"jobs": 10},
        strategies=[{"name": "h", "extends": "no-retry", "hedge_after": 1}],
    )
    assert "hedges a call with no first byte after 1 s" in said(
        "run", path, "--out", tmp_path / "o"
    )
    with (tmp_path / "o/results.csv").open() as file:
        (row,) = csv.DictReader(file)
    assert (row["attempts"], row["hedges"], row["cancelled_calls"]) == ("20", "10", "10")


def test_a_hedge_that_halves_the_tail_for_a_tenth_more_calls_wins():
    assert result("run", "slow-tail", *MEMORY)["advice"]["best"].startswith("hedge")
