"""Rewrites the winners on a page, and all places in a CSV file: ranking.py RETRYLAB PAGE CSV."""

import csv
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


@dataclass(frozen=True)
class Row:
    name: str
    success_rate: float
    p99_s: float
    wasted_calls: float
    makespan_vs_oracle: float


Rankings = dict[str, list[Row]]


def read_row(row: dict[str, Any]) -> Row:
    p99_s = row["latency_s"]["p99"]
    return Row(
        name=row["name"],
        success_rate=row["success_rate"],
        p99_s=math.inf if p99_s is None else p99_s,
        wasted_calls=row["wasted_calls"],
        makespan_vs_oracle=row["makespan_vs_oracle"],
    )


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
    rows = {row["name"]: read_row(row) for row in result["strategies"]}
    return [rows[name] for name in result["advice"]["order"]]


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


def places_rows(rankings: Rankings) -> list[list[str]]:
    names = [row.name for row in next(iter(rankings.values()))]
    places = {name: [place_of(name, ranked) for ranked in rankings.values()] for name in names}
    lines = [
        [name, f"{mean(places[name]):.1f}", *map(str, places[name])]
        for name in sorted(names, key=lambda name: (mean(places[name]), name))
    ]
    return [["Strategy", "Mean place", *rankings], *lines]


def winners_table(rankings: Rankings) -> str:
    lines = [
        [scenario, f"`{row.name}`", str(place_of(row.name, ranked)), *figures_of(row)]
        for scenario, ranked in rankings.items()
        for row in ranked
        if row is ranked[0] or row.name == OURS
    ]
    return table(["Scenario", "Strategy", "Place", "Success", "p99", "Wasted", "/oracle"], lines)


def replace_section(page: str, name: str, content: str) -> str:
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    return f"{page[: page.index(begin)]}{begin}\n{content}\n{page[page.index(end) :]}"


def main(retrylab: str, path: Path, places: Path) -> None:
    strategies = [  # a route needs endpoints
        name
        for name in built_in(retrylab, "strategies")
        if "\n  route " not in output_of(retrylab, "show", name)
    ]
    rankings = {
        scenario: compare(retrylab, scenario, strategies)
        for scenario in built_in(retrylab, "scenarios")
        # The point of these is in their own strategies' timeouts, routes and hedges.
        if "strategies" not in json.loads(output_of(retrylab, "show", scenario))
    }
    page = path.read_text(encoding="utf-8")
    page = replace_section(page, "winners", winners_table(rankings))
    path.write_text(page, encoding="utf-8")
    with places.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(places_rows(rankings))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
