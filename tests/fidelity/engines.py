"""The live engine beside the memory engine, on the built-in scenarios."""

import math
import re
from typing import NamedTuple

from trials import VERDICTS, judge, output_of, run, show_progress, side_by_side, simulate

HEADINGS = ["Scenario", "Speed", "Widest success gap, points", "Widest attempts gap", "Verdict"]
KEY_COLUMNS = 1
LONGEST_RUN_S = 220  # on the wall clock; sets each run's speed
HEAD_START_S_AN_ATTEMPT = 1e-3  # a few times what client and mock spend on one


class Trial(NamedTuple):
    scenario: str
    strategy: str

    @property
    def flags(self):
        return [self.scenario, "-s", self.strategy]


def names():
    return [re.findall(r"^  (\S+)", output_of("list", "scenarios"), re.MULTILINE)]


def speed_for(row):
    return math.ceil(row["makespan_s"] / LONGEST_RUN_S)


def run_live(trial, speed):
    result = run(*trial.flags, "--engine", "live", "--runs", 1, "--speed", speed)
    lateness_ms = 1e3 * result["live"]["lateness_s"]["p99"]
    label = f"{trial.scenario}, {trial.strategy}, speed {speed}, p99 {lateness_ms:.0f} ms late"
    show_progress(label, result["strategies"][0])
    return result


def cells_of(scenario, agreements, results):
    def widest(gap_of, form):
        name = max(agreements, key=lambda name: abs(gap_of(agreements[name])))
        gap = gap_of(agreements[name])
        return f"{gap:{form}} ({name})" if gap else "0"

    remarks = [
        f"{name}: {VERDICTS[each.verdict]}" for name, each in agreements.items() if each.verdict
    ]
    remarks += [
        f"{name}: spoiled, so a {VERDICTS[-1]}"
        for name, result in results.items()
        if result["live"]["spoiled"]
    ]
    return [
        scenario,
        ", ".join(map(str, sorted({result["speed"] for result in results.values()}))),
        widest(lambda each: 100 * each.success.gap, "+.1f"),
        widest(lambda each: each.attempts.gap / each.attempts.simulated, "+.1%"),
        "; ".join(remarks) or f"all {len(agreements)} agree",
    ]


def measure(scenarios):
    """Returns the table's rows."""
    many_runs = {Trial(s, row["name"]): row for s in scenarios for row in simulate(s)}
    same_seed = {trial: simulate(*trial.flags, runs=1)[0] for trial in many_runs}
    speeds = {trial: speed_for(row) for trial, row in same_seed.items()}
    live = side_by_side(
        lambda trial: run_live(trial, speeds[trial]),
        sorted(speeds, key=lambda trial: -same_seed[trial]["makespan_s"] / speeds[trial]),
        lambda trial: same_seed[trial]["attempts"] * HEAD_START_S_AN_ATTEMPT,
    )
    rows = []
    for scenario in scenarios:
        own = [trial for trial in many_runs if trial.scenario == scenario]
        agreements = {
            trial.strategy: judge(live[trial]["strategies"], same_seed[trial], many_runs[trial])
            for trial in own
        }
        rows.append(cells_of(scenario, agreements, {trial.strategy: live[trial] for trial in own}))
    return rows
