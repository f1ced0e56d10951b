"""`sweep`, `plan` and `tune` with endpoints, queues, hedges and tiers."""

import json

import pytest
from pytest import approx
from support import refusal, result, run, scenario_file

ALL = ["--expect", "success_rate>=1"]
FAILOVER = {"name": "fo", "extends": "no-retry", "route": "failover", "max_attempts": 2}
RETRIES = {**FAILOVER, "extends": "full-jitter"}
PRICES = {"input": 1, "output": 3}


def two(folder, east, west, strategies=(RETRIES,), **workload):
    endpoints = [{"name": "east", "server": east}, {"name": "west", "server": west}]
    return scenario_file(
        folder, endpoints=endpoints, workload=workload, strategies=list(strategies), runs=1
    )


def tiers(folder, *items):
    path = folder / "tiers.json"
    path.write_text(json.dumps(items))
    return path


def test_an_endpoint_needs_what_the_other_cannot_take(tmp_path):
    """100 jobs come at once. West takes 30, so east needs 70, or 100 without a route."""
    path = two(tmp_path, {}, {"rpm": 30}, [RETRIES, "no-retry"], jobs=100)
    plan = result("plan", path, "--find", "endpoints.east.server.rpm", *ALL)
    assert [(a["value"], a["safe_value"]) for a in plan["answers"]] == [(70, 70), (100, 100)]


@pytest.mark.full
def test_floors_and_ceilings_follow_the_route(tmp_path):
    path = two(tmp_path, {"rpm": 60}, {"rpm": 30}, [RETRIES, "no-retry"], rate=2, duration=60)
    flags = ["--no-advice", "--expect", "success_rate>=0.5"]
    plan = result("plan", path, "--find", "endpoints.east.server.rpm", *flags)
    assert [a["bound"] for a in plan["answers"]] == approx([120 - 30, 120])
    plan = result("plan", path, "--find", "workload.rate", *flags)
    assert [a["bound"] for a in plan["answers"]] == approx([1.5, 1], rel=0.01)


def test_windows_that_differ_are_all_tried(tmp_path):
    path = two(tmp_path, {}, {"rpm": 30, "window": "fixed"}, jobs=100)
    plan = result("plan", path, "--find", "endpoints.east.server.rpm", *ALL)
    assert (plan["window"], len(plan["answers"][0]["windows"])) == ("mixed", 3)


def test_keys_that_name_no_endpoint_are_refused(tmp_path):
    path = two(tmp_path, {}, {}, jobs=10)
    assert "endpoints.east.server.rpm" in refusal("run", path, "--rpm", 5)
    assert "endpoints.east.server.tpm" in refusal("plan", path, "--find", "server.tpm", *ALL)
    assert "east, west" in refusal("run", path, "--set", "endpoints.north.server.rpm=5")
    assert "east, west" in refusal("sweep", path, "--vary", "endpoints.north.server.rpm=5,6")
    assert "east, west" in refusal("plan", path, "--find", "endpoints.north.server.rpm", *ALL)
    assert "has none" in refusal("run", "--set", "endpoints.east.server.rpm=5")


def test_one_weight_varies(tmp_path):
    path = two(tmp_path, {}, {}, [{**FAILOVER, "route": "weighted"}], jobs=4000)
    points = result("sweep", path, "--vary", "strategies.fo.weights.east=1,3")["points"]
    sent = [point["strategies"][0]["endpoints"][0]["attempts"] for point in points]
    assert sent == approx([2000, 3000], abs=130)


def test_a_queue_must_hold_what_the_slots_do_not():
    flags = ["--rpm", 10**6, "--jobs", 30, "--set", "server.capacity=10", "-s", "no-retry"]
    (found,) = result("plan", *flags, "--find", "server.queue.size", *ALL)["answers"]
    assert found["value"] == 20


def test_the_latest_hedge_that_meets_a_latency(tmp_path):
    """East takes 20 s and west 1 s, so a hedge at d answers at d + 1."""
    slow, quick = {"latency": {"median": 20}}, {"latency": {"median": 1}}
    path = two(tmp_path, slow, quick, [RETRIES, "no-retry"], jobs=10)
    flags = ["--find", "strategies.fo.hedge_after", "--expect", "latency_s.max<=5"]
    (found,) = result("plan", path, *flags)["answers"]
    assert found["value"] == approx(4, abs=0.05)


def test_no_plan_collapses(tmp_path):
    """A rule that allows any loss would be met by one slot."""
    load = [{"for": 60, "rate": 5}, {"for": 20, "rate": 40}, {"for": 400, "rate": 5}]
    path = scenario_file(
        tmp_path,
        server={"capacity": 8, "queue": {}},
        workload={"load": load},
        strategies=[{"name": "full-jitter", "timeout": 5, "max_attempts": 3}],
        runs=1,
    )
    flags = ["--find", "server.queue.size", "--expect", "success_rate>=0.05"]
    (found,) = result("plan", path, *flags)["answers"]
    # 8 slots clear 40 places in the 5 s of the timeout, and the spike brings 800 jobs.
    assert 30 <= found["works_to"] < 800


def test_the_cheapest_tier_that_holds(tmp_path):
    """100 jobs of 500 tokens come at once."""
    path = tiers(
        tmp_path,
        {"name": "large", "price": 90, "rpm": 1000, "tpm": 500000},
        {"name": "few tokens", "price": 20, "rpm": 100, "tpm": 25000},
        {"name": "enough", "price": 30, "rpm": 100, "tpm": 50000},
        {"name": "few requests", "price": 10, "rpm": 50, "tpm": 50000},
    )
    flags = ["plan", "--tiers", path, "--jobs", 100, "--workers", 100, "-s", "no-retry", *ALL]
    (found,) = result(*flags)["answers"]
    assert (found["tier"], found["value"], found["safe_tier"]) == ("enough", 30, "enough")
    assert [tier["binds"] for tier in found["tiers"]] == [["server.rpm"], ["server.tpm"], []]
    assert "few tokens, at 20, fails: success_rate>=1 gets 0.5" in run(*flags).stdout
    assert "No tier meets" in run(*flags, "--jobs", 2000, "--workers", 2000, status=1).stdout


def test_no_tier_lives_off_its_allowance(tmp_path):
    path = tiers(tmp_path, {"name": "daily", "price": 1, "rpd": 43200})
    plan = result("plan", "--tiers", path, "--rate", 1, "-s", "no-retry", *ALL, status=1)
    assert "200%" in plan["answers"][0]["tiers"][0]["reason"]


def test_a_tier_allows_for_max_tokens_under_any_window(tmp_path):
    """200 requests in 40 s, which may each reserve 4,096 tokens. A window must hold them all, and a
    bucket about 60 / 100 of them, since it refills meanwhile."""
    ladder = {"few": 200 * 1000, "most": 160 * 4096, "all": 200 * 4096}
    path = tiers(tmp_path, *({"name": n, "price": tpm, "tpm": tpm} for n, tpm in ladder.items()))
    load = ["--rate", 5, "--set", "workload.duration=40", "--set", "workload.input_tokens=1000"]
    [answer] = result("plan", "--tiers", path, *load, "-s", "no-retry", *ALL)["answers"]
    [reserved] = answer["unknowns"]
    assert (answer["safe_tier"], reserved["tier"], reserved["safe_tier"]) == tuple(ladder)


def test_tiers_of_one_endpoint(tmp_path):
    path = tiers(tmp_path, *({"name": f"t{n}", "price": n, "rpm": n} for n in (69, 70, 100)))
    flags = ["plan", two(tmp_path, {}, {"rpm": 30}, jobs=100), "--tiers", path, *ALL]
    assert result(*flags, "--endpoint", "east")["answers"][0]["tier"] == "t70"
    assert "--endpoint east" in refusal(*flags)
    assert "east, west" in refusal(*flags, "--endpoint", "north")


def test_bad_tiers_are_refused(tmp_path):
    good = {"name": "a", "price": 1, "rpm": 5}
    for items, cause in [
        ([], "expected a list"),
        ([3], "needs a name"),
        ([{**good, "price": -1}], "a price"),
        ([good, good], "twice"),
        ([{**good, "rmp": 5}], "unknown key"),
    ]:
        assert cause in refusal("plan", "--tiers", tiers(tmp_path, *items), *ALL)


def test_tune_fails_over_from_a_dead_endpoint(tmp_path):
    dead = {"faults": [{"kind": "503"}]}
    path = two(tmp_path, dead, {}, ["full-jitter", "sdk-default"], jobs=50, prices=PRICES)
    tuned = result("tune", path)
    assert "route" in tuned["winner"]["settings"]
    assert tuned["winner"]["cost"] > 0
    assert tuned["libraries"][0]["snippet"] is None


def test_tune_gives_an_sdk_a_timeout_and_no_hedge(tmp_path):
    server = {"faults": [{"kind": "hang", "rate": 0.1}]}
    path = scenario_file(tmp_path, server=server, workload={"jobs": 100}, runs=1)
    flags = ["-s", "sdk-default", "-s", "full-jitter", "--expect", "latency_s.max<=30"]
    tuned = result("tune", path, *flags)
    assert ", timeout=" in tuned["libraries"][0]["snippet"]
    hedged = [c["settings"] for c in tuned["candidates"] if "hedge_after" in c["settings"]]
    assert {settings["extends"] for settings in hedged} == {"full-jitter"}


def test_tune_leaves_alone_what_cannot_matter():
    tuned = result("tune", "outage-503", "-s", "full-jitter")
    keys = {key for candidate in tuned["candidates"] for key in candidate["settings"]}
    assert not keys & {"timeout", "hedge_after", "route"}


@pytest.mark.full
def test_a_large_sweep_has_a_small_page_with_its_cost(tmp_path):
    path = scenario_file(tmp_path, workload={"jobs": 4, "prices": PRICES}, runs=1)
    grid = ["--vary", "server.rpm=1..40:1", "--vary", "workload.workers=1..30:1"]
    shown = run("sweep", path, *grid, "--no-advice", "--out", tmp_path / "out").stdout
    assert "The cost of a run" in " ".join(shown.split())
    (page,) = (tmp_path / "out").glob("*.html")
    assert page.stat().st_size < 5e6


def test_a_tier_that_only_a_short_load_fits_is_not_called_safe(tmp_path):
    path = tiers(tmp_path, {"name": "half", "price": 1, "rpm": 60})
    load = ["--rate", 2, "--set", "workload.duration=5m", "--expect", "makespan_s<=3600"]
    said = " ".join(run("plan", "--tiers", path, *load, "-s", "paced").stdout.split())
    assert "only for this load" in said and "is safe" not in said
    findings = result("run", "--rpm", 60, *load, "-s", "paced")["findings"]
    assert "backlog" in [each["kind"] for each in findings]
