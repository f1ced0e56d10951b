"""Files that a released version saved still open, whole. Never save them again with a newer one."""

import json
import shutil
import sys

import pytest
from support import ROOT, result, rows, run

FILES = ROOT / "tests/data/released"

# Each scenario's rows, or some of them, and how many jobs those have.
SCENARIOS = {
    "format-1/scenario.json": {"no-retry": 12, "full-jitter": 12},
    "0.1.0/scenario.json": {"sdk-default": 600, "adaptive": 600},
    "0.2.0/classes.json": {"live / paced": 360, "batch / paced": 900},
    "0.2.0/endpoints.json": {"retry": 1200, "failover": 1200, "failover-cooldown": 1200},
    "0.2.0/queue.json": {"one-attempt": 1950, "three-attempts": 1950, "three-on-a-budget": 1950},
    "0.2.0/twin.json": {"as-logged": 1839, "full-jitter-shared": 1839, "adaptive": 1839},
}
# Each result, and a name that its report shows.
RESULTS = {
    "format-1/run.json": "full-jitter",
    "format-1/check.json": "overload-503",
    "format-1/plan.json": "full-jitter",
    "format-1/tune.json": "full-jitter",
    "0.1.0/run.json": "adaptive",
    "0.1.0/check.json": "overload-529",
    "0.1.0/plan.json": "sdk-default",
    "0.1.0/tune.json": "p-retry",
    "0.2.0/check.json": "retry-after-seconds",
    "0.2.0/classes-run.json": "batch / paced",
    "0.2.0/endpoints-run.json": "failover-cooldown",
    "0.2.0/queue-run.json": "three-on-a-budget",
    "0.2.0/explain.json": "as-logged",
    "0.2.0/tiers-plan.json": "large",
}
SHARDED = ["format-1", "0.1.0"]
JOURNALS = {
    "format-1/journal.jsonl": {"ok": 3, "rate_limit": 2},
    "0.1.0/journal.jsonl": {"ok": 20, "rate_limit": 40},
    "0.2.0/journal.jsonl": {"ok": 3, "rate_limit": 2},
}
TIERS = "0.2.0/tiers.json"
QUICK = ["--engine", "memory", "--no-advice"]


def saved(name):
    return json.loads((FILES / name).read_text())


def shards_in(folder):
    return [f"{folder}/sweep-shard-{number}.json" for number in (1, 2)]


def test_no_file_is_left_out():
    opened = {*SCENARIOS, *RESULTS, *JOURNALS, TIERS}
    opened.update(*map(shards_in, SHARDED))
    assert {str(path.relative_to(FILES)) for path in FILES.glob("*/*.json*")} == opened


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_scenario_runs(name):
    found = rows(result("run", FILES / name, "--runs", 1, *QUICK))
    assert {row: found[row]["jobs"] for row in SCENARIOS[name]} == SCENARIOS[name]


def test_tiers_are_planned():
    """The load is 300 a minute, and the small tier allows 100."""
    flags = ["--rate", 5, "--jobs", 1500, "-s", "sdk-default", "--expect", "success_rate>=0.99"]
    [answer] = result("plan", "--tiers", FILES / TIERS, *flags)["answers"]
    assert {tier["name"]: tier["passed"] for tier in answer["tiers"]} == {
        "small": False,
        "large": True,
    }


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_is_shown_whole(tmp_path, name):
    assert result("report", FILES / name) == saved(name)
    shown = run("report", FILES / name, "--out", tmp_path, "--junit", tmp_path / "junit.xml").stdout
    assert RESULTS[name] in shown
    assert RESULTS[name] in (tmp_path / "index.html").read_text()


@pytest.mark.parametrize("folder", SHARDED)
def test_shards_merge(tmp_path, folder):
    names = shards_in(folder)
    merged = result("report", *(FILES / name for name in names), "--out", tmp_path)["points"]
    points = [point for name in names for point in saved(name)["points"]]
    assert len(merged) == len(points)
    assert all(point in merged for point in points)


@pytest.mark.parametrize("name", [name for name in RESULTS if name.endswith("run.json")])
def test_a_run_is_a_baseline(tmp_path, name):
    """The same scenario does worse with no time for any call."""
    scenario = FILES / name.replace("-run.json", ".json").replace("run.json", "scenario.json")
    workload = "classes.live.workload" if "classes" in name else "workload"
    failing = ["--set", f"{workload}.deadline=1ms", "--runs", 2, *QUICK, "--json"]
    later = tmp_path / "later.json"
    later.write_text(run("run", scenario, *failing).stdout)
    baseline = ["--baseline", FILES / name]
    assert result("report", later, *baseline, status=1)["changes"]["regressed"]
    assert not result("report", FILES / name, *baseline)["changes"]["regressed"]


@pytest.mark.parametrize(
    ("folder", "check", "fault"),
    [
        ("format-1", "bad-key", "retries-401"),
        ("0.1.0", "overload-529", "quits-on-529"),
        ("0.2.0", "quota", "retries-quota"),
    ],
)
def test_a_check_is_a_baseline(folder, check, fault):
    program = [sys.executable, "-S", ROOT / "tests/clients/quick.py"]
    flags = ["--only", check, "--baseline", FILES / folder / "check.json"]
    run("check", *flags, "--", *program)
    run("check", *flags, "--", *program, fault, status=1)


@pytest.mark.parametrize("name", JOURNALS)
def test_a_journal_is_a_report_and_a_trace(tmp_path, name):
    path = shutil.copy(FILES / name, tmp_path)
    assert result("report", path)["strategies"][0]["replies"] == JOURNALS[name]
    replayed = rows(result("run", "--trace", path, "-s", "naive"))
    assert replayed["naive"]["jobs"] == sum(JOURNALS[name].values())
