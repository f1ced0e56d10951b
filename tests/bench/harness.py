"""What the benchmarks share: servers on free loopback ports, wrk, and reporting."""

import http.client
import json
import os
import re
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
RETRYLAB = os.environ.get("RETRYLAB", str(HERE.parents[1] / "build/retrylab"))
LOOPBACK = "127.0.0.1"
TIMEOUT_S = 10
SMOKE = bool(os.environ.get("SMOKE"))

CHAT_PATH = "/v1/chat/completions"
CHAT_HEADERS = {"Content-Type": "application/json", "Authorization": "Bearer sk-bench"}
CHAT_BODY = json.dumps(
    {"model": "gpt-4o", "max_tokens": 16, "messages": [{"role": "user", "content": "Say hello."}]}
)

# Every path is under the prefix, so it needs no privileges and touches no installed nginx.
NGINX_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
error_log stderr crit;
events {{ worker_connections 1024; }}
http {{
    access_log off;
    keepalive_requests 1000000000;
    client_body_temp_path body;
    fastcgi_temp_path fastcgi;
    proxy_temp_path proxy;
    scgi_temp_path scgi;
    uwsgi_temp_path uwsgi;
    {http_block}
    server {{
        listen {host}:{port};
        {server_block}
    }}
}}
"""


@dataclass
class Server:
    port: int
    pid: int

    def request(self, method, path, body=None, headers=None):
        """Returns the status, headers and text of one reply."""
        with closing(http.client.HTTPConnection(LOOPBACK, self.port, timeout=TIMEOUT_S)) as link:
            link.request(method, path, body, headers or {})
            reply = link.getresponse()
            return reply.status, reply.headers, reply.read().decode()

    def chat(self, path=CHAT_PATH):
        return self.request("POST", path, CHAT_BODY, CHAT_HEADERS)

    def cpu_s(self):
        """User and system time so far."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_rss_mb(self):
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024 / 1e6


@dataclass
class Load:
    requests_per_s: float
    cpu_us_per_request: float


def sized(whole, smoke):
    """A smoke run only shows that a benchmark still works, so it takes the small size."""
    return smoke if SMOKE else whole


def require(condition, problem):
    """Ends a benchmark whose figures would mean nothing."""
    if not condition:
        sys.exit(f"{Path(sys.argv[0]).name}: {problem}")


def report(name, figure, target, met):
    """A miss is printed but is no failure, as a busy machine can cause one."""
    verdict = sized("met" if met else "MISSED", "not judged")
    print(f"  {name:<16} {figure:>16}   target: {target:<24} {verdict}")


def report_rounds(names, rounds, least_ratio, goal_ratio):
    """Each round is a pair of Loads: ours, then the rival's."""
    for name, loads in zip(names, zip(*rounds, strict=True), strict=True):
        requests_per_s = median(load.requests_per_s for load in loads)
        cpu_us = median(load.cpu_us_per_request for load in loads)
        print(f"  {name:<16} {requests_per_s:>16,.0f} requests/s, {cpu_us:.2f} us of CPU each")
    ratios = [ours.requests_per_s / theirs.requests_per_s for ours, theirs in rounds]
    figure = f"{median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f})"
    target = f"at least {least_ratio}, goal {goal_ratio}"
    report("ratio", figure, target, median(ratios) >= least_ratio)


def find_program(name):
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    require(path, f"{name} is not installed; `make bench` installs it")
    return path


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def serve(**server_settings):
    """Keeps `retrylab serve` running with these settings as its scenario's `server`."""
    with tempfile.TemporaryDirectory() as folder:
        scenario = Path(folder, "scenario.json")
        scenario.write_text(json.dumps({"server": server_settings}))
        command = [RETRYLAB, "serve", scenario, "--port", "0"]
        with running(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            ready, _, _ = select.select([process.stdout], [], [], TIMEOUT_S)
            line = process.stdout.readline() if ready else ""
            address = re.fullmatch(r"listening on http://127\.0\.0\.1:(\d+)\n", line)
            if not address:
                process.kill()
                require(False, f"serve did not start: {process.stderr.read()}")
            yield Server(int(address[1]), process.pid)


def free_port():
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def nginx(server_block, http_block=""):
    """Keeps nginx running as one process, which is its only worker."""
    port = free_port()
    with tempfile.TemporaryDirectory() as prefix:
        Path(prefix, "nginx.conf").write_text(
            NGINX_CONFIG.format(
                host=LOOPBACK, port=port, server_block=server_block, http_block=http_block
            )
        )
        command = [find_program("nginx"), "-p", prefix, "-c", "nginx.conf"]
        with running(command) as process:
            deadline_s = time.monotonic() + TIMEOUT_S
            while not Path(prefix, "nginx.pid").exists():  # written once it listens
                require(process.poll() is None, "nginx did not start")
                require(time.monotonic() < deadline_s, "nginx took too long to start")
                time.sleep(0.01)
            yield Server(port, process.pid)


def wrk(server, connections, duration_s):
    """Posts the chat request as fast as it is answered. No reply may be an error."""
    command = [find_program("wrk"), "-t1", f"-c{connections}", f"-d{duration_s}s"]
    for name, value in CHAT_HEADERS.items():
        command += ["-H", f"{name}: {value}"]
    command += ["-s", HERE / "post.lua", f"http://{LOOPBACK}:{server.port}{CHAT_PATH}", CHAT_BODY]
    cpu_before_s = server.cpu_s()
    output = subprocess.check_output(command, text=True, timeout=duration_s + TIMEOUT_S)
    cpu_s = server.cpu_s() - cpu_before_s
    totals = json.loads(output.splitlines()[-1])
    require(totals["requests"] and not totals["errors"], f"some requests failed:\n{output}")
    return Load(totals["requests"] / totals["duration_us"] * 1e6, cpu_s / totals["requests"] * 1e6)


@dataclass
class Simulation:
    row: dict
    cpu_s: float
    peak_rss_mb: float


def simulate(strategy, **scenario):
    """One run of one strategy on the memory engine, start-up included."""
    flags = ["-s", strategy, "--engine=memory", "--runs=1", "--no-advice", "--json"]
    with tempfile.NamedTemporaryFile("w") as file, tempfile.TemporaryFile() as output:
        json.dump(scenario, file)
        file.flush()
        with subprocess.Popen([RETRYLAB, "run", file.name, *flags], stdout=output) as process:
            _, status, usage = os.wait4(process.pid, 0)
        require(status == 0, f"{strategy} failed on {scenario}")
        output.seek(0)
        row = json.load(output)["strategies"][0]
    return Simulation(row, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
