"""A mock provider for a test: `retrylab serve`, steered through its control API."""

import http.client
import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ._program import program

__all__ = ["Mock", "start_mock"]


class Mock:
    """A running mock. `env` has the variables that point the SDKs at its `url`."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._scripted = False
        variables = Path(__file__).with_name("variables.json").read_text()
        self.env: dict[str, str] = json.loads(variables.replace("{url}", url))
        exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        if exempt != "*":
            exempt = f"{exempt},127.0.0.1" if exempt else "127.0.0.1"
            self.env |= {"no_proxy": exempt, "NO_PROXY": exempt}

    def configure(self, **server: Any) -> None:
        """Starts afresh with these keys of a scenario's `server`, such as `rpm=60`."""
        if self._scripted and not self.stats()["requests"]:
            raise ValueError("retrylab: configure() would drop the script; call it before script()")
        self._control("PUT", "scenario", {"server": {"latency": "10ms", **server}})
        self._scripted = False

    def script(self, *replies: str | int | dict[str, Any]) -> None:
        """Queues replies for the next requests, such as `"503"` or `{"kind": "429", ...}`."""
        self._control("POST", "script", replies)
        self._scripted = True

    def journal(self) -> list[dict[str, Any]]:
        """The last 10,000 finished requests."""
        return list(self._control("GET", "journal")["entries"])

    def stats(self) -> dict[str, Any]:
        """Counts of requests, replies and tokens."""
        return dict(self._control("GET", "stats"))

    def _control(self, method: str, path: str, body: object = None) -> Any:
        with closing(http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=30)) as server:
            server.request(method, f"/_retrylab/{path}", None if body is None else json.dumps(body))
            reply = server.getresponse()
            answer = json.load(reply)
        if reply.status != 200:
            raise ValueError(f"retrylab: {answer['error']}")
        return answer


@contextmanager
def start_mock(**server: Any) -> Iterator[Mock]:
    """Runs a mock on a free port, with no limit or fault but those in `server`."""
    with subprocess.Popen(
        [program(), "serve", "--port", "0"],
        env={name: value for name, value in os.environ.items() if name != "RETRYLAB_CONTROL_TOKEN"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            assert process.stdout
            line = process.stdout.readline()  # listening on URL
            if not line:
                raise RuntimeError(f"retrylab serve did not start: {process.communicate()[1]}")
            mock = Mock(line.split()[-1])
            mock.configure(**server)
            yield mock
        finally:
            process.kill()
