"""Laws that every answer obeys, on seeded random scenarios.

Each law takes a source of random numbers and raises AssertionError where it is broken.
`make audit` runs this file; tests/e2e/test_laws.py runs a quick share.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

RETRYLAB = os.environ.get("RETRYLAB", str(Path(__file__).parents[2] / "build/retrylab"))
STRATEGIES = ["no-retry", "sdk-default", "sdk-patient", "full-jitter", "adaptive", "paced"]
WINDOWS = ["bucket", "sliding", "fixed"]
FIGURES = ["jobs", "succeeded", "attempts", "wasted_calls", "makespan_s", "latency_s"]
SEEDS = 100


def ask(command, scenario, *flags):
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(scenario, file)
        file.flush()
        done = subprocess.run(
            [RETRYLAB, command, file.name, "--engine", "memory", *map(str, flags)],
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout) if "--json" in flags else " ".join(done.stdout.split())


def some_system(random):
    """A load of between a half and twice its limit."""
    rate = random.choice([1, 2, 5])
    server = {"rpm": round(60 * rate * random.uniform(0.5, 2)), "latency": random.choice([0.2, 2])}
    if random.random() < 0.5:
        server["window"] = random.choice(WINDOWS)
    if random.random() < 0.5:
        server["faults"] = [{"kind": 503, "rate": random.choice([0.02, 0.2])}]
    workload = random.choice(
        [{"rate": rate}, {"rate": rate, "duration": 90}, {"jobs": 100 * rate, "workers": 20}]
    )
    return server, workload


def figures(row):
    return {name: row[name] for name in FIGURES}


def outcomes(result):
    return [rule["passed"] for rule in result["expectations"]]


def a_row_stands_alone(random):
    """A strategy's row, and whether it meets a rule, do not depend on the others listed."""
    server, workload = some_system(random)
    if random.random() < 0.5:  # just over a limit, where the length of the run matters most
        workload = {"rate": server["rpm"] / 60 * random.uniform(1.01, 1.05)}
    own, *others = random.sample(STRATEGIES, 3)
    system = random.choice([{"server": server}, {"endpoints": [{"name": "a", "server": server}]}])
    rule = f"{own}:success_rate>={random.choice([0.4, 0.8, 0.99])}"
    scenario = {**system, "workload": workload, "runs": 2, "expect": [rule]}
    alone, listed = (
        ask("run", {**scenario, "strategies": names}, "--json", "--no-advice")
        for names in ([own], [own, *others])
    )
    assert alone["strategies"][0] == listed["strategies"][0], scenario
    assert outcomes(alone) == outcomes(listed), scenario


def spelling_is_nothing(random):
    """One system as `server`, as one endpoint and as one class: the same figures and verdict."""
    server, workload = some_system(random)
    rest = {"strategies": random.sample(STRATEGIES, 2), "runs": 2, "expect": ["success_rate>=0.9"]}
    servers = [{"server": server}, {"endpoints": [{"name": "a", "server": server}]}]
    loads = [{"workload": workload}, {"classes": [{"name": "c", "workload": workload}]}]
    answers = []
    for spelling in ({**s, **w} for s in servers for w in loads):
        result = ask("run", {**spelling, **rest}, "--json")
        order = [name.split(" / ")[-1] for name in result["advice"]["order"]]
        kinds = [finding["kind"] for finding in result.get("findings", [])]
        answers.append(([*map(figures, result["strategies"])], outcomes(result), order, kinds))
    assert all(answer == answers[0] for answer in answers), (server, workload, rest)


def a_plan_is_within_bounds(random):
    """A lasting load needs what it sends, at most a minute's peak, and no less when it grows."""
    rest = {
        "server": {"window": random.choice(WINDOWS), "count_failed": random.random() < 0.5},
        "strategies": [random.choice(STRATEGIES)],
        "expect": ["success_rate>=0.999"],
        "runs": 1,
    }
    rates = [random.choice([0.5, 1]), random.choice([2, 3])]
    needs = []
    for rate in rates:
        scenario = {**rest, "workload": {"rate": rate}}
        plan = ask("plan", scenario, "--find", "server.rpm", "--json", "--no-advice")
        needs.append(plan["answers"][0]["value"])
        # No minute of Poisson arrivals is eight standard deviations above the mean.
        mean = 60 * rate
        assert 0.999 * mean <= needs[-1] <= mean + 8 * mean**0.5, (scenario, needs)
    assert needs == sorted(needs), rest


def no_tier_rests_on_a_growing_queue(random):
    """A client that waits for ever loses nothing on any tier, but only one above the load lasts."""
    rate = random.choice([1, 2, 4])
    tiers = [
        {"name": name, "price": price, "rpm": round(60 * rate * share)}
        for price, (name, share) in enumerate([("tiny", random.uniform(0.05, 0.7)), ("right", 2)])
    ]
    with tempfile.TemporaryDirectory() as folder:
        trace, listed = Path(folder, "trace.csv"), Path(folder, "tiers.json")
        times = (f"{1711013400 + i / rate},9,9\n" for i in range(1200 * rate))
        trace.write_text("time,input_tokens,output_tokens\n" + "".join(times))
        listed.write_text(json.dumps(tiers))
        scenario = {"strategies": ["adaptive"], "expect": ["success_rate>=0.999"], "runs": 1}
        plan = ask("plan", scenario, "--trace", trace, "--tiers", listed, "--json", "--no-advice")
    assert plan["answers"][0]["tier"] == "right", (rate, tiers)


def a_short_load_leaves_no_backlog(random):
    """Under a window, n minutes of load get n limits' worth, so the rest would be left waiting."""
    minutes, rate = random.randint(1, 3), random.choice([3, 5])
    scenario = {
        "server": {"window": random.choice(["sliding", "fixed"])},
        "workload": {"rate": rate, "duration": 60 * minutes},
        "strategies": ["adaptive"],
        "expect": ["success_rate>=0.99"],
        "runs": 1,
    }
    plan = ask("plan", scenario, "--find", "server.rpm", "--json", "--no-advice")
    assert plan["answers"][0]["value"] >= 0.8 * 60 * rate, scenario


def retries_count_against_a_limit(random):
    """If a share p fails and is retried, a load needs 1 / (1 - p) times its own requests."""
    lost = random.choice([0.05, 0.1, 0.2])
    count, route = random.choice([(1, {}), (2, {"route": "round-robin"})])
    fault = {"kind": random.choice([429, 503]), "rate": lost}
    server = {"rpm": int(0.985 * 60 / (1 - lost) / count), "faults": [fault]}
    scenario = {
        "endpoints": [{"name": f"e{i}", "server": server} for i in range(count)],
        "workload": {"rate": 1},
        "strategies": [{"name": "ours", "extends": "adaptive", **route}],
        "expect": ["success_rate>=0.999", "latency_s.p99<3000"],
    }
    assert outcomes(ask("run", scenario, "--json", "--no-advice")) == [False, False], scenario


def backoff_counts_against_workers(random):
    """By Little's law, workers must cover each job's answer and its waits between attempts."""
    rate, lost, wait_s = random.choice([1, 2]), random.choice([0.1, 0.2]), random.choice([1, 2])
    workers = random.randint(4, 9) * rate
    latency_s = 1.01 * workers / rate - wait_s * lost / (1 - lost)
    fault = {"kind": 503, "rate": lost, "retry_after": wait_s}
    scenario = {
        "server": {"latency": round(latency_s, 3), "faults": [fault]},
        "workload": {"rate": rate},
        "strategies": ["sdk-patient"],
        "expect": ["success_rate>=0.999"],
    }
    plan = ask("plan", scenario, "--find", "workload.workers", "--json", "--no-advice")
    assert plan["answers"][0]["value"] == workers + 1, scenario
    scenario |= {"server": {"latency": workers / rate}, "expect": ["latency_s.p99<1000"]}
    full = ask("run", scenario, "--workers", workers, "--json", "--no-advice")
    assert outcomes(full) == [False], scenario


def advice_harms_no_other_class(random):
    """Workers that are advised for a batch lose none of the chat on its key."""
    chat = {"name": "chat", "strategy": "no-retry", "workload": {"rate": 2, "duration": 300}}
    batch = {"name": "batch", "workload": {"jobs": 1500, "workers": random.randint(2, 4)}}
    server = {"rpm": random.choice([400, 500, 600, 3000]), "count_failed": False}
    scenario = {"server": server, "classes": [chat, batch], "strategies": ["sdk-patient"]}
    before = ask("run", scenario, "--json", "--runs", 1)["strategies"]
    advice = before[1].get("bottleneck") or {}
    assert advice or server["rpm"] < 3000, scenario
    batch["workload"]["workers"] = advice.get("workers") or batch["workload"]["workers"]
    after = ask("run", scenario, "--json", "--runs", 1)["strategies"]
    assert after[0]["success_rate"] >= before[0]["success_rate"], scenario


def the_long_run_is_what_follows_the_last_event(random):
    """An outage that ends leaves no lasting mark, and one that stays cannot be put off."""
    minutes = random.choice([3, 10, 50, 120])
    patient = {"name": "ours", "extends": "full-jitter", "max_attempts": 1000, "max_elapsed": "9h"}
    ends = {"kind": 503, "from": "1m", "until": f"{1 + minutes}m"}
    scenario = {
        "server": {"faults": [ends]},
        "workload": {"rate": 1, "workers": random.randint(2, 8)},
        "strategies": [patient],
        "expect": ["success_rate>=0.99", "latency_s.p99<20000"],
        "runs": 1,
    }
    assert outcomes(ask("run", scenario, "--json", "--no-advice")) == [True, True], scenario
    scenario["server"] = {"faults": [ends | {"until": "90s"}], "rpd": 90000}
    scenario["workload"]["workers"] = 100
    assert outcomes(ask("run", scenario, "--json", "--no-advice")) == [True, True], scenario
    stays = {"kind": 503, "from": f"{minutes}m"}
    scenario = {
        "endpoints": [
            {"name": "first", "server": {"faults": [stays]}},
            {"name": "spare", "server": {"rpm": random.randint(45, 58)}},
        ],
        "workload": {"rate": 1},
        "strategies": [{"name": "ours", "extends": "adaptive", "route": "failover"}],
        "expect": scenario["expect"],
        "runs": 1,
    }
    assert outcomes(ask("run", scenario, "--json", "--no-advice"))[0] is False, scenario


def no_rule_excuses_a_queue_that_lasts(random):
    """A client that drops nothing needs room for the whole load, whatever losses are allowed."""
    rate = random.choice([0.5, 1])
    scenario = {
        "workload": {"rate": rate},
        "strategies": ["paced"],
        "expect": [f"success_rate>={random.choice([0.3, 0.6, 0.9])}"],
        "runs": 1,
    }
    plan = ask("plan", scenario, "--find", "server.rpm", "--json", "--no-advice")
    assert plan["answers"][0]["value"] > 60 * rate, scenario


def an_event_hides_no_collapse(random):
    """One more job, or one more fault, does not make a load that lasts look better."""
    live = {"name": "live", "workload": {"rate": 2}}
    server = {"rpm": random.randint(150, 156), "window": "sliding"}
    calm = {"server": server, "classes": [live], "strategies": ["sdk-default"], "runs": 10}
    event = random.choice(
        [
            {"classes": [live, {"name": "batch", "workload": {"jobs": 1}}]},
            {"server": {**server, "script": ["503"]}},
        ]
    )
    before, after = (
        ask("run", scenario, "--json", "--no-advice")["strategies"][0]["long_run"]["success_rate"]
        for scenario in (calm, calm | event)
    )
    # When a collapse comes is a matter of chance, so only the size of the loss is compared.
    assert 1 - after >= (1 - before) / 2 - 0.01, (calm, event)


def a_daily_allowance_hides_nothing(random):
    """With a fallback that misses the deadline, a load gets no more than its limit."""
    rate, share, lost = random.choice([4, 8]), random.uniform(0.3, 0.9), random.choice([0, 0.2])
    first = {"rpd": round(86400 * rate * share), "faults": [{"kind": 503, "rate": lost}]}
    scenario = {
        "endpoints": [{"name": "a", "server": first}, {"name": "b", "server": {"latency": 20}}],
        "workload": {"rate": rate, "deadline": 10},
        "strategies": [{"name": "over", "extends": "full-jitter", "route": "failover"}],
        "expect": [f"success_rate>={share + 0.02}"],
        "runs": 1,
    }
    assert outcomes(ask("run", scenario, "--json", "--no-advice")) == [False], scenario


def a_batch_spends_the_days_allowance(random):
    """Under a window, a load that lasts gets what a batch has left of the day's limit."""
    daily, share = random.randint(90_000, 100_000), random.choice([0.9, 0.95, 1.05, 1.1])
    jobs = max(1, round(daily - 86400 * share))
    night = [{"for": 3600, "rate": jobs / 3600}, {"for": "23h", "rate": 0}]
    batch = random.choice([{"jobs": jobs, "workers": 50}, {"load": 2 * night + night[:1]}])
    server = {"rpd": daily, "window": random.choice(["sliding", "fixed"]), "count_failed": False}
    scenario = {
        "server": server,
        "classes": [
            {"name": "live", "workload": {"rate": 1}},
            {"name": "batch", "workload": batch},
        ],
        "strategies": ["sdk-patient"],
        "expect": ["success_rate>=0.99"],
        "runs": 1,
    }
    assert outcomes(ask("run", scenario, "--json", "--no-advice")) == [share > 1, True], scenario


def allowances_are_spent_one_after_another(random):
    """Failover uses a day's or a month's allowance up first, and then has only the spare."""
    rate, first, spare = 5, random.uniform(0.2, 0.8), random.choice([0.3, 0.6, 2])
    daily = {"rpd": round(86400 * rate * first), "window": "fixed"}
    monthly = {"quota": {"requests": round(30 * 86400 * rate * first), "restore_at": "720h"}}
    limit = {"rpm": round(60 * rate * spare), "window": "fixed"}
    scenario = {
        "endpoints": [
            {"name": "a", "server": random.choice([daily, monthly])},
            {"name": "b", "server": limit},
        ],
        "workload": {"rate": rate},
        "strategies": [
            {"name": "s", "extends": "sdk-default", "route": "failover", "max_attempts": 2}
        ],
        "expect": ["latency_s.p99<5"],
        "runs": 1,
    }
    result = ask("run", scenario, "--json", "--no-advice")
    success = result["strategies"][0]["long_run"]["success_rate"]
    assert abs(success - first - (1 - first) * min(1, spare)) < 0.01, (scenario, success)
    assert outcomes(result) == [spare > 1], scenario


def a_spare_needs_whole_days_once_a_quota_is_spent(random):
    """It gets nothing for some days, and then the whole load on each."""
    spent, share = random.uniform(0.1, 0.8), random.choice([0.6, 0.9, 1.1])
    spare = {"rpd": round(86400 * share), "window": "fixed", "count_failed": False}
    scenario = {
        "endpoints": [
            {"name": "a", "server": {"quota": {"requests": round(30 * 86400 * spent)}}},
            {"name": "b", "server": spare},
        ],
        "workload": {"rate": 1},
        "strategies": [{"name": "s", "extends": "full-jitter", "route": "failover"}],
        "runs": 1,
    }
    row = ask("run", scenario, "--json", "--no-advice")["strategies"][0]
    success = spent + (1 - spent) * min(1, share)
    assert abs(row["long_run"]["success_rate"] - success) < 0.015, scenario


def a_daily_plan_allows_for_a_busy_day(random):
    """A day's arrivals are Poisson, and one day in 740 is three deviations above their mean."""
    rate = random.choice([0.02, 0.1, 0.5])
    scenario = {
        "server": {"window": random.choice(["sliding", "fixed"])},
        "workload": {"rate": rate},
        "strategies": ["sdk-default"],
        "expect": ["success_rate>=0.999"],
        "runs": 1,
    }
    plan = ask("plan", scenario, "--find", "server.rpd", "--json", "--no-advice")
    mean = 86400 * rate
    assert 3 <= (plan["answers"][0]["value"] - mean) / mean**0.5 <= 6, scenario


def calls_in_vain_spend_an_allowance(random):
    """Half of the replies outlast the median, and a hedge or a retry then is charged as well."""
    again, calls = random.choice([({"hedge_after": 2}, 1.5), ({"timeout": 2}, 2)])
    need, share = 86400 * calls, random.choice([0.8, 0.9, 1.1])
    size = round(need * share)
    limit = random.choice(
        [
            {"rpd": size},
            {"tpd": 700 * size},
            {"quota": {"requests": 30 * size}},
            {"quota": {"tokens": 30 * 800 * size}},
        ]
    )
    server = {"window": "fixed", "count_failed": random.random() < 0.5, **limit}
    scenario = {
        "server": server | {"latency": {"median": 2, "p99": 20}},
        "workload": {"rate": 1, "input_tokens": 700, "output_tokens": 100},
        "strategies": [{"name": "s", "extends": "full-jitter", "max_attempts": 12, **again}],
        "runs": 1,
    }
    success = ask("run", scenario, "--json", "--no-advice")["strategies"][0]["long_run"][
        "success_rate"
    ]
    assert abs(success - min(1, share)) < 0.03, (scenario, success)


def an_endpoint_that_is_down_carries_nothing(random):
    """What an outage loses is no collapse, and its spare needs room for the whole load."""
    rate = random.choice([1, 2])
    stays = {"kind": random.choice([429, 503]), "from": f"{random.randint(1, 10)}m"}
    first = {"rpm": 120 * rate, "faults": [stays]}
    scenario = {"server": first, "workload": {"rate": rate, "duration": "20m"}, "runs": 1}
    rows = ask("run", scenario, "--json", "--no-advice")["strategies"]
    assert not any(row["collapsed_runs"] for row in rows), scenario
    scenario = {
        "endpoints": [{"name": "a", "server": first}, {"name": "b", "server": {"rpm": 1}}],
        "workload": {"rate": rate},
        "strategies": [{"name": "ours", "extends": "adaptive", "route": "failover"}],
        "expect": ["success_rate>=0.99"],
        "runs": 1,
    }
    plan = ask("plan", scenario, "--find", "endpoints.b.server.rpm", "--json", "--no-advice")
    assert plan["answers"][0]["value"] >= 60 * rate, scenario


def rare_hangs_count_by_their_mean(random):
    """By Little's law a queue for workers grows if, and only if, their mean use is over 1."""
    workers, use = random.randint(5, 8), random.choice([0.7, 0.75, 1.4])
    hang = {"kind": "hang", "rate": (use * workers / 2 - 1) / 600}  # the SDK's timeout
    scenario = {
        "server": {"faults": [hang]},
        "workload": {"rate": 2, "workers": workers},
        "strategies": ["sdk-patient"],
    }
    row = ask("run", scenario, "--json", "--no-advice", "--seed", random.randint(1, 999))
    assert row["strategies"][0]["long_run"]["falls_behind"] == (use > 1), scenario


def an_unknown_that_matters_is_told(random):
    """Where a setting that was left out moves a plan by over 10%, the answer has both figures."""
    output = random.choice([50, 200, 800])
    scenario = {
        "server": {"dialect": random.choice(["openai", "azure"])},
        "workload": {"jobs": 60, "workers": random.choice([2, 20]), "output_tokens": output},
        "strategies": [random.choice(["no-retry", "sdk-default"])],
        "expect": ["success_rate>=1"],
        "runs": 1,
    }
    find = ("--find", "server.tpm")

    def need(*settings):
        flags = [word for setting in settings for word in ("--set", setting)]
        return ask("plan", scenario, *find, "--json", "--no-advice", *flags)["answers"][0]["value"]

    told = ask("plan", scenario, *find).split("At each answer")[0]
    own = need()
    windows = [f"server.window={window}" for window in WINDOWS]
    size = "workload.max_tokens=4096"
    for other in [*map(need, [*windows, size]), max(need(size, window) for window in windows)]:
        assert abs(other - own) <= 0.1 * max(own, other) or f"{other:,}" in told, (other, told)


LAWS = [
    a_row_stands_alone,
    spelling_is_nothing,
    a_plan_is_within_bounds,
    no_tier_rests_on_a_growing_queue,
    a_short_load_leaves_no_backlog,
    retries_count_against_a_limit,
    backoff_counts_against_workers,
    advice_harms_no_other_class,
    the_long_run_is_what_follows_the_last_event,
    no_rule_excuses_a_queue_that_lasts,
    an_event_hides_no_collapse,
    a_daily_allowance_hides_nothing,
    a_batch_spends_the_days_allowance,
    allowances_are_spent_one_after_another,
    a_spare_needs_whole_days_once_a_quota_is_spent,
    a_daily_plan_allows_for_a_busy_day,
    calls_in_vain_spend_an_allowance,
    an_endpoint_that_is_down_carries_nothing,
    rare_hangs_count_by_their_mean,
    an_unknown_that_matters_is_told,
]


def main():
    broken = 0
    for law in LAWS:
        for seed in range(int(sys.argv[1]) if sys.argv[1:] else SEEDS):
            try:
                law(Random(seed))
            except (AssertionError, KeyError) as error:
                broken += 1
                print(f"{law.__name__}, seed {seed}: {error}")
    print(f"{broken} cases broke a law")
    return broken > 0


if __name__ == "__main__":
    sys.exit(main())
