"""Runs the whole of `retrylab check`: a correct client must pass every check, and one with a bug
must get a failure or a warning.

Usage: RETRYLAB=build/retrylab measure.py examples|stability|mutants [BUG]...
"""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from quick import BUGS

QUICK = [sys.executable, "-S", "tests/clients/quick.py"]
EXAMPLES = [["node", "examples/client.mjs"], [".tools/sdks/bin/python", "examples/client.py"]]
REPEATS = 20
SUITES_AT_ONCE = 3
MUTANTS_AT_ONCE = 6


def checks_of(program):
    command = [os.environ["RETRYLAB"], "check", "--json", "--", *program]
    return json.loads(subprocess.run(command, capture_output=True).stdout)["checks"]


def passes_everything(program):
    start_s = time.monotonic()
    checks = checks_of(program)
    others = [check for check in checks if check["verdict"] != "pass"]
    print(
        f"{program[-1]}: {len(checks) - len(others)} of {len(checks)} pass"
        f" in {time.monotonic() - start_s:.1f} s; load average {os.getloadavg()[0]:.1f}",
        *(f"  {check['verdict']} {check['id']}: {check['observed']}" for check in others),
        sep="\n",
        flush=True,
    )
    return not others


def examples():
    return all([passes_everything(program) for program in [QUICK, *EXAMPLES]])  # noqa: C419


def stability():
    spin = [sys.executable, "-c", "while True: pass"]
    spinners = [subprocess.Popen(spin) for _ in os.sched_getaffinity(0)]
    try:
        with ThreadPoolExecutor(SUITES_AT_ONCE) as pool:
            passed = sum(pool.map(passes_everything, [QUICK] * REPEATS))
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()
    print(f"{passed} of {REPEATS} runs passed every check, beside {len(spinners)} busy loops")
    return passed == REPEATS


def is_caught(bug):
    start_s = time.monotonic()
    found = [check for check in checks_of([*QUICK, bug]) if check["verdict"] in ("warn", "fail")]
    names = ", ".join(f"{check['verdict']} {check['id']}" for check in found)
    print(f"{bug} ({time.monotonic() - start_s:.0f} s): {names or 'MISSED'}", flush=True)
    return bool(found)


def mutants():
    bugs = sys.argv[2:] or sorted(BUGS)
    with ThreadPoolExecutor(MUTANTS_AT_ONCE) as pool:
        caught = sum(pool.map(is_caught, bugs))
    print(f"{caught} of {len(bugs)} clients with one bug got a failure or a warning")
    return caught == len(bugs)


MEASURES = {"examples": examples, "stability": stability, "mutants": mutants}
sys.exit(0 if MEASURES[sys.argv[1]]() else 1)
