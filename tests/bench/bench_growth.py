"""How the memory engine's memory and time grow with the size of a run."""

import re
import subprocess
import tempfile
from pathlib import Path

from harness import RETRYLAB, report, simulate, sized

QUEUEING = [
    "full-jitter-shared", "adaptive", "paced", "semaphore", "aimd", "aws-adaptive",
    "retry-budget", "sre-throttle", "circuit-breaker", "oracle",
]  # fmt: skip
SMALL_JOBS = sized(100_000, 200)
STEADY_JOBS = 100 * SMALL_JOBS
MOST_GROWTH = 20  # well short of the hundredfold that a quadratic step would give
MOST_FIVEFOLD_GROWTH = 9


def server(rpm):
    return {"rpm": rpm, "window": "sliding", "faults": [{"kind": "503", "rate": 0.02}]}


def dimensions(times, trace):
    """Jobs grow in each case, so that every worker and process has as much to do as before."""
    jobs = SMALL_JOBS * times
    return {
        "jobs": (server(6000), {"jobs": jobs, "workers": 200}),
        "workers": (server(6000 * times), {"jobs": jobs, "workers": 2000 * times}),
        "processes": (
            server(6000 * times),
            {"jobs": jobs, "workers": 200 * times, "processes": 20 * times},
        ),
        "trace rows": (server(6000), {"trace": str(trace)}),
    }


def cpu_s_by_dimension(strategy, times, trace):
    return {
        name: simulate(strategy, server=limits, workload=workload).cpu_s
        for name, (limits, workload) in dimensions(times, trace).items()
    }


def fivefold_growth(strategy):
    """The limit stays, so the line behind it grows. Each size takes its quickest of three."""
    small, large = (
        min(
            simulate(strategy, server={"rpm": 600}, workload={"jobs": jobs, "workers": jobs}).cpu_s
            for _ in range(3)
        )
        for jobs in (SMALL_JOBS // 10, SMALL_JOBS // 2)
    )
    return large / small


def write_trace(path, rows):
    """80 rows a second, with a burst of 1,000 in every 20,000."""
    with path.open("w") as file:
        file.write("time_s,input_tokens,output_tokens\n")
        file.writelines(f"{max(i, i // 20000 * 20000 + 1000) / 80},500,200\n" for i in range(rows))
    return path


print(f"{STEADY_JOBS:,} jobs at a steady rate, peak memory:")
for name in ["full-jitter", "adaptive"]:
    steady = simulate(name, server=server(6000), workload={"jobs": STEADY_JOBS, "rate": 50})
    report(name, f"{steady.peak_rss_mb:.0f} MB", "under 100 MB", steady.peak_rss_mb < 100)

print("CPU time for ten times the jobs, workers, processes and trace rows:")
with tempfile.TemporaryDirectory() as folder:
    traces = {n: write_trace(Path(folder, f"{n}.csv"), SMALL_JOBS * n) for n in (1, 10)}
    for name in QUEUEING:
        small, large = (cpu_s_by_dimension(name, n, trace) for n, trace in traces.items())
        growth = [large[each] / small[each] for each in small]
        shown = " ".join(f"{each:4.1f}" for each in growth)
        report(f"{name:<18}", shown, "about 10", max(growth) < MOST_GROWTH)

print("CPU time for five times the workers and jobs, under one limit:")
listing = subprocess.check_output([RETRYLAB, "list", "strategies"], text=True)
for name in re.findall(r"^  (\S+)", listing, re.MULTILINE):
    if b"\n  route " in subprocess.check_output([RETRYLAB, "show", name]):
        continue  # it needs endpoints
    growth = fivefold_growth(name)
    target = f"at most {MOST_FIVEFOLD_GROWTH}"
    report(f"{name:<20}", f"{growth:.1f}", target, growth <= MOST_FIVEFOLD_GROWTH)
