"""Ten times the jobs take at most 15 times the CPU time, on seeded random scenarios.

The jobs either meet the same server, or one that has grown with them. On the same server each job
may be refused more often, so the bound grows with the attempts where those outgrow the jobs.

One case is known to break the law, and is left out: an output rate above 1 takes up to 20 times
while its grid fills.

`make audit` runs this file; tests/e2e/test_law_scaling.py runs a quick share.
"""

import json
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

RETRYLAB = os.environ.get("RETRYLAB", str(Path(__file__).parents[2] / "build/retrylab"))
JOBS = 2000
GROWTH = 10
BOUND = 15
# A shorter run is mostly start-up, and fits a cache that the larger one cannot.
LEAST_S = 0.01
# A run is stopped here, which is past the bound even with ten times the attempts a job.
MOST_RATIO = 10 * BOUND
# A busy machine only ever adds time, so a miss counts when it comes so many times in a row.
TRIES = 3

ROUTES = ["failover", "round-robin", "weighted", "least-busy"]
DIALECTS = ["openai", "anthropic", "azure", "bedrock", "gemini", "groq"]
WINDOWS = [{"window": name} for name in ("bucket", "sliding", "fixed")]
WINDOWS.append({"window": "sliding", "estimated": True})
ROUTERS = ["litellm-router", "nginx-upstream", "azure-spillover"]
LIMITERS = ["adaptive", "paced", "full-jitter-shared", "aws-adaptive", "aimd"]


def built_in_strategies():
    shown = subprocess.check_output([RETRYLAB, "list", "strategies"], text=True)
    return re.findall(r"(?m)^  (\S+)", shown)


def some(random, chance, **keys):
    """Each key with that chance, and with one of its values."""
    return {key: random.choice(values) for key, values in keys.items() if random.random() < chance}


def random_server(random, size):
    rpm = random.choice([300, 1000, 5000]) * size
    server = {
        "dialect": random.choice(DIALECTS),
        **random.choice(WINDOWS),
        **some(random, 0.6, rpm=[rpm], tpm=[rpm * 300, rpm * 1000]),
        **some(random, 0.7, latency=["300ms", *({"median": s, "p99": 5 * s} for s in (1, 10))]),
        **some(
            random,
            0.12,
            itpm=[rpm * 400],
            otpm=[rpm * 100],
            rpd=[rpm * 3],
            enforce_per=["1s", "10s"],
            output_rate=[1],  # for a higher one, see passes_adjusted_us
            count_failed=[False],
            rate_headers=[False],
            retry_after=["ms", "date", "none"],
            slow_down=[{"floor_rpm": rpm // 4}],
        ),
        **some(
            random,
            0.3,
            faults=[
                [{"kind": "503", "rate": 0.1}],
                [{"kind": "529", "from": 5, "until": 50}],
                [{"kind": "hang", "rate": 0.02}],
            ],
        ),
    }
    if server["dialect"] == "azure" and "tpm" in server and random.random() < 0.3:
        server = {"dialect": "azure", "provisioned": True, "tpm": server["tpm"]}
    if random.random() < 0.25:
        server["capacity"] = 50 * size
        server |= some(random, 0.6, queue=[{}, {"order": "lifo"}, {"cancel": True}])
    return server


def random_workload(random, jobs, size):
    arrivals = [{}, {}, {"workers": 64 * size}, {"rate": 10 * size}, {"rate": 100 * size}]
    return {
        "jobs": jobs,
        **random.choice(arrivals),
        **some(random, 0.5, max_tokens=[1000], output_tokens=[{"median": 200, "p99": 900}]),
        **some(
            random,
            0.2,
            input_tokens=[{"median": 500, "p99": 4000}],
            processes=[4, 32 * size],
            deadline=["20s", "5m"],
            stream=[True],
            calls=[3],
        ),
    }


def random_strategies(random, names, is_routed):
    def layer(name):
        keys = some(random, 0.12, shared=[True], concurrency=[20], breaker_threshold=[5])
        keys |= some(random, 0.1, budget_ratio=[0.2], hedge_after=["2s"], timeout=["5s"])
        return {"name": name, "extends": random.choice(random.choice([plain, LIMITERS])), **keys}

    if random.random() < 0.1:
        return [random.choice(["oracle", *ROUTERS] if is_routed else ["oracle"])]
    plain = sorted(set(names) - {"oracle", *ROUTERS})
    layers = [layer("outer")]
    if random.random() < 0.2:
        layers[0]["wraps"] = "inner"
        layers.append(layer("inner") | {"listed": False})
    if is_routed:
        random.choice(layers).update(route=random.choice(ROUTES), **some(random, 0.3, cooldown=[5]))
    return layers


def any_scenario(random, growth, names):
    size = random.choice([1, growth])
    count = random.choice([1, 1, 2, 3])
    return {
        "endpoints": [
            {"name": f"e{i}", "server": random_server(random, size)} for i in range(count)
        ],
        "workload": random_workload(random, JOBS * growth, size),
        "strategies": random_strategies(random, names, count > 1),
    }


def held_lines(random, growth, _):
    """A long line, and endpoints that take turns to be the one that is free sooner."""
    servers = [{"rpm": random.choice([300, 600]), **random.choice(WINDOWS)} for _ in range(3)]
    strategy = {"extends": random.choice(["adaptive", "paced"]), "route": random.choice(ROUTES)}
    return {
        "endpoints": [
            {"name": f"e{i}", "server": servers[i]} for i in range(random.choice([2, 3]))
        ],
        "workload": {"jobs": JOBS * growth},
        "strategies": [{"name": "routed", **strategy, **some(random, 0.3, cooldown=[5])}],
    }


def refunds(random, growth, _):
    """Many reservations are open at once, and each refusal's hint must allow for them."""
    server = {
        "dialect": "bedrock",
        "tpm": random.choice([1_000_000, 2_000_000]) * growth,
        "latency": {"median": random.choice([1, 10]), "p99": 50},
        "retry_after": random.choice(["seconds", "ms"]),
    }
    return {
        "server": server | random.choice([*WINDOWS, *[{"window": "sliding"}] * 3]),
        "workload": {"jobs": 2 * JOBS * growth, "rate": 200 * growth, "max_tokens": 1000},
        "strategies": [random.choice(["full-jitter", "aws-legacy", "adaptive", "oracle"])],
    }


def many_pauses(random, growth, _):
    """Thousands of calls that have failed wait out a pause after each overload."""
    server = {"capacity": random.choice([20, 50]), "latency": random.choice([3, 10])}
    return {"server": server, "workload": {"jobs": 2 * JOBS * growth}, "strategies": ["adaptive"]}


# With the count of each that `make audit` runs. Few of the first kind would be like the others.
FAMILIES = {
    "any": (any_scenario, 1000),
    "held_lines": (held_lines, 50),
    "refunds": (refunds, 50),
    "many_pauses": (many_pauses, 8),
}


def cost(scenario, most_s):
    """The CPU time of one run, and its jobs plus attempts, or None for a run that was stopped."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scenario.json")
        path.write_text(json.dumps(scenario))
        flags = ["--engine", "memory", "--runs", "1", "--threads", "1", "--no-advice", "--json"]
        capped = ["sh", "-c", f'ulimit -t {int(most_s) + 1}; exec "$@"', "sh"]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(
            [*capped, RETRYLAB, "run", path, *flags], capture_output=True, text=True, check=False
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    if -done.returncode in (signal.SIGKILL, signal.SIGXCPU):
        return seconds, None
    assert done.returncode == 0, (scenario, done.returncode, done.stderr)
    row = json.loads(done.stdout)["strategies"][0]
    return seconds, row["jobs"] + row["attempts"]


def miss(small, large):
    """How the pair of scenarios breaks the law, or None."""
    for _ in range(TRIES):
        small_s, small_work = cost(small, most_s=60)
        small_s = max(small_s, LEAST_S)
        large_s, large_work = cost(large, MOST_RATIO * small_s)
        work = large_work / small_work if large_work else GROWTH
        if large_s <= BOUND * small_s * max(1, work / GROWTH):
            return None
    return f"{small_s:.3f} s, then {large_s:.3f} s: {json.dumps(large)}"


def misses(family, seeds):
    names = built_in_strategies()
    build, _ = FAMILIES[family]
    for seed in seeds:
        if how := miss(*(build(Random(seed), growth, names) for growth in (1, GROWTH))):
            yield f"{family}, seed {seed}: {how}"


def main():
    found = 0
    for family, (_, count) in FAMILIES.items():
        lines = list(misses(family, range(count)))
        print(*lines, f"scaling, {family}: {len(lines)} of {count} are past the bound", sep="\n")
        found += len(lines)
    return found > 0


if __name__ == "__main__":
    sys.exit(main())
