"""Usage: soak_serve.py REQUESTS

Fails unless `serve` keeps its memory flat and gives back every descriptor under mixed traffic.
"""

import json
import re
import sys
import time
from pathlib import Path

from harness import require, serve
from traffic import SETTINGS, TIMEOUT_S, Traffic

ROUNDS = 10
MOST_GROWTH_MB = 4


def resident_mb(server):
    status = Path(f"/proc/{server.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+) kB", status)[1]) * 1024 / 1e6


def descriptor_count(server):
    return len(list(Path(f"/proc/{server.pid}/fd").iterdir()))


def settled_descriptor_count(server, expected):
    """The server needs a moment to notice the last hang-ups."""
    deadline_s = time.monotonic() + TIMEOUT_S
    while (count := descriptor_count(server)) > expected and time.monotonic() < deadline_s:
        time.sleep(0.05)
    return count


def socket_table(server):
    """The kernel's lines on the server's sockets, whose states tell which side is at fault."""
    held = {str(path.readlink()) for path in Path(f"/proc/{server.pid}/fd").iterdir()}
    heading, *lines = Path("/proc/net/tcp").read_text().splitlines()
    return "\n".join([heading, *(line for line in lines if f"socket:[{line.split()[9]}]" in held)])


def main(request_count):
    with serve(**SETTINGS) as server:
        traffic = Traffic(server.port, seed=1)
        traffic.call()
        idle_count = descriptor_count(server)
        sizes_mb = []
        print(f"{'requests':>10} {'resident MB':>12} {'descriptors':>12}   (idle: {idle_count})")
        for number in range(1, ROUNDS + 1):
            # A reset would hide state that grows, so the first half has none.
            traffic.send(request_count // ROUNDS, with_resets=number > ROUNDS // 2)
            count = settled_descriptor_count(server, idle_count)
            sizes_mb.append(resident_mb(server))
            print(f"{traffic.kinds.total():>10} {sizes_mb[-1]:>12.1f} {count:>12}", flush=True)
            require(count == idle_count, f"a descriptor leaked:\n{socket_table(server)}")
            stats = json.loads(server.request("GET", "/_retrylab/stats")[2])
            require(stats["in_flight"] == 0, "requests are in flight with no client")
        print(f"sent: {dict(traffic.kinds.most_common())}")
        print(f"read: {dict(traffic.statuses.most_common())}")
        print(f"peak: {server.peak_rss_mb():.1f} MB")
        growth_mb = max(sizes_mb) - sizes_mb[0]
        require(growth_mb <= MOST_GROWTH_MB, f"memory grew by {growth_mb:.1f} MB after round 1")


if __name__ == "__main__":
    main(int(sys.argv[1]))
