"""What both packages must pass under `check`."""

import json

from support import run, scenario_file


def assert_passes_and_paces(tmp_path, checks, command, **options):
    small_burst = scenario_file(
        tmp_path,
        name="small-burst",
        server={"rpm": 300, "burst": 3, "latency": 0},
        workload={"jobs": 15},
        # All 15 go at once and 3 fit. The retries are paced, but for 2 on a busy machine.
        expect=["succeeded>=15", "wasted_calls<=14"],
    )
    wanted = {"connects", "quota", "pool-pause", "stream-cut", "stream-first-error", "small-burst"}
    wanted |= checks
    flags = ["--strict", "--json", "--check", small_burst, "--only", ",".join(wanted)]
    found = json.loads(run("check", *flags, "--", *command, timeout=180, **options).stdout)
    assert {check["id"] for check in found["checks"] if check["verdict"] == "pass"} == wanted
