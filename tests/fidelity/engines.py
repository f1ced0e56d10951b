"""The live engine beside the memory engine, on the built-in scenarios."""

import math
import re
from typing import NamedTuple

from trials import VERDICTS, judge, output_of, run, show_progress, side_by_side, simulate

HEADINGS = ["Scenario", "Speed", "Widest success gap, points", "Widest attempts gap", "Verdict"]
KEY_COLUMNS = 1
SEEDS = (1, 2)
LONGEST_RUN_S = 110  # on the wall clock; sets each run's speed
HEAD_START_S_AN_ATTEMPT = 350e-6  # a few times what client and mock spend on one
MOST_TRIES = 3


class Trial(NamedTuple):
    scenario: str
    strategy: str
    seed: int

    @property
    def flags(self):
        return [self.scenario, "-s", self.strategy, "--seed", self.seed]


def names():
    return [re.findall(r"^  (\S+)", output_of("list", "scenarios"), re.MULTILINE)]


def speed_for(row):
    return math.ceil(row["makespan_s"] / LONGEST_RUN_S)


def run_live(trial, speed):
    """Only a run that says it is spoiled is repeated, never one that merely disagrees."""
    for _ in range(MOST_TRIES):
        result = run(*trial.flags, "--engine", "live", "--runs", 1, "--speed", speed)
        spoiled = result["live"]["spoiled"]
        label = f"{trial.scenario}, {trial.strategy}, seed {trial.seed}, speed {speed}"
        show_progress(label + (", spoiled" if spoiled else ""), result["strategies"][0])
        if not spoiled:
            break
        speed = max(1, speed - 1)
    return result


def cells_of(scenario, agreements, results):
    def widest(gap_of, form):
        name = max(agreements, key=lambda name: abs(gap_of(agreements[name])))
        gap = gap_of(agreements[name])
        return f"{gap:{form}} (`{name}`)" if gap else "0"

    remarks = [
        f"`{name}`: {VERDICTS[each.verdict]}" for name, each in agreements.items() if each.verdict
    ]
    if spoiled := sum(result["live"]["spoiled"] for result in results):
        remarks.append(f"{spoiled} of {len(results)} runs spoiled: {VERDICTS[-1]}")
    return [
        scenario,
        ", ".join(map(str, sorted({result["speed"] for result in results}))),
        widest(lambda each: 100 * each.success.gap, "+.1f"),
        widest(lambda each: each.attempts.gap / each.attempts.simulated, "+.1%"),
        "; ".join(remarks) or f"all {len(agreements)} agree",
    ]


def measure(scenarios):
    """Returns the table's rows."""
    many_runs = {(s, row["name"]): row for s in scenarios for row in simulate(s)}
    trials = [Trial(*pair, seed) for seed in SEEDS for pair in many_runs]
    simulated = {trial: simulate(*trial.flags, runs=1)[0] for trial in trials}
    trials.sort(key=lambda trial: -simulated[trial]["makespan_s"])
    live = side_by_side(
        lambda trial: run_live(trial, speed_for(simulated[trial])),
        trials,
        lambda trial: simulated[trial]["attempts"] * HEAD_START_S_AN_ATTEMPT,
    )
    agreements = {scenario: {} for scenario in scenarios}
    for (scenario, strategy), row in many_runs.items():
        own = [Trial(scenario, strategy, seed) for seed in SEEDS]
        live_rows = [live[trial]["strategies"][0] for trial in own]
        agreements[scenario][strategy] = judge(live_rows, [simulated[trial] for trial in own], row)
    return [
        cells_of(s, agreements[s], [live[trial] for trial in trials if trial.scenario == s])
        for s in scenarios
    ]
