"""Tests `explain` on real limiters, and rewrites docs/data/limiters.csv: limiters.py [DIR]

DIR keeps the recordings, and those that it already has are reused. Exits with 1 on a miss.
"""

import csv
import json
import sys
import tempfile
from pathlib import Path

from recordings import LIMITERS, log_path, record_missing
from tables import line_of, rewrite
from trials import MARGINS, VERDICTS, output_of, simulate

HEADINGS = [
    "Limiter", "Set to", "Found", "Success, %", "Twin's", "Attempts", "Twin's", "Gap", "Verdict",
]  # fmt: skip
KEY_COLUMNS = 1
LIMIT_MARGIN = 0.03
STRATEGY = "exponential"


def real_figures(log):
    """Returns the share of jobs that succeeded, and the attempts."""
    with log.open(newline="") as file:
        rows = list(csv.DictReader(file))
    jobs = {row["request_id"] for row in rows}
    return sum(row["status"] == "200" for row in rows) / len(jobs), len(rows)


def in_words(value, window, burst=None, key="rpm", certain=True, **_):
    words = f"{value:.0f} {key}, {window}" + (f" of {burst:.0f}" if window == "bucket" else "")
    return words if certain else f"{words} (cannot tell)"


def measure(folder, name, twin):
    true = LIMITERS[name]
    explained = output_of("explain", log_path(folder, name, "first"), "--save", twin, "--json")
    limits = json.loads(explained)["limits"]
    predicted = simulate(twin, "-s", STRATEGY, runs=20)[0]
    success, attempts = real_figures(log_path(folder, name, STRATEGY))
    gap = attempts / predicted["attempts"] - 1
    kinds = [(limit["key"], limit["window"], limit["certain"]) for limit in limits]
    agrees = (
        kinds == [("rpm", true.window, True)]
        and abs(limits[0]["value"] / true.rpm - 1) <= LIMIT_MARGIN
        and abs(success - predicted["success_rate"]) <= MARGINS.success
        and abs(gap) <= MARGINS.attempts
    )
    return [
        name,
        in_words(true.rpm, true.window, true.burst),
        " and ".join(in_words(**limit) for limit in limits) or "no limit",
        f"{100 * success:.1f}",
        f"{100 * predicted['success_rate']:.1f}",
        str(attempts),
        f"{predicted['attempts']:.0f}",
        f"{gap:+.1%}",
        VERDICTS[0 if agrees else -1],
    ]


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch).resolve()
        print("Recording what is missing; this takes up to five minutes.", flush=True)
        record_missing(folder)
        rows = [measure(folder, name, Path(scratch, f"{name}.json")) for name in LIMITERS]
    print("\n".join(map(line_of, [HEADINGS, *rows])))
    rewrite("limiters", sys.modules[__name__], rows)
    return any(row[-1] == VERDICTS[-1] for row in rows)


if __name__ == "__main__":
    sys.exit(main())
