"""Steers the `retrylab serve` at $RETRYLAB_URL, which tests/e2e/test_sdks.py starts."""

import json
import os
from urllib.request import Request, urlopen

URL = os.environ["RETRYLAB_URL"]


def control(name, body=None):
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(f"{URL}/_retrylab/{name}", data), timeout=10) as reply:
        return json.load(reply)


def configure(**server):
    control("scenario", {"server": {"latency": 0, "reject_latency": 0, **server}})


def journal():
    return control("journal")["entries"]
