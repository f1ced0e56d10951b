"""No report calls a strategy best without saying so when it takes over twice the oracle's time."""

import json
import re

import pytest
from support import ROOT, run, scenario_file

SLOW = r"But it takes ([\d.]+) times as long as a client that knew the limits"


def scenario(folder, delays):
    """Two jobs of 1 s, and a bucket that holds one request and gains one a second. The oracle sends
    the second job at 1 s, and ends at 2 s. A strategy is refused at 0 s, waits, and takes 1 s."""
    server = {"rpm": 60, "burst": 1, "latency": 1, "reject_latency": 0, "count_failed": False}
    strategies = [{"name": f"wait-{s}", "extends": "fixed-delay", "base": s} for s in delays]
    workload = {"jobs": 2, "workers": 2}
    return scenario_file(folder, server=server, workload=workload, strategies=strategies, runs=2)


def words(text):
    return " ".join(text.split())


@pytest.mark.parametrize("delay", [2, 3, 4, 19])
def test_run_says_so_in_every_form(tmp_path, delay):
    path, ratio = scenario(tmp_path, [delay, 40]), (delay + 1) / 2
    done = run("run", path, "--out", tmp_path / "out")
    pages = [(tmp_path / "out" / name).read_text() for name in ("index.html", "report.md")]
    for report in [done.stdout, *pages]:
        assert f"wait-{delay} did best" in words(report)
        assert [*map(float, re.findall(SLOW, words(report)))] == [ratio] * (ratio > 2)
    document = json.loads((tmp_path / "out/result.json").read_text())
    assert document["strategies"][0]["makespan_vs_oracle"] == ratio


def test_run_says_when_it_does_not_know(tmp_path):
    done = run("run", scenario(tmp_path, [19, 40]), "--no-advice")
    assert "not compared with the least possible" in words(done.stdout)


@pytest.mark.parametrize(("base", "ratios"), [(55, ["2.72"]), (182, [])])
def test_run_says_so_of_another_window_where_that_is_worse(tmp_path, base, ratios):
    """At 2 a minute, the oracle ends a third job at 31 s under a bucket, and 61 s under a window.
    Waits of 55 and 110 s end it at 56 s and 166 s. One of 182 s is slowest under the bucket."""
    server = {"rpm": 2, "latency": 1, "reject_latency": 0, "count_failed": False}
    waits = {"extends": "exponential", "jitter": "none", "cap": 999}
    strategies = [{"name": f"wait-{s}", "base": s, **waits} for s in (base, 400)]
    path = scenario_file(tmp_path, server=server, workload={"jobs": 3}, strategies=strategies)
    report = words(run("run", path).stdout)
    assert (
        re.findall(rf"under a sliding window, wait-{base} takes ([\d.]+) times", report) == ratios
    )


def test_tune_says_so():
    """Eight jobs of 10 ms may start 0.1 s apart, so the oracle ends at 0.71 s. The SDK obeys a hint
    of one whole second each time, so it takes over 7 s."""
    line = ["tune", "--rpm", 600, "--jobs", 8, "-s", "sdk-default", "--expect", "success_rate>=1"]
    report = words(run(*line, "--set", "server.burst=1", "--set", "server.latency=0.01").stdout)
    winner, library = map(float, re.findall(SLOW, report))
    assert winner == library == pytest.approx(7 / 0.71, rel=0.05)


@pytest.mark.parametrize("ratio", [2, 2.5])
def test_explain_says_so(tmp_path, ratio):
    document = json.loads(run("explain", ROOT / "examples/incident.csv", "--json").stdout)
    document["cures"][0]["makespan_vs_oracle"] = ratio
    (tmp_path / "saved.json").write_text(json.dumps(document))
    report = words(run("report", tmp_path / "saved.json").stdout)
    assert [*map(float, re.findall(SLOW, report))] == [ratio] * (ratio > 2)
