"""How late `serve` answers, and how much memory it takes, with 10,000 requests held at once."""

import gc
import json
import re
import resource
import select
import socket
import time
from collections import deque
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import quantiles

from harness import (
    CHAT_BODY,
    CHAT_HEADERS,
    CHAT_PATH,
    LOOPBACK,
    TIMEOUT_S,
    report,
    require,
    serve,
    sized,
)

CONNECTIONS = sized(10_000, 100)
SPARE_DESCRIPTORS = 100
STEADY_REQUESTS_EACH = sized(8, 1)
LATENCY_S = 1
GRACE_S = 3
MOST_LATENESS_MS = 100
GOAL_LATENESS_MS = 50
MOST_RSS_MB = 400

REQUEST = "\r\n".join(
    [
        f"POST {CHAT_PATH} HTTP/1.1",
        f"Host: {LOOPBACK}",
        *(f"{name}: {value}" for name, value in CHAT_HEADERS.items()),
        f"Content-Length: {len(CHAT_BODY)}",
        "",
        CHAT_BODY,
    ]
).encode()
REPLY_HEAD = re.compile(rb"Content-Length: (\d+)\r\n(?:.+\r\n)*?\r\n")


def raise_descriptor_limit():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = CONNECTIONS + SPARE_DESCRIPTORS
    require(most >= needed, f"it needs {needed} open files, but `ulimit -Hn` is {most}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


@dataclass(slots=True)
class Link:
    stream: socket.socket
    requests_left: int = 0
    sent_s: float = 0
    reply: bytes = b""

    def begin(self, requests):
        self.requests_left = requests
        self.send()

    def send(self):
        self.requests_left -= 1
        self.reply = b""
        self.sent_s = time.monotonic()
        self.stream.sendall(REQUEST)

    def receive(self):
        """True once the whole reply is in."""
        received = self.stream.recv(4096)
        require(received, "serve closed a connection")
        self.reply += received
        head = REPLY_HEAD.search(self.reply)
        require(not head or self.reply.startswith(b"HTTP/1.1 200"), "a reply was not a 200")
        return head and len(self.reply) == head.end() + int(head[1])


def exchange(links, poller, spread_s, requests_each):
    """Returns the lateness of every reply in milliseconds.

    First requests are spread evenly over `spread_s`; each later one follows its link's reply.
    """
    start_s = time.monotonic()
    deadline_s = start_s + spread_s + requests_each * LATENCY_S + GRACE_S
    unstarted = deque(
        (start_s + spread_s * place / len(links), link) for place, link in enumerate(links.values())
    )
    lateness_ms = []
    while len(lateness_ms) < len(links) * requests_each:
        require(time.monotonic() < deadline_s, "some requests went unanswered")
        while unstarted and unstarted[0][0] <= time.monotonic():
            unstarted.popleft()[1].begin(requests_each)
        for descriptor, _ in poller.poll(0.001):
            link = links[descriptor]
            if link.receive():
                lateness_ms.append((time.monotonic() - link.sent_s - LATENCY_S) * 1000)
                if link.requests_left:
                    link.send()
    require(min(lateness_ms) >= 0, "a reply came before its latency was over")
    return lateness_ms


def report_lateness(name, lateness_ms):
    p99_ms = quantiles(lateness_ms, n=100)[98]
    target = f"under {MOST_LATENESS_MS} ms, goal {GOAL_LATENESS_MS}"
    report(name, f"{p99_ms:.1f} ms", target, p99_ms < MOST_LATENESS_MS)


def main():
    raise_descriptor_limit()
    gc.disable()  # a pause here would count as the server's lateness
    with serve(latency=LATENCY_S) as mock, select.epoll() as poller, ExitStack() as stack:
        links = {}
        for _ in range(CONNECTIONS):
            stream = stack.enter_context(socket.create_connection((LOOPBACK, mock.port), TIMEOUT_S))
            stream.setblocking(False)
            poller.register(stream, select.EPOLLIN)
            links[stream.fileno()] = Link(stream)
        steady_ms = exchange(links, poller, spread_s=LATENCY_S, requests_each=STEADY_REQUESTS_EACH)
        burst_ms = exchange(links, poller, spread_s=0, requests_each=1)
        stats = json.loads(mock.request("GET", "/_retrylab/stats")[2])
        rss_mb = mock.peak_rss_mb()

    answered = len(steady_ms) + len(burst_ms)
    counted, held = stats["requests"], stats["peak_in_flight"]
    require(answered == counted, f"{answered} replies came, but serve counted {counted} requests")
    print(f"serve with {CONNECTIONS:,} connections and {LATENCY_S} s of latency")
    report("answered", f"{answered:,}", f"serve's count, {counted:,}", answered == counted)
    report("held at once", f"{held:,}", f"{CONNECTIONS:,}", held == CONNECTIONS)
    report_lateness("p99 late, steady", steady_ms)
    report_lateness("p99 late, burst", burst_ms)
    report("peak RSS", f"{rss_mb:.0f} MB", f"under {MOST_RSS_MB} MB", rss_mb < MOST_RSS_MB)


if __name__ == "__main__":
    main()
