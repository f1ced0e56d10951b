import os
import subprocess
from collections.abc import Iterator

import pytest


@pytest.fixture
def url() -> Iterator[str]:
    """The address of a fresh mock."""
    program = os.environ.get("RETRYLAB", "retrylab")
    command = [program, "serve", "--port", "0", "--rpm", "600", "--set", "server.latency=10ms"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().split()[-1]  # listening on http://127.0.0.1:PORT
        finally:
            server.terminate()
