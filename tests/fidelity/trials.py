"""Runs retrylab, and judges runs on the wall clock against simulated ones."""

import json
import math
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
RETRYLAB = os.environ.get("RETRYLAB", str(ROOT / "build/retrylab"))
RUN_TIMEOUT_S = 900

SIMULATED_RUNS = 200
STUDENTS_T = 1.972  # of the ci95 of so many runs


class Margins(NamedTuple):
    success: float  # of all jobs
    attempts: float  # of the simulated attempts


MARGINS = Margins(success=0.03, attempts=0.05)


def output_of(*words):
    command = [RETRYLAB, *map(str, words)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=RUN_TIMEOUT_S)
    if done.returncode:
        raise SystemExit(f"{' '.join(command)}: {done.stderr}")
    return done.stdout


def run(*flags):
    return json.loads(output_of("run", *flags, "--no-advice", "--json"))


def simulate(*flags, runs=SIMULATED_RUNS):
    """Returns the result's rows."""
    return run(*flags, "--engine", "memory", "--runs", runs)["strategies"]


def show_progress(label, row):
    figures = f"{row['succeeded']} succeeded in {row['attempts']} attempts"
    print(f"  {label}: {figures}, {row['makespan_s']:.0f} s", flush=True)


def is_crowded():
    """Whether, over half a second, more than two threads wanted each core."""
    counts = []
    for _ in range(10):
        time.sleep(0.05)
        runnable = Path("/proc/loadavg").read_text().split()[3].partition("/")[0]
        counts.append(int(runnable) - 1)  # less this one
    return mean(counts) > 2 * os.cpu_count()


def side_by_side(function, trials, head_start_s):
    """Maps each trial to its result. Starts are spread out, so that bursts of work seldom meet."""
    with ThreadPoolExecutor(max(1, len(trials))) as pool:
        futures = {}
        for trial in trials:
            while is_crowded():  # or slow runs would pile up, and slow each other further
                pass
            futures[trial] = pool.submit(function, trial)
            time.sleep(head_start_s(trial))
        return {trial: future.result() for trial, future in futures.items()}


@dataclass
class Figure:
    real: float
    simulated: float
    margin: float
    spread: float

    @property
    def gap(self):
        return self.real - self.simulated

    @property
    def verdict(self):
        """An index into VERDICTS."""
        return (abs(self.gap) > self.margin) + (abs(self.gap) > self.margin + self.spread)


VERDICTS = ["agrees", "within spread", "MISS"]


@dataclass
class Agreement:
    success: Figure
    attempts: Figure

    @property
    def verdict(self):
        return max(self.success.verdict, self.attempts.verdict)


def judge(real_rows, simulated_row, many_runs_row, margins=MARGINS):
    """The spread is two standard errors of a mean of as many runs as were real.

    It is the simulator's, so that erratic real runs cannot widen their own allowance.
    """

    def figure(field):
        deviation = many_runs_row["ci95"][field] / STUDENTS_T * math.sqrt(SIMULATED_RUNS)
        real, simulated = mean(row[field] for row in real_rows), simulated_row[field]
        margin = margins.success if field == "success_rate" else margins.attempts * simulated
        return Figure(real, simulated, margin, 2 * deviation / math.sqrt(len(real_rows)))

    return Agreement(figure("success_rate"), figure("attempts"))
