"""Classes on one key, loads that change, scaled traces, tasks and prices."""

import random
from itertools import accumulate
from math import exp, factorial

import pytest
from pytest import approx
from support import refusal, result, rows, scenario_file


@pytest.fixture
def simulate(tmp_path):
    def rows_of(*flags, **scenario):
        path = scenario_file(tmp_path, **{"strategies": ["no-retry"], **scenario})
        return rows(result("run", path, "--engine", "memory", *flags))

    return rows_of


MIXED = {
    "server": {"rpm": 600, "window": "sliding"},
    "classes": [
        {"name": "live", "strategy": "no-retry", "workload": {"rate": 2, "jobs": 400}},
        {"name": "batch", "workload": {"jobs": 1500, "workers": 50}},
    ],
    "strategies": ["exponential", {"name": "half", "extends": "paced", "rpm": 300}],
    "runs": 2,
}


def test_a_greedy_batch_starves_live_traffic_and_a_paced_one_does_not(simulate):
    found = simulate("--expect", "live / half:success_rate>=1", **MIXED)
    assert [row["strategy"] for row in found.values()] == [
        "no-retry",
        "exponential",
        "no-retry",
        "half",
    ]
    assert found["live / exponential"]["success_rate"] < 0.5
    assert found["batch / half"]["makespan_s"] == approx(300, abs=1)
    assert simulate("--engine", "http", **MIXED) == found


def test_a_class_is_reached_by_its_name(tmp_path):
    path = scenario_file(tmp_path, **MIXED)
    find = ["--find", "classes.live.workload.rate", "--expect", "live:success_rate>=1"]
    longer = ["--set", "classes.live.workload.jobs=1500"]
    answer = result("plan", path, "-s", "half", *find, *longer, "--no-advice")["answers"][0]
    assert 3.5 < answer["value"] < 6  # the batch leaves 5 a second
    assert "each of the scenario's classes has its own" in refusal("run", path, "--workers", 3)


def test_steps_ramps_and_spikes_have_their_area(simulate):
    load = [
        {"for": 20, "rate": 500},
        {"for": 20, "rate": 0},
        {"for": 40, "rate": 0, "to": 1000},
        {"for": 1, "rate": 9000},
    ]
    row = simulate(workload={"load": load}, runs=1)["no-retry"]
    sent = row["timeline"]["sent"]
    assert (row["jobs"], len(sent)) == (39000, 81)
    parts = [sum(sent[start : start + 20]) for start in range(0, 100, 20)]
    assert parts == approx([10000, 0, 5000, 15000, 9000], rel=0.04)


@pytest.fixture
def scaled(simulate, tmp_path):
    def row_of(rows, scale, header="time_s", workload=None, **scenario):
        trace = tmp_path / "trace.csv"
        trace.write_text("\n".join([header, *map(str, rows)]))
        workload = {"trace": str(trace), "scale": scale, **(workload or {})}
        return simulate(workload=workload, **scenario)["no-retry"]

    return row_of


def poisson_times(rate, count):
    draw = random.Random(1)
    return [round(time, 6) for time in accumulate(draw.expovariate(rate) for _ in range(count))]


def erlang_b(erlangs, slots):
    loss = 1
    for slot in range(1, slots + 1):
        loss = erlangs * loss / (slot + erlangs * loss)
    return loss


@pytest.mark.parametrize(("scale", "slots"), [(0.5, 4), (1.5, 9), (3, 16), (10, 45)])
def test_a_scaled_poisson_trace_is_poisson(scaled, scale, slots):
    row = scaled(poisson_times(4, 20000), scale, server={"capacity": slots}, runs=2)
    assert row["jobs"] == 20000 * scale
    assert 1 - row["success_rate"] == approx(erlang_b(4 * scale, slots), rel=0.1)


def test_stamps_in_whole_seconds_do_not_clump_a_scaled_trace(scaled):
    """Each second gets a Poisson count of mean 12, and loses what is over 16."""
    times = map(int, poisson_times(4, 20000))
    row = scaled(times, 3, server={"capacity": 16, "latency": 0.5}, runs=2)
    over = sum((count - 16) * exp(-12) * 12**count / factorial(count) for count in range(17, 60))
    assert 1 - row["success_rate"] == approx(over / 12, rel=0.15)


@pytest.mark.parametrize(("scale", "luck"), [(0.25, 8), (1, 0), (2.4, 1), (3, 0)])
def test_a_scaled_trace_keeps_its_shape(scaled, scale, luck):
    times = [i / 40 for i in range(40)] + [10 + i / 400 for i in range(401)]
    row = scaled(times, scale, runs=1)
    sent = row["timeline"]["sent"]
    assert row["jobs"] == round(441 * scale)
    assert (sent[0], sum(sent[10:])) == approx((40 * scale, 401 * scale), abs=luck)
    assert row["makespan_s"] == approx(12, abs=0.1)


@pytest.mark.parametrize("gap_s", [0, 0.01])
def test_small_bursts_grow_with_the_scale(scaled, gap_s):
    """Three times a burst of 5 is 15, of which 5 find a slot."""
    starts = accumulate(20 + i % 7 for i in range(100))
    times = [start + i * gap_s for start in starts for i in range(5)]
    row = scaled(times, 3, server={"capacity": 5})
    assert row["success_rate"] == approx(1 / 3, abs=0.005)


def test_copies_of_a_large_row_do_not_come_together(scaled):
    """One row in 20 is large, and the limit admits one such a minute. They come as a Poisson
    process of 0.1 a minute, so 0.1 / 1.1 of them find the limit taken."""
    draw = random.Random(2)
    times = poisson_times(2 / 3 / 60, 20000)
    rows = [f"{time},{60000 if draw.random() < 0.05 else 1},1" for time in times]
    server = {"tpm": 100000, "window": "sliding", "count_failed": False}
    row = scaled(rows, 3, "time_s,input_tokens,output_tokens", server=server)
    assert 1 - row["success_rate"] == approx(0.05 * 0.1 / 1.1, rel=0.2)


@pytest.mark.parametrize("workers", [1, 1000])
def test_a_scaled_trace_has_that_many_times_the_tokens(scaled, workers):
    rows = [f"{time},{i},0" for i, time in enumerate(poisson_times(4, 1000))]
    workload = {"workers": workers, "prices": {"input": 1e6, "output": 0}}
    row = scaled(rows, 3, "time_s,input_tokens,output_tokens", workload)
    assert row["cost"] == approx(3 * sum(range(1000)))


def test_a_task_needs_all_its_calls(simulate):
    row = simulate(
        server={"faults": [{"kind": "500", "rate": 0.1}]}, workload={"jobs": 20000, "calls": 5}
    )["no-retry"]
    assert row["success_rate"] == approx(0.9**5, abs=0.005)
    assert row["latency_s"]["p50"] == 5
    assert row["wasted_calls"] == approx(row["attempts"] - 5 * row["succeeded"])


def test_tokens_billed_but_not_used_have_a_price(simulate):
    """The task's first call is answered, its second breaks after 100 tokens and then times out."""
    row = simulate(
        server={"script": ["ok", "stream_cut", "503", "stream_stall"]},
        workload={"jobs": 1, "calls": 2, "stream": True, "prices": {"input": 2, "output": 10}},
        strategies=[{"name": "naive", "max_attempts": 3}],
    )["naive"]
    assert row["unused_tokens"] == 3 * 500 + 200 + 100 + 100
    assert row["unused_cost"] == row["cost"] == approx((1500 * 2 + 400 * 10) / 1e6)


def test_work_that_goes_on_after_a_timeout_is_billed_but_a_hang_is_not(simulate):
    row = simulate(
        server={"latency": 9, "script": ["hang"]},
        workload={"jobs": 1},
        strategies=[{"name": "naive", "max_attempts": 3, "timeout": 1}],
    )["naive"]
    assert (row["unused_tokens"], row["cost"]) == (2 * 700, None)
