"""How long `explain` takes on a large log, and in how much memory."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from harness import RETRYLAB, report, require, sized
from token_log import write_log

ROWS = sized(1_000_000, 200_000)
TPM = 3_000_000
MOST_GROWTH = 15


def explain(rows):
    """Returns seconds on the clock, seconds of CPU time and peak megabytes."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        log = Path(folder, "log.csv")
        write_log(log, rows, TPM, seed=1)
        start_s = time.monotonic()
        with subprocess.Popen([RETRYLAB, "explain", log, "--json"], stdout=output) as process:
            _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.monotonic() - start_s
        require(status == 0, f"explain failed on {rows} rows")
        output.seek(0)
        limits = json.load(output)["limits"]
    found = limits and limits[0]["key"] == "tpm" and abs(limits[0]["value"] / TPM - 1) <= 0.03
    require(found, f"in {rows} rows, the limit is {TPM} tpm and not {limits}")
    return wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


print(f"explain on a log of {ROWS:,} rows:")
_, small_cpu_s, _ = explain(ROWS // 10)
wall_s, cpu_s, peak_mb = explain(ROWS)
growth = cpu_s / small_cpu_s
report("time", f"{wall_s:.1f} s ({cpu_s:.1f} s of CPU)", "under 20 s", wall_s < 20)
report("peak memory", f"{peak_mb:.0f} MB", "under 500 MB", peak_mb < 500)
report("against a tenth", f"{growth:.1f} times the CPU", "about 10", growth < MOST_GROWTH)
