"""Rewrites the tables between the markers of a page: ranking.py RETRYLAB PAGE."""

import json
import math
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

RUNS = 30
OURS = "adaptive"

# As in sim/ranking.c, which names only the first two. `compare` checks that they agree on those.
SUCCESS_MARGIN = 0.001 + 1e-12
LATENCY_MARGIN = 1.1


@dataclass(frozen=True)
class Row:
    name: str
    success_rate: float
    success_ci95: float
    p99_s: float
    wasted_calls: float
    makespan_vs_oracle: float


Rankings = dict[str, list[Row]]


def read_row(row: dict[str, Any]) -> Row:
    p99_s = row["latency_s"]["p99"]
    return Row(
        name=row["name"],
        success_rate=row["success_rate"],
        success_ci95=row["ci95"]["success_rate"],
        p99_s=math.inf if p99_s is None else p99_s,
        wasted_calls=row["wasted_calls"],
        makespan_vs_oracle=row["makespan_vs_oracle"],
    )


def succeeds_like(top: Row, other: Row) -> bool:
    noise = math.hypot(top.success_ci95, other.success_ci95)
    close = top.success_rate - other.success_rate <= max(SUCCESS_MARGIN, noise)
    return other is top or (other.success_rate > 0 and close)


def finalists(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """Those level with the top on success, and those of them level on latency too."""
    top = max(rows, key=lambda row: row.success_rate)
    successful = [row for row in rows if succeeds_like(top, row)]
    quickest = min([top, *successful], key=lambda row: row.p99_s)
    quick = [row for row in successful if row.p99_s <= LATENCY_MARGIN * quickest.p99_s]
    return successful, [quickest, *quick]


def rank(rows: list[Row]) -> list[Row]:
    """The best, then the best of the rest, and so on."""
    ranked: list[Row] = []
    while rest := [row for row in rows if row not in ranked]:
        ranked.append(min(finalists(rest)[1], key=lambda row: row.wasted_calls))
    return ranked


def place_of(name: str, ranked: list[Row]) -> int:
    """Strategies with the very same figures share a place."""
    figures = [(row.success_rate, row.p99_s, row.wasted_calls) for row in ranked]
    return 1 + figures.index(figures[[row.name for row in ranked].index(name)])


def output_of(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


def built_in(retrylab: str, kind: str) -> list[str]:
    return re.findall(r"^  (\S+)", output_of(retrylab, "list", kind), re.MULTILINE)


def compare(retrylab: str, scenario: str, strategies: list[str]) -> list[Row]:
    picks = [word for name in strategies for word in ("-s", name)]
    options = ["--engine", "memory", "--runs", str(RUNS), "--json"]
    result = json.loads(output_of(retrylab, "run", scenario, *options, *picks))
    ranked = rank([read_row(row) for row in result["strategies"] if row.get("deployable", True)])
    advice = result["advice"]
    if advice["best"] and [advice["best"], advice["runner_up"]] != [r.name for r in ranked[:2]]:
        sys.exit(f"{scenario}: this script's rule no longer agrees with retrylab's")
    return ranked


def table(headings: list[str], lines: list[list[str]]) -> str:
    rule = "|" + "---|" * len(headings)
    head, *body = ("| " + " | ".join(cells) + " |" for cells in [headings, *lines])
    return "\n".join([head, rule, *body])


def figures_of(row: Row) -> list[str]:
    percent = math.floor(round(row.success_rate * 1e4, 6)) / 100  # down, so that 100% is exact
    return [
        f"{percent:g}%",
        f"{row.p99_s:.1f} s" if math.isfinite(row.p99_s) else "-",
        f"{row.wasted_calls:,.1f}",
        f"{row.makespan_vs_oracle:.2f}",
    ]


def places_table(rankings: Rankings) -> str:
    names = [row.name for row in next(iter(rankings.values()))]
    places = {name: [place_of(name, ranked) for ranked in rankings.values()] for name in names}
    lines = [
        [f"`{name}`", f"{mean(places[name]):.1f}", *map(str, places[name])]
        for name in sorted(names, key=lambda name: (mean(places[name]), name))
    ]
    return table(["Strategy", "Mean place", *rankings], lines)


def winners_table(rankings: Rankings) -> str:
    lines = [
        [scenario, f"`{row.name}`", str(place_of(row.name, ranked)), *figures_of(row)]
        for scenario, ranked in rankings.items()
        for row in ranked
        if row is ranked[0] or row.name == OURS
    ]
    return table(["Scenario", "Strategy", "Place", "Success", "p99", "Wasted", "/oracle"], lines)


def describe_loss(ours: Row, ranked: list[Row]) -> str:
    best = ranked[0]
    successful, quick = finalists(ranked)
    if ours not in successful:
        return f"its success is {100 * (best.success_rate - ours.success_rate):.2f} points lower"
    if ours not in quick:
        ratio = ours.p99_s / best.p99_s
        return (
            f"its p99 is {ours.p99_s:.1f} s against {best.p99_s:.1f} s, {ratio:.2f} times as long"
        )
    return f"it wastes {ours.wasted_calls:,.1f} calls against {best.wasted_calls:,.1f}"


def losses_list(rankings: Rankings) -> str:
    lines = []
    for scenario, ranked in rankings.items():
        if (place := place_of(OURS, ranked)) > 1:
            ours = next(row for row in ranked if row.name == OURS)
            loss = describe_loss(ours, ranked)
            lines.append(f"- {scenario}: place {place}. Beside `{ranked[0].name}`, {loss}.")
    return "\n".join(lines) or "It is first in every built-in scenario."


def replace_section(page: str, name: str, content: str) -> str:
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    return f"{page[: page.index(begin)]}{begin}\n{content}\n{page[page.index(end) :]}"


def main(retrylab: str, path: Path) -> None:
    strategies = built_in(retrylab, "strategies")
    rankings = {
        scenario: compare(retrylab, scenario, strategies)
        for scenario in built_in(retrylab, "scenarios")
    }
    page = path.read_text(encoding="utf-8")
    page = replace_section(page, "places", places_table(rankings))
    page = replace_section(page, "winners", winners_table(rankings))
    page = replace_section(page, "losses", losses_list(rankings))
    path.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]))
