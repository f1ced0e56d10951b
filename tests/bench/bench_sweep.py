"""A sweep of 100 points x 5 strategies x 5 runs of 2,000 jobs, on one thread and on two."""

import subprocess
import time

from harness import RETRYLAB, report, require, sized

STRATEGIES = ["naive", "sdk-default", "sdk-stacked", "full-jitter-shared", "adaptive"]
JOBS = sized(2000, 20)
SWEEP = [RETRYLAB, "sweep", f"--jobs={JOBS}", "--runs=5", "--vary=server.rpm=20..2000:20", "--json"]
ROUNDS = sized(3, 1)


def timed(threads):
    command = [*SWEEP, *[f"--strategy={name}" for name in STRATEGIES], f"--threads={threads}"]
    started_s = time.monotonic()
    output = subprocess.check_output(command)
    return time.monotonic() - started_s, output


rounds = [(timed(1), timed(2)) for _ in range(ROUNDS)]
require(all(one[1] == two[1] for one, two in rounds), "the result depends on the threads")
one_s, two_s = (min(each[side][0] for each in rounds) for side in (0, 1))
print("sweep of 2,500 runs, best of three:")
report("two threads", f"{two_s:.2f} s", "under 15 s", two_s < 15)
report("against one", f"{one_s / two_s:.2f} times", "at least 1.7", one_s / two_s >= 1.7)
