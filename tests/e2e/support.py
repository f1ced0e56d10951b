"""Runs the retrylab binary named by $RETRYLAB, as a user would."""

import http.client
import json
import os
import re
import select
import socket
import subprocess
import tempfile
import time
from bisect import bisect_left
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random

import pytest

ROOT = Path(__file__).resolve().parents[2]
RETRYLAB = str(Path(os.environ.get("RETRYLAB", ROOT / "build/retrylab")).resolve())
SDK_PYTHON = ROOT / ".tools/sdks/bin/python"


def command(*args):
    return [RETRYLAB, *map(str, args)]


def run(*args, status=0, timeout=60, env=None, **options):
    """Returns the finished process, which must exit with `status` (None: any).

    `env` adds to the environment; other options, such as `cwd`, go to subprocess.run.
    """
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(
        command(*args),
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
        env={**os.environ, **(env or {})},
        **options,
    )
    assert status is None or done.returncode == status, done.stderr
    return done


def result(*args, **options):
    """Returns the result JSON of a command: result("run", "batch")."""
    return json.loads(run(*args, "--json", **options).stdout)


@dataclass
class Server:
    url: str
    port: int
    process: subprocess.Popen


@contextmanager
def serve(*args, timeout=10):
    """Keeps `retrylab serve` running on a free port. It must exit with 0 on SIGTERM."""
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            command("serve", *args, "--port", 0),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            encoding="utf-8",
        ) as process,
    ):
        try:
            ready, _, _ = select.select([process.stdout], [], [], timeout)
            line = process.stdout.readline() if ready else ""
            address = re.fullmatch(r"listening on (http://127\.0\.0\.1:(\d+))\n", line)
            assert address, f"serve printed {line!r}"
            yield Server(address[1], int(address[2]), process)
            process.terminate()
            assert process.wait(timeout) == 0
        finally:
            process.kill()
            log.seek(0)
            print(log.read(), end="")  # pytest shows it on failure, sanitizer reports included


def scenario_file(folder, **scenario):
    """Saves a scenario in `folder` and returns its path."""
    path = Path(folder) / f"scenario-{len(list(Path(folder).iterdir()))}.json"
    path.write_text(json.dumps(scenario), encoding="utf-8")
    return path


def rows(document):
    """A result's strategy rows by name."""
    return {row["name"]: row for row in document["strategies"]}


def refusal(*args, **options):
    """Returns the one line with which a command must exit 2."""
    done = run(*args, status=2, **options)
    assert done.stdout == ""
    message = re.sub(r"^Working for .*\n", "", done.stderr, flags=re.MULTILINE)
    assert message.count("\n") == 1, message
    return message


def real_trace(name):
    """The path of a public trace, which is not part of the project."""
    path = Path(os.environ.get("RETRYLAB_TRACES", ""), name).resolve()
    if not path.exists():
        pytest.skip(f"the public trace {name} is not in the folder that RETRYLAB_TRACES names")
    return path


def generated_trace(folder):
    """Saves half an hour of bursty traffic. Returns its path and its (ms, input, output) rows."""
    random, made, time_s = Random(1), [], 0
    while time_s < 1800:
        per_s, end_s = random.choice([0.5, 1, 2, 8]), time_s + random.uniform(10, 60)
        while (time_s := time_s + random.expovariate(per_s)) < end_s:
            sizes = [round(random.lognormvariate(mu, 0.8)) + 1 for mu in (7, 4)]
            made.append((round(time_s * 1000), *sizes))
    path = Path(folder) / "generated.csv"
    lines = ["time_ms,input_tokens,output_tokens", *(",".join(map(str, row)) for row in made)]
    path.write_text("\n".join(lines))
    return path, made


def busiest_minute(made):
    times_ms = [row[0] for row in made]
    return max(bisect_left(times_ms, ms + 60000) - i for i, ms in enumerate(times_ms))


def without_repeats(pairs):
    """Strict parsers, such as Rust's, refuse an object that has a key twice."""
    assert len(dict(pairs)) == len(pairs), pairs
    return dict(pairs)


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text, object_pairs_hook=without_repeats)


CHAT = {"model": "m", "max_tokens": 16, "messages": [{"role": "user", "content": "hi"}]}


def request(server, path="/v1/chat/completions", body=CHAT, headers=None, method="POST"):
    """One request on a connection of its own. A dict or list is sent as JSON."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=10)
    with closing(connection):
        data = json.dumps(body) if isinstance(body, dict | list) else body
        connection.request(method, path, data, headers or {})
        reply = connection.getresponse()
        return Reply(reply.status, reply.headers, reply.read().decode())


def control(server, name, body=None, method=None, status=200):
    """Calls the control API, and returns its JSON."""
    method = method or ("GET" if body is None else "POST")
    reply = request(server, f"/_retrylab/{name}", body, method=method)
    assert reply.status == status, reply.text
    return reply.json


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
