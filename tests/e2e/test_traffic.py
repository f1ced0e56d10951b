"""Classes on one key, loads that change, scaled traces, tasks and prices."""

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
    assert "each class has its own" in refusal("run", path, "--workers", 3)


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


@pytest.mark.parametrize("scale", [0.25, 3])
def test_a_scaled_trace_keeps_its_shape(simulate, tmp_path, scale):
    times = [i / 40 for i in range(40)] + [10 + i / 400 for i in range(401)]
    trace = tmp_path / "trace.csv"
    trace.write_text("time_s\n" + "\n".join(map(str, times)))
    row = simulate(workload={"trace": str(trace), "scale": scale})["no-retry"]
    sent = row["timeline"]["sent"]
    assert row["jobs"] == round(441 * scale)
    assert (sum(sent[:10]), sum(sent[10:])) == approx((40 * scale, 401 * scale), abs=1)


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
