"""The Node package against its rivals on a batch, behind nginx's limit_req and against `serve`."""

import json
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace

from harness import HERE, LOOPBACK, find_program, nginx, report, require, serve, sized

JOBS = sized(240, 16)
RPM = 600
BURST = 10
LATENCY = "200ms"
LONGEST_S = 75  # a contestant is stopped then, and its unfinished jobs have failed
MOST_RATIO = 1.25
OUR_RUNS = sized(3, 1)  # its pauses are random
OURS = "retrylab"
CLIENTS = OURS, "sdk-patient", "bottleneck"


@dataclass
class Score:
    succeeded: int
    requests: int
    time_s: float


@contextmanager
def behind_nginx():
    """Bare 429s, with no hint and no rate headers."""
    zone = f"limit_req_zone $binary_remote_addr zone=all:1m rate={RPM}r/m;"
    rule = f"limit_req zone=all burst={BURST} nodelay; limit_req_status 429;"
    with serve(latency=LATENCY, rate_headers=False) as upstream:
        proxy = f"proxy_pass http://{LOOPBACK}:{upstream.port};"
        with nginx(f"location / {{ {rule} {proxy} }}", zone) as server:
            yield server


def limited_serve():
    """OpenAI's hints and rate headers. As at nginx, a refused request costs nothing."""
    return serve(rpm=RPM, burst=BURST, latency=LATENCY, count_failed=False)


def play(client, start_server, process_count):
    with ExitStack() as stack:
        url = f"http://{LOOPBACK}:{stack.enter_context(start_server()).port}/v1"
        shares = str(JOBS // process_count), str(RPM / process_count)
        command = [find_program("node"), HERE / "node_contestant.mjs", client, url, *shares]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        processes = []
        for _ in range(process_count):
            processes.append(stack.enter_context(subprocess.Popen(command, **pipes)))
            stack.callback(processes[-1].kill)
        for process in processes:
            require(process.stdout.readline() == "ready\n", f"{client} did not start")
        for process in processes:
            process.stdin.close()
        end_s = time.monotonic() + LONGEST_S
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(0, end_s - time.monotonic()))
            process.terminate()
        parts = [Score(**json.loads(process.stdout.read())) for process in processes]
    return Score(
        sum(part.succeeded for part in parts),
        sum(part.requests for part in parts),
        max(part.time_s for part in parts),
    )


def middle_run(client, start_server, process_count):
    """One game at a time, or the start of other games' processes would count as its own time."""
    count = OUR_RUNS if client == OURS else 1
    scores = [play(client, start_server, process_count) for _ in range(count)]
    middle = sorted(scores, key=lambda score: score.time_s)[count // 2]
    return replace(middle, succeeded=min(score.succeeded for score in scores))


def show(scores):
    for client, score in scores.items():
        success = f"{score.succeeded / JOBS:.1%}"
        print(f"  {client:<16} {success:>16} in {score.time_s:.1f} s, {score.requests} requests")
    ours = scores.pop(OURS)
    best = max(score.succeeded for score in scores.values())
    report("success", f"{ours.succeeded} of {JOBS}", f"at least {best}", ours.succeeded >= best)
    times_s = [score.time_s for score in scores.values() if score.succeeded >= ours.succeeded]
    ratio = ours.time_s / min(times_s) if times_s else 0
    figure = f"{ratio:.2f}" if times_s else "no rival matches"
    report("ratio", figure, f"at most {MOST_RATIO}", ratio <= MOST_RATIO)


def main():
    servers = {"nginx limit_req": behind_nginx, "serve": limited_serve}
    for process_count in sized((1, 8), (2,)):
        for name, start in servers.items():
            print(f"Node, {JOBS} jobs, {name} at {RPM} a minute, processes: {process_count}")
            show({client: middle_run(client, start, process_count) for client in CLIENTS})


if __name__ == "__main__":
    main()
