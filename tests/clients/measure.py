"""Runs the whole of `retrylab check` on the correct clients; every check must pass.

Usage: RETRYLAB=build/retrylab measure.py examples|stability
"""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

QUICK = [sys.executable, "-S", "tests/clients/quick.py"]
EXAMPLES = [["node", "examples/client.mjs"], [".tools/sdks/bin/python", "examples/client.py"]]
REPEATS = 20
SUITES_AT_ONCE = 3


def passes_everything(program):
    start_s = time.monotonic()
    command = [os.environ["RETRYLAB"], "check", "--strict", "--json", "--", *program]
    checks = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)["checks"]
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


sys.exit(0 if {"examples": examples, "stability": stability}[sys.argv[1]]() else 1)
