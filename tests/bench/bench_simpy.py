"""The memory engine against the same model in SimPy, each on one core."""

import json
import statistics
import subprocess

from harness import HERE, report, require, simulate, sized

SIMPY_PYTHON = HERE.parents[1] / ".tools/bench/bin/python"
SIMPY_JOBS = 40_000
OUR_JOBS = sized(1_000_000, 10_000)
ROUNDS = sized(7, 1)


def full_jitter(jobs):
    return simulate("full-jitter", server={"rpm": 600}, workload={"jobs": jobs, "rate": 20})


def one_round():
    command = [SIMPY_PYTHON, HERE / "simpy_model.py", str(SIMPY_JOBS)]
    theirs = json.loads(subprocess.check_output(command))
    ours = full_jitter(OUR_JOBS)
    return (
        theirs["attempts"],
        theirs["attempts"] / theirs["cpu_s"],
        ours.row["attempts"] / ours.cpu_s,
    )


if SIMPY_PYTHON.exists():
    attempts, simpy_per_s, our_per_s = zip(*(one_round() for _ in range(ROUNDS)), strict=True)
    gap = full_jitter(SIMPY_JOBS).row["attempts"] / attempts[0] - 1
    require(abs(gap) < 0.01, f"the two models differ by {gap:.1%} in attempts")
    ratio = statistics.median(a / b for a, b in zip(our_per_s, simpy_per_s, strict=True))
    print(
        f"attempts a second: memory {statistics.median(our_per_s):,.0f}, "
        f"SimPy {statistics.median(simpy_per_s):,.0f}"
    )
    report("against SimPy", f"{ratio:.1f} times", "at least 30, goal 50", ratio >= 30)
else:
    print("Skipped the benchmark against SimPy, which `make bench` installs with micromamba.")
