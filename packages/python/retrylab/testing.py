"""A mock provider for a test: `retrylab serve`, steered through its control API."""

import http.client
import json
import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import dropwhile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ._program import program

__all__ = ["Mock", "start_mock"]

_UNUSED = (
    "retrylab: no request got the first fault that was last scripted, so it was not tested. Was "
    "the SDK's client made before the mock, or did a stream's fault meet no stream? If that is "
    "meant, call reset()."
)

_Reply = str | int | dict[str, Any]


def _faulty_tail(replies: Iterable[_Reply]) -> int:
    """How many requests these replies are for, from the first fault on."""
    whole = (reply if isinstance(reply, dict) else {"kind": reply} for reply in replies)
    tail = dropwhile(lambda reply: reply.get("kind") == "ok", whole)
    return sum(int(reply.get("times", 1)) for reply in tail)


def _variables_for(url: str) -> dict[str, str]:
    """Those that are always set, and those of this process that a rule changes, as in `check`."""
    table = json.loads(Path(__file__).with_name("variables.json").read_text().replace("{url}", url))
    changed = {}
    for name, value in os.environ.items():
        found = (how for how, rule in table["rules"] if re.match(rule, f"{name}={value}", re.I))
        treatment = next(found, "keep")
        if treatment == "dummy":
            changed[name] = table["set"]["OPENAI_API_KEY"]
        elif treatment == "no_headers":
            changed[name] = "{}" if value.startswith("{") else ""
        elif treatment == "redirect":
            changed[name] = url + re.sub(r"^\w+://[^/?#]*|[?#].*", "", value)
    return {**changed, **table["set"]}


class Mock:
    """A running mock. `env` has variables that point the SDKs at its `url`, and dummy keys."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._tail = 0
        self.env = _variables_for(url)
        exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        if exempt != "*":
            exempt = f"{exempt},127.0.0.1" if exempt else "127.0.0.1"
            self.env |= {"no_proxy": exempt, "NO_PROXY": exempt}

    def configure(self, **server: Any) -> None:
        """Starts afresh with these keys of a scenario's `server`, such as `rpm=60`."""
        if self._is_unused():
            raise ValueError("retrylab: configure() would drop the script; call it before script()")
        latency = server.get("latency", {})
        server["latency"] = {"median": "10ms", **latency} if isinstance(latency, dict) else latency
        self._control("PUT", "scenario", {"server": server})
        self._tail = _faulty_tail(server.get("script") or [])

    def script(self, *replies: _Reply) -> None:
        """Queues replies for the next requests, such as `"503"` or `{"kind": "429", ...}`."""
        self._control("POST", "script", replies)
        self._tail = _faulty_tail(replies)

    def reset(self) -> None:
        """Refills the limits, and clears the journal and what `script` queued."""
        self._control("POST", "reset")
        self._tail = 0

    def journal(self) -> list[dict[str, Any]]:
        """The last 10,000 finished requests."""
        return list(self._control("GET", "journal")["entries"])

    def stats(self) -> dict[str, Any]:
        """Counts of requests, replies and tokens."""
        return dict(self._control("GET", "stats"))

    def _is_unused(self) -> bool:
        return bool(self._tail and self.stats()["scripted"] >= self._tail)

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
        [program(), "serve", "--port", "0", "--until-eof"],
        env={name: value for name, value in os.environ.items() if name != "RETRYLAB_CONTROL_TOKEN"},
        stdin=subprocess.PIPE,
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
            if mock._is_unused():
                raise AssertionError(_UNUSED)
        finally:
            process.kill()
