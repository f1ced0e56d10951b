"""Measures, and rewrites the CSV files behind docs/fidelity.md: tables.py [NAME]...

A name is a table (fleets, gateways, engines), a scenario, a client or a gateway. Other rows stay.
Exits with 1 if a row that was measured is a miss.
"""

import csv
import sys

import engines
import fleets
import gateways
from trials import ROOT, VERDICTS

DATA = ROOT / "docs/data"
TABLES = {"fleets": fleets, "gateways": gateways, "engines": engines}


def line_of(cells):
    return f"| {' | '.join(cells)} |"


def rewrite(name, table, new_rows):
    path = DATA / f"{name}.csv"
    _, *old_rows = csv.reader(path.read_text(encoding="utf-8").splitlines())
    rows = {tuple(row[: table.KEY_COLUMNS]): row for row in old_rows + new_rows}
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows([table.HEADINGS, *(rows[key] for key in sorted(rows))])


def main(wanted):
    choices = {name: table.names() for name, table in TABLES.items()}
    known = {name: {name}.union(*groups) for name, groups in choices.items()}
    if unknown := wanted.difference(*known.values()):
        every = ", ".join(sorted(set().union(*known.values())))
        print(f"Unknown: {', '.join(sorted(unknown))}. The names are: {every}", file=sys.stderr)
        return 2
    missed = False
    for name, table in TABLES.items():
        if not wanted or wanted & known[name]:
            print(f"Measuring {name}; this takes minutes.", flush=True)
            picks = [[each for each in group if each in wanted] or group for group in choices[name]]
            rows = table.measure(*picks)
            print("\n".join(map(line_of, [table.HEADINGS, *rows])), flush=True)
            rewrite(name, table, rows)
            missed = missed or any(VERDICTS[-1] in row[-1] for row in rows)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(set(sys.argv[1:])))
