"""Runs the retrylab binary named by $RETRYLAB, as a user would."""

import json
import os
import re
import select
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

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
