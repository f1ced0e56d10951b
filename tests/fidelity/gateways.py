"""Real queues and routers in front of `serve`, against their twins."""

import json
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from random import Random

from fleets import RUNS
from trials import RETRYLAB, ROOT, RUN_TIMEOUT_S, VERDICTS, judge, side_by_side, simulate

sys.path.append(str(ROOT / "tests/bench"))
from harness import LOOPBACK, Server, find_program, nginx, running

HEADINGS = ["Gateway", "Case", "Success, %", "Twin's", "Calls", "Twin's", "Gap", "Verdict"]
KEY_COLUMNS = 2
CLIENT = [ROOT / ".tools/frameworks/bin/python", Path(__file__).with_name("gateway_client.py")]

# A load's stretches are seconds, and jobs a second.
STEADY = ((45, 10),)
SPIKE = ((10, 9), (3, 50), (32, 9))

SLOTS = 8
LATENCY = {"median": 0.4, "p99": 1.2}
OUTAGES = [
    {"faults": [{"kind": "503", "from": 8, "until": 22}]},
    {"faults": [{"kind": "503", "from": 16, "until": 19}, {"kind": "500", "from": 38}]},
]
LIMITS = [{"rpm": 120, "window": "sliding"}, {"rpm": 360, "window": "bucket", "burst": 30}]

HAPROXY_CONFIG = """
global
    nbthread 1
    maxconn 2000
listen queue
    mode http
    timeout connect 10s
    timeout client 10m
    timeout server 10m
    timeout queue 10m
    {option}
    bind fd@{fd}
    server mock {host}:{port} maxconn {slots}
"""
NEXT_UPSTREAM = "error timeout http_429 http_500 http_502 http_503 http_504 non_idempotent"


@contextmanager
def start_haproxy(ports, cancel):
    with socket.create_server((LOOPBACK, 0)) as door, tempfile.NamedTemporaryFile("w") as config:
        option = "option abortonclose" if cancel else ""
        config.write(
            HAPROXY_CONFIG.format(
                option=option, fd=door.fileno(), host=LOOPBACK, port=ports[0], slots=SLOTS
            )
        )
        config.flush()
        command = [find_program("haproxy"), "-db", "-f", config.name]
        with running(command, pass_fds=[door.fileno()]) as process:
            yield Server(door.getsockname()[1], process.pid)


def start_nginx(ports):
    servers = "".join(f"server {LOOPBACK}:{port};" for port in ports)
    location = f"location / {{ proxy_pass http://mocks; proxy_next_upstream {NEXT_UPSTREAM}; }}"
    return nginx(location, f"upstream mocks {{ {servers} }}")


@dataclass
class Case:
    start: Callable  # takes the endpoints' ports; gives the gateway, or None for LiteLLM's Router
    servers: list
    load: tuple
    twin: dict
    queue: dict = field(default_factory=dict)  # what the twin's server has in the gateway's place
    client: dict = field(default_factory=lambda: {"max_attempts": 1, "base": 0, "timeout": 60})


def queue_case(attempts, cancel):
    client = {"max_attempts": attempts, "base": 0.5, "timeout": 2}
    queue = {"capacity": SLOTS, "queue": {"cancel": cancel}}
    twin = {"name": "fixed-delay", "cap": client["base"], **client}
    return Case(partial(start_haproxy, cancel=cancel), [{}], SPIKE, twin, queue, client)


CASES = {
    ("haproxy", "spike, 1 attempt"): queue_case(1, cancel=False),
    ("haproxy", "spike, 3 attempts"): queue_case(3, cancel=False),
    ("haproxy", "spike, 3 attempts, abortonclose"): queue_case(3, cancel=True),
    **{
        (twin, name): Case(start, servers, STEADY, {"name": twin})
        for twin, start in [
            ("nginx-upstream", start_nginx),
            ("litellm-router", lambda _: nullcontext()),
        ]
        for name, servers in [("outages", OUTAGES), ("limits", LIMITS)]
    },
}


def names():
    return [sorted({gateway for gateway, _ in CASES})]


def arrivals_s(load):
    random, start_s, times_s = Random(1), 0, []
    for span_s, per_s in load:
        times_s += [start_s + random.uniform(0, span_s) for _ in range(span_s * per_s)]
        start_s += span_s
    return [round(time_s - min(times_s), 3) for time_s in sorted(times_s)]


def write_scenario(folder, case, more_server, **rest):
    endpoints = [
        {"name": f"e{i}", "server": {"latency": LATENCY, **server, **more_server}}
        for i, server in enumerate(case.servers)
    ]
    path = Path(folder, "scenario.json")
    path.write_text(json.dumps({"endpoints": endpoints, **rest}))
    return path


def run_twin(case):
    with tempfile.TemporaryDirectory() as folder:
        lines = [f"{time_s},9,16" for time_s in arrivals_s(case.load)]
        Path(folder, "t.csv").write_text("\n".join(["time_s,input_tokens,output_tokens", *lines]))
        rest = {"workload": {"trace": "t.csv"}, "strategies": [case.twin]}
        return simulate(write_scenario(folder, case, case.queue, **rest))[0]


@contextmanager
def serve_endpoints(case, seed):
    with tempfile.TemporaryDirectory() as folder:
        flags = [write_scenario(folder, case, {}), "--port", "0", "--seed", str(seed)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with running([RETRYLAB, "serve", *flags], **pipes) as process:
            process.stdout.readline()
            yield [int(process.stdout.readline().rpartition(":")[2]) for _ in case.servers]


def run_real(trial):
    key, seed = trial
    case = CASES[key]
    with serve_endpoints(case, seed) as ports, case.start(ports) as gateway:
        plan = {
            "gateway": gateway and f"http://{LOOPBACK}:{gateway.port}",
            "endpoints": [f"http://{LOOPBACK}:{port}" for port in ports],
            "arrivals_s": arrivals_s(case.load),
            **case.client,
        }
        # With no environment, no proxy or key of the user's comes into it.
        output = subprocess.check_output([*CLIENT, json.dumps(plan)], env={}, timeout=RUN_TIMEOUT_S)
        succeeded, calls, late_s = json.loads(output.splitlines()[-1])
        if not case.queue:  # a router makes calls of its own
            stats = [Server(port, 0).request("GET", "/_retrylab/stats")[2] for port in ports]
            calls = sum(json.loads(each)["requests"] for each in stats)
    print(
        f"  {', '.join(key)}: {succeeded} succeeded in {calls} calls, {late_s:.2f} s late",
        flush=True,
    )
    return {"success_rate": succeeded / len(plan["arrivals_s"]), "attempts": calls}


def measure(gateways):
    """Returns the table's rows."""
    twins = {key: run_twin(case) for key, case in CASES.items() if key[0] in gateways}
    seeds = range(1, RUNS + 1)
    trials = [(key, seed) for key in reversed(twins) for seed in seeds]
    # LiteLLM takes seconds to load.
    real = side_by_side(run_real, trials, lambda trial: 4 if "litellm" in trial[0][0] else 0.5)
    rows = []
    for key, twin in twins.items():
        agreement = judge([real[key, seed] for seed in seeds], twin, twin)
        success, calls = agreement.success, agreement.attempts
        rows.append(
            [
                *key,
                f"{100 * success.real:.1f}",
                f"{100 * success.simulated:.1f} ± {100 * success.spread:.1f}",
                f"{calls.real:.0f}",
                f"{calls.simulated:.0f} ± {calls.spread:.0f}",
                f"{calls.gap / calls.simulated:+.1%}",
                VERDICTS[agreement.verdict],
            ]
        )
    return rows
