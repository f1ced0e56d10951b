"""Requests a second of the live engine against hey, on one `serve`, in alternating rounds."""

import json
import resource
import subprocess
import tempfile
import time
from pathlib import Path

from harness import (
    CHAT_BODY,
    CHAT_HEADERS,
    CHAT_PATH,
    LOOPBACK,
    RETRYLAB,
    Load,
    find_program,
    report_rounds,
    require,
    serve,
    sized,
)

CONNECTIONS = 64
ROUNDS = sized(7, 1)
REQUESTS_A_ROUND = sized(500, 10) * CONNECTIONS  # hey drops a remainder
ROUND_TIMEOUT_S = 60
LEAST_RATIO = 1.1
GOAL_RATIO = 1.5
REPLY_TOKENS = 16


def live_command(url, body_path):
    command = [RETRYLAB, "run", "--url", url, "--body", body_path, "-s", "no-retry", "--json"]
    command += ["--jobs", str(REQUESTS_A_ROUND), "--workers", str(CONNECTIONS)]
    command += ["--set", f"workload.output_tokens={REPLY_TOKENS}"]
    for name, value in CHAT_HEADERS.items():
        command += ["--header", f"{name}: {value}"]
    return command


def hey_command(url, body_path):
    command = [find_program("hey"), "-m", "POST", "-D", body_path]
    command += ["-n", str(REQUESTS_A_ROUND), "-c", str(CONNECTIONS)]
    command += ["-T", CHAT_HEADERS["Content-Type"]]
    command += ["-H", f"Authorization: {CHAT_HEADERS['Authorization']}"]
    return [*command, url + CHAT_PATH]


def served_so_far(mock):
    return json.loads(mock.request("GET", "/_retrylab/stats")[2])["replies"].get("ok", 0)


def children_cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(mock, command):
    """Times the whole command, and takes the count from the server."""
    served_before, cpu_before_s, start_s = served_so_far(mock), children_cpu_s(), time.monotonic()
    # Without a pipe to wait on, Python would look for the end only every 50 ms.
    subprocess.check_output(command, timeout=ROUND_TIMEOUT_S)
    elapsed_s, cpu_s = time.monotonic() - start_s, children_cpu_s() - cpu_before_s
    served = served_so_far(mock) - served_before
    require(served == REQUESTS_A_ROUND, f"{served} of {command[0]}'s requests were served")
    return Load(served / elapsed_s, cpu_s / served * 1e6)


def main():
    with serve(latency=0, reply_tokens=REPLY_TOKENS) as mock, tempfile.TemporaryDirectory() as tmp:
        body_path = Path(tmp, "body.json")
        body_path.write_text(CHAT_BODY)
        url = f"http://{LOOPBACK}:{mock.port}"
        commands = live_command(url, body_path), hey_command(url, body_path)
        rounds = [[measure(mock, command) for command in commands] for _ in range(ROUNDS)]
    print(f"live against hey: {CONNECTIONS} connections, medians of {ROUNDS} rounds")
    report_rounds(("live", "hey"), rounds, LEAST_RATIO, GOAL_RATIO)


if __name__ == "__main__":
    main()
