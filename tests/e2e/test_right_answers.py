"""Verdicts, gates, plans and baselines near a limit, where a short or lucky run misleads."""

import json
import re
import subprocess

import pytest
from pytest import approx
from support import command, refusal, result, rows, run, scenario_file

MEMORY = ["--engine", "memory"]
NEARLY_ALL = ["--expect", "success_rate>=0.999"]
NEAR_COLLAPSE = ["--rpm", 600, "--rate", 9, "--jobs", 6000, "--set", "server.window=sliding"]


def words(*args, **options):
    return " ".join(run(*args, **options).stdout.split())


@pytest.mark.parametrize(
    "flags",
    [["--rpm", 60, "--rate", 1.1, "--jobs", 1000], [*NEAR_COLLAPSE, "-s", "sdk-default"]],
)
def test_the_winner_is_never_one_that_loses_more_jobs(flags):
    found = result("run", *MEMORY, *flags, "-s", "no-retry", "-s", "adaptive", "--no-advice")
    assert found["advice"]["best"] == "adaptive"


def test_a_little_latency_does_not_buy_many_times_the_waste():
    found = result("run", "quota", *MEMORY)
    least = min(row["wasted_calls"] for row in found["strategies"])
    assert rows(found)[found["advice"]["best"]]["wasted_calls"] == least


def test_the_verdict_comes_first_and_equal_runs_give_no_interval():
    shown = words("run", *MEMORY, "-s", "adaptive", "-s", "naive", "--verbose")
    assert shown.index("Verdict") < shown.index("makespan")
    assert not re.search(r"±0\b(?!\.)", shown)
    assert "no loss in 3,000 jobs" in shown
    assert "losses above 0.1%" in shown  # 1 - 0.05^(1/n)


@pytest.mark.parametrize(
    ("limit", "times"),
    [("rpm=600", 2), ("rpm=1194", 1.005), ("tpm=300000", 2), ("rpd=864000", 2)],
)
@pytest.mark.parametrize("strategy", ["sdk-default", "paced"])
def test_a_load_above_a_limit_never_passes(limit, times, strategy):
    flags = ["--rate", 20, "--set", f"server.{limit}", "-s", strategy, "--runs", 1, "--no-advice"]
    found = result("run", *flags, *NEARLY_ALL, status=1)
    assert found["strategies"][0]["long_run"]["utilisation"] == approx(times, abs=0.001)
    assert found["strategies"][0]["long_run"]["success_rate"] <= 1 / times + 1e-6


@pytest.mark.parametrize("cap", [["--rpm", 540], ["--workers", 9]])
def test_a_queue_that_grows_has_no_latency_to_promise(cap):
    flags = ["--rate", 10, *cap, "-s", "paced", "--runs", 1, "--expect", "latency_s.p99<9999"]
    assert "no bound, since the queue grows" in words("run", *flags, status=1)


def test_a_load_that_the_user_bounds_may_live_off_the_bucket():
    flags = ["--rpm", 600, "--rate", 20, "-s", "no-retry", *MEMORY, *NEARLY_ALL]
    assert rows(result("run", *flags, "--jobs", 500))["no-retry"]["jobs"] == 500
    row = rows(result("run", *flags, "--set", "workload.duration=25s"))["no-retry"]
    assert (row["jobs"], row["makespan_s"]) == (500, approx(26, abs=0.5))


def test_a_duration_needs_a_rate_and_replaces_jobs(tmp_path):
    assert "needs a rate" in refusal("run", "--set", "workload.duration=1m")
    path = scenario_file(tmp_path, workload={"rate": 2, "jobs": 7, "duration": 60})
    assert "leave jobs out" in refusal("run", path)
    found = result("run", "outage-503", "--set", "workload.duration=1m", "-s", "naive")
    assert found["scenario"]["workload"]["jobs"] == 5 * 60


def test_an_outage_is_not_diluted_by_an_hour_of_calm():
    """20 s of the five minutes are lost."""
    found = result("run", "outage-503", "--rate", 8, "-s", "no-retry", *MEMORY)
    assert found["strategies"][0]["success_rate"] == approx(1 - 20 / 300, abs=0.01)


ONE_OFFS = ['server.script=["503"]', "server.quota.requests=100000000", "server.faults.1.rate=1"]


@pytest.mark.parametrize("one_off", ONE_OFFS)
@pytest.mark.full
def test_a_one_off_event_does_not_hide_the_long_run(one_off):
    """With 10% of requests failing, 9.7 jobs a second need 10.8 requests, of the 10 allowed."""
    faults = '[{"kind": "503", "rate": 0.1}, {"kind": "503", "until": 1}]'
    flags = ["--rpm", 600, "--rate", 9.7, "--set", f"server.faults={faults}", "--set", one_off]
    run(
        "run",
        *flags,
        "-s",
        "sdk-default",
        "--no-advice",
        "--expect",
        "success_rate>=0.99",
        status=1,
    )


def test_a_load_that_lasts_outlasts_its_quota_and_the_batch_beside_it(tmp_path):
    flags = ["-s", "no-retry", "--no-advice", "--runs", 1]
    run("run", "--rate", 5, "--set", "server.quota.requests=2000", *flags, *NEARLY_ALL, status=1)
    classes = [
        {"name": "live", "workload": {"rate": 3}},
        {"name": "batch", "workload": {"jobs": 10000, "workers": 8}},
    ]
    live, batch = result("run", scenario_file(tmp_path, classes=classes), *flags)["strategies"]
    assert live["makespan_s"] > batch["makespan_s"] == 10000 / 8


@pytest.mark.parametrize(
    ("flags", "rule"),
    [
        (["--rate", 5.05, "--workers", 5], "latency_s.p99<120"),
        (["--rate", 40, "--set", "server.rpd=2000000"], "wasted_calls<=0"),
    ],
)
def test_an_overload_too_slow_for_a_run_to_show_fails_by_arithmetic(flags, rule):
    run("run", *flags, "-s", "no-retry", "--runs", 1, "--no-advice", "--expect", rule, status=1)


def test_a_peak_above_the_limit_is_no_collapse(tmp_path):
    load = [{"for": "20m", "rate": 1}, {"for": "6m", "rate": 20}]
    path = scenario_file(tmp_path, server={"rpm": 600}, workload={"load": load})
    (row,) = result("run", path, "-s", "full-jitter", "--no-advice")["strategies"]
    assert (row["success_rate"] < 0.5, row["collapsed_runs"]) == (True, 0)


def test_a_report_replaces_no_file_of_another_kind(tmp_path):
    trace = tmp_path / "day.csv"
    trace.write_text("time,input_tokens,output_tokens\n2030-01-01 09:00,9,9\n")
    path = scenario_file(tmp_path, workload={"trace": "day.csv"})
    assert "would be overwritten" in refusal("run", path, "--junit", trace)


def planned(key, *flags):
    (answer,) = result("plan", "--find", key, "-s", "sdk-default", *flags)["answers"]
    return answer


def test_a_plan_for_a_rate_is_for_a_load_that_lasts():
    flags = [*NEARLY_ALL, "--no-advice", "--runs", 1]
    assert 1800 <= planned("server.rpm", "--rate", 30, *flags)["value"] <= 1900
    assert 19 <= planned("workload.rate", "--rpm", 1200, *flags)["value"] < 20


def test_a_plan_keeps_the_batch_unless_a_rule_allows_losses():
    """500 jobs in 30 s need 500 requests from a bucket that starts full and refills by half."""
    flags = ["--jobs", 500, "--rpm", 600, "--workers", 64, "--expect", "makespan_s<=30"]
    answer = planned("server.rpm", *flags)
    assert answer["value"] >= 500 / 1.5
    assert answer["rows"][0]["worst"]["success_rate"] == 1
    assert planned("server.rpm", *flags, "--expect", "success_rate>=0.5")["value"] < 500 / 1.5


def test_a_plan_near_a_collapse_holds_on_other_seeds_and_windows():
    load = ["--rate", 3, "--jobs", 1500]
    answer = planned("server.rpm", *load, *NEARLY_ALL)
    for window in ["bucket", "sliding", "fixed"]:
        flags = ["--rpm", answer["safe_value"], "--set", f"server.window={window}", "--runs", 200]
        run("run", *load, *flags, "-s", "sdk-default", "--seed", 77, "--no-advice", *NEARLY_ALL)


def test_a_plan_gives_the_safe_figure_unless_the_window_is_known():
    flags = ["plan", "--find", "server.rpm", "--rpm", 9, "--jobs", 40, "-s", "no-retry"]
    shown = words(*flags, *NEARLY_ALL)
    assert "plan for 40 requests a minute" in shown
    assert "strategy bucket sliding fixed any window" in shown
    assert "plan for" not in words(*flags, *NEARLY_ALL, "--set", "server.window=fixed")


def saved(path, *flags):
    path.write_text(json.dumps(result("run", *MEMORY, "--no-advice", *flags)))
    return path


def test_switching_retries_off_is_a_regression_and_nothing_is_better(tmp_path):
    old = saved(tmp_path / "old", "-s", "sdk-default")
    off = ["--set", "strategies.sdk-default.max_attempts=1"]
    new = saved(tmp_path / "new", "-s", "sdk-default", *off)
    assert "REGRESSION: 1 worse and 0 better" in words("report", new, "--baseline", old, status=1)


def test_loads_that_last_are_compared_by_what_lasts(tmp_path):
    flags = ["-s", "no-retry", "--runs", 1, "--set", "server.rpd=1728000"]
    flags += ["--set", "server.count_failed=false"]
    old = saved(tmp_path / "old", *flags, "--rate", 15)
    run("report", saved(tmp_path / "less", *flags, "--rate", 12), "--baseline", old)
    over = saved(tmp_path / "over", *flags, "--rate", 25)
    assert "long run went from 100% to 80.0%" in words("report", over, "--baseline", old, status=1)


@pytest.mark.parametrize("seed", [1, 2])
def test_a_collapse_in_some_runs_is_a_regression(tmp_path, seed):
    old = saved(tmp_path / "old", *NEAR_COLLAPSE, "-s", "sdk-default", "--rpm", 900, "--seed", seed)
    new = saved(tmp_path / "new", *NEAR_COLLAPSE, "-s", "sdk-default")
    run("report", new, "--baseline", old, status=1)


def test_the_clients_own_caps_are_named_when_they_set_the_pace():
    shown = words("run", "--rpm", 10**5, "-s", "naive")
    assert "The bottleneck of naive is the 32 workers" in shown
    assert "p99 of 8.00 s in place of 31.0 s" in shown  # the 990th job, in rounds of 128 or 32
    slow = ["--rate", 50, "--jobs", 3000, "--set", "server.latency=5s", "-s", "full-jitter-shared"]
    assert "its own `concurrency`" in words("run", *slow, "--rpm", 10**5)
    swept = words("sweep", "--rpm", 9, "--vary", "server.rpm=100,100000", "-s", "adaptive")
    assert "In 1 row, starting with adaptive at server.rpm=100,000, the workers are" in swept
    assert "bottleneck" not in words("run", "--rpm", 100, "-s", "adaptive")


@pytest.mark.full
def test_only_built_in_scenarios_use_real_http_unless_asked():
    big = ["--rpm", 500, "--jobs", 10000, "--no-advice"]
    assert result("run", *big)["engine"] == "memory"
    assert result("run", "--rpm", 500, "--jobs", 10)["engine"] == "memory"
    assert result("run", "--rpm", 500, "--jobs", 10, "--engine", "http")["engine"] == "http"
    assert result("run", "batch")["engine"] == "http"


@pytest.mark.full
def test_long_work_shows_plain_progress_when_not_on_a_terminal():
    flags = ["--rate", 1000, "--find", "server.rpm", "--runs", 1000, *NEARLY_ALL]
    with subprocess.Popen(command("plan", *flags), stderr=subprocess.PIPE, text=True) as process:
        line = process.stderr.readline()
        process.kill()
    assert re.fullmatch(r"Working for \d+ s.*\n", line)
    assert "\033" not in line


def test_a_fault_that_comes_too_late_is_named():
    late = ["--set", 'server.faults=[{"kind": "503", "from": "10m"}]', "--jobs", 64]
    assert "The fault from 600 s never struck" in words("run", *late)


def test_a_winner_that_fails_now_and_then_is_not_trusted():
    """Each job is lost with a chance of 0.4^3, so one of 100 runs loses its only job."""
    flags = ["--set", 'server.faults=[{"kind": "503", "rate": 0.4}]', "--jobs", 1, "--runs", 9]
    shown = words("run", *flags, "-s", "no-retry", "-s", "sdk-default", "--seed", 2)
    assert "worst had 0% success" in shown or "worst run had 0% success" in shown


def test_a_reservation_that_can_never_fit_is_named():
    flags = ["--set", "server.dialect=bedrock", "--set", "workload.max_tokens=64000", "--jobs", 5]
    shown = words("run", "--tpm", 60000, *flags, "-s", "no-retry")
    assert "100% of the jobs can never be served: one takes 64,500 tokens" in shown


@pytest.mark.parametrize(
    ("quota", "lasts"),
    [
        ({"requests": 100_000}, False),
        ({"requests": 5_000_000}, False),
        ({"requests": 5_400_000}, True),
        ({"tokens": 1e9}, False),
        ({"tokens": 1e10}, True),
    ],
)
def test_a_load_that_lasts_passes_only_if_its_quota_lasts_a_month(quota, lasts):
    """Two jobs a second are 5,184,000 requests in 30 days, and 3.6 billion tokens at 700 each."""
    flags = ["--rate", 2, "--set", f"server.quota={json.dumps(quota)}", "--runs", 1]
    run("run", *flags, "-s", "no-retry", "--expect", "success_rate>=0.99", status=int(not lasts))


def test_the_winner_of_a_load_that_lasts_is_that_of_the_long_run():
    """A day allows 1.04 requests a job, and a fifth fail. Quick retries spend it on refusals."""
    server = ["--set", "server.rpd=180000", "--set", 'server.faults=[{"kind":"503","rate":0.2}]']
    strategies = ["-s", "naive", "-s", "sdk-patient", "-s", "adaptive"]
    report = words("run", "--rate", 2, "--runs", 2, *server, *strategies)
    assert "adaptive did best" in report
    assert "does as well" not in report
