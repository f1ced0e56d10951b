"""How late `serve` answers, and how much memory it takes, with 10,000 requests held at once."""

import gc
import json
import re
import resource
import select
import socket
import time
from contextlib import ExitStack
from statistics import quantiles

from harness import CHAT_BODY, CHAT_HEADERS, CHAT_PATH, LOOPBACK, TIMEOUT_S, report, require, serve

CONNECTIONS = 10_000
SPARE_DESCRIPTORS = 100
WAVES = 5
LATENCY_S = 1
WAVE_TIMEOUT_S = 3
MOST_P99_LATENESS_MS = 50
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


def is_whole(reply):
    head = REPLY_HEAD.search(reply)
    return head and len(reply) == head.end() + int(head[1])


def run_wave(links, poller):
    """Sends on every connection, then returns the lateness of each 200 in milliseconds."""
    sent_s = {}
    for descriptor, link in links.items():
        sent_s[descriptor] = time.monotonic()
        link.sendall(REQUEST)
    unfinished = dict.fromkeys(links, b"")
    lateness_ms = []
    deadline_s = time.monotonic() + WAVE_TIMEOUT_S
    while unfinished and time.monotonic() < deadline_s:
        for descriptor, _ in poller.poll(0.1):
            received = links[descriptor].recv(4096)
            require(received, "serve closed a connection")
            unfinished[descriptor] += received
            if is_whole(unfinished[descriptor]):
                require(unfinished.pop(descriptor).startswith(b"HTTP/1.1 200"), "a reply failed")
                lateness_ms.append((time.monotonic() - sent_s[descriptor] - LATENCY_S) * 1000)
    require(not unfinished, f"{len(unfinished)} requests went unanswered")
    return lateness_ms


def main():
    raise_descriptor_limit()
    gc.disable()  # a pause here would count as the server's lateness
    with serve(latency=LATENCY_S) as mock, select.epoll() as poller, ExitStack() as stack:
        links = {}
        for _ in range(CONNECTIONS):
            link = stack.enter_context(socket.create_connection((LOOPBACK, mock.port), TIMEOUT_S))
            link.setblocking(False)
            poller.register(link, select.EPOLLIN)
            links[link.fileno()] = link
        lateness_ms = [each for _ in range(WAVES) for each in run_wave(links, poller)]
        stats = json.loads(mock.request("GET", "/_retrylab/stats")[2])
        rss_mb = mock.peak_rss_mb()

    answered, counted, held = len(lateness_ms), stats["requests"], stats["peak_in_flight"]
    require(answered == counted, f"{answered} replies came, but serve counted {counted} requests")
    require(min(lateness_ms) >= 0, "a reply came before its latency was over")
    p99_ms = quantiles(lateness_ms, n=100)[98]
    print(f"serve with {CONNECTIONS:,} connections: {WAVES} waves, {LATENCY_S} s of latency")
    report("answered", f"{answered:,}", f"serve's count, {counted:,}", answered == counted)
    report("held at once", f"{held:,}", f"{CONNECTIONS:,}", held == CONNECTIONS)
    report(
        "p99 lateness",
        f"{p99_ms:.1f} ms",
        f"under {MOST_P99_LATENESS_MS} ms",
        p99_ms < MOST_P99_LATENESS_MS,
    )
    report("peak RSS", f"{rss_mb:.0f} MB", f"under {MOST_RSS_MB} MB", rss_mb < MOST_RSS_MB)


if __name__ == "__main__":
    main()
