"""The live engine keeps 10,000 requests in flight against `serve`, and loses none."""

import json
import resource
import subprocess

from harness import LOOPBACK, RETRYLAB, report, require, serve, sized

IN_FLIGHT = sized(10_000, 100)
JOBS = 2 * IN_FLIGHT  # so that each connection is used again
SPARE_DESCRIPTORS = 100
LATENCY_S = sized(5, 0.5)  # longer than it takes to open them all
RUN_TIMEOUT_S = 120


def main():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = IN_FLIGHT + SPARE_DESCRIPTORS
    require(most >= needed, f"it needs {needed} open files, but `ulimit -Hn` is {most}")
    with serve(latency=LATENCY_S) as mock:
        command = [RETRYLAB, "run", "--url", f"http://{LOOPBACK}:{mock.port}", "-s", "no-retry"]
        command += ["--jobs", str(JOBS), "--workers", str(IN_FLIGHT), "--json"]
        result = json.loads(subprocess.check_output(command, timeout=RUN_TIMEOUT_S))
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        stats = json.loads(mock.request("GET", "/_retrylab/stats")[2])
    row, peak = result["strategies"][0], stats["peak_in_flight"]
    require(
        row["replies"] == stats["replies"] == {"ok": JOBS} and stats["requests"] == JOBS,
        f"of {JOBS} jobs, the client saw {row['replies']} and the server {stats['replies']}",
    )
    print(f"live with {IN_FLIGHT:,} workers: {JOBS:,} jobs of {LATENCY_S} s")
    report("peak in flight", f"{peak:,}", f"{IN_FLIGHT:,}", peak == IN_FLIGHT)
    report("requests", f"{row['attempts']:,}", f"the server's {stats['requests']:,}", True)
    ideal_s = LATENCY_S * JOBS / IN_FLIGHT
    print(f"  {'makespan':<16} {row['makespan_s']:>14.2f} s   ideal: {ideal_s:g} s")
    print(f"  {'p99 lateness':<16} {result['live']['lateness_s']['p99'] * 1e3:>13.0f} ms")
    print(f"  {'CPU time':<16} {usage.ru_utime + usage.ru_stime:>14.2f} s")
    print(f"  {'peak memory':<16} {usage.ru_maxrss * 1024 / 1e6:>13.0f} MB")


if __name__ == "__main__":
    main()
