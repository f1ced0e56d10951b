"""Several endpoints, and a queue, on the wall clock: under `serve` and the live engine."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from support import CHAT, control, refusal, request, result, scenario_file, wait_for

INSTANT = {"latency": 0, "reject_latency": 0}
WORK_S = 0.6


def endpoints(**servers):
    return [{"name": name, "server": {**INSTANT, **each}} for name, each in servers.items()]


@pytest.fixture
def two(serve, tmp_path):
    def start(east, west, *flags):
        server = serve(scenario_file(tmp_path, endpoints=endpoints(east=east, west=west)), *flags)
        lines = [server.process.stdout.readline().split() for _ in range(2)]
        assert [line[:2] for line in lines] == [["endpoint", "east"], ["endpoint", "west"]]
        assert lines[0][3] == server.url
        return server, replace(server, port=int(lines[1][3].rpartition(":")[2]))

    return start


def statuses(server, count):
    return [request(server).status for _ in range(count)]


def test_each_endpoint_has_its_own_limits_script_and_counts(two, tmp_path):
    journal = tmp_path / "journal.jsonl"
    east, west = two({"rpm": 1}, {"rpm": 3}, "--journal", journal)
    control(west, "script", ["503"])
    assert statuses(east, 2) + statuses(west, 4) == [200, 429, 503, 200, 200, 429]
    assert [control(each, "stats")["requests"] for each in (east, west)] == [2, 4]
    entries = control(west, "journal")["entries"]
    assert [entry["endpoint"] for entry in entries] == ["east"] * 2 + ["west"] * 4
    assert len({entry["call"] for entry in entries}) == 1
    assert result("report", journal)["strategies"][0]["attempts"] == 6
    control(west, "reset", {})
    assert statuses(east, 1) == [200]


def test_endpoints_have_independent_luck(two):
    flaky = {"faults": [{"kind": "503", "rate": 0.5}]}
    east, west = two(flaky, flaky)
    assert statuses(east, 30) != statuses(west, 30)


def test_a_sent_scenario_must_keep_the_endpoints(two, mock):
    east, west = two({}, {})
    swapped = {"endpoints": endpoints(west={}, east={})}
    for wrong in ({"server": {}}, swapped, {"endpoints": endpoints(east={})}):
        assert "names" in control(east, "scenario", wrong, status=400)["error"]
    assert "one `server`" in control(mock(), "scenario", swapped, status=400)["error"]
    control(east, "scenario", {"endpoints": endpoints(east={}, west={"script": ["529"]})})
    assert statuses(east, 1) + statuses(west, 2) == [200, 529, 200]


def test_what_needs_one_server_says_so(tmp_path):
    both = endpoints(east={}, west={})
    path = scenario_file(tmp_path, name="mine", expect=["success_rate>0"], endpoints=both)
    assert "one `server`" in refusal("check", "--check", path, "--", "true")
    assert "one server" in refusal("serve", path, "--intercept", "--port", 0)
    assert "2 endpoints" in refusal("serve", path, "--port", 65535)


def send_in_order(server, pool, count, **body):
    """Returns the futures of requests that arrived one after another."""
    futures = []
    for _ in range(count):
        before = control(server, "stats")["requests"]
        futures.append(pool.submit(request, server, body={**CHAT, **body}))
        wait_for(lambda before=before: control(server, "stats")["requests"] > before)
    return futures


def finished(server, count):
    wait_for(lambda: len(control(server, "journal")["entries"]) == count)
    return control(server, "journal")["entries"]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("order", "served"), [("fifo", [1, 2, 3]), ("lifo", [1, 3, 2])])
def test_a_bounded_queue_serves_in_its_order(mock, order, served, stream):
    server = mock(capacity=1, latency=WORK_S, queue={"order": order, "size": 2})
    with ThreadPoolExecutor(4) as pool:
        replies = [each.result() for each in send_in_order(server, pool, 4, stream=stream)]
    assert [reply.status for reply in replies] == [200, 200, 200, 503]
    assert ("[DONE]" in replies[2].text) == stream
    refused, *entries = finished(server, 4)
    assert refused["queue_s"] is None
    assert [entry["request"] for entry in entries] == served
    for turn, entry in enumerate(entries):
        began_s = entry["time_s"] + entry["queue_s"] - entries[0]["time_s"]
        assert began_s == pytest.approx(turn * WORK_S, abs=0.001)
        assert entry["duration_s"] >= entry["queue_s"] + WORK_S - 0.001
    stats = control(server, "stats")
    assert (stats["waiting"], stats["peak_waiting"]) == (0, 2)
    assert stats["waited_ms"] == pytest.approx(1e3 * sum(e["queue_s"] for e in entries), abs=2)


@pytest.mark.parametrize(("cancel", "waiting"), [(True, 0), (False, 2)])
def test_clients_that_left_keep_their_places_unless_the_queue_cancels(mock, cancel, waiting):
    server = mock(capacity=1, latency=600, queue={"cancel": cancel})
    body = json.dumps(CHAT)
    head = f"POST /v1/chat/completions HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n\r\n"
    links = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(3)]
    for link in links:
        link.sendall((head + body).encode())
    wait_for(lambda: control(server, "stats")["waiting"] == 2)
    for link in links:
        link.close()
    assert all(entry["abandoned"] for entry in finished(server, 3))
    assert control(server, "stats")["waiting"] == waiting


def test_a_reset_lets_those_that_wait_go_ahead(mock):
    server = mock(capacity=1, latency=1, queue={})
    with ThreadPoolExecutor(12) as pool:
        futures = send_in_order(server, pool, 12, stream=True)
        control(server, "scenario", {"server": INSTANT})
        reset_s = time.monotonic()
        assert all("[DONE]" in each.result().text for each in futures)
    assert time.monotonic() - reset_s < 6  # in turn they would take 12 s
    assert control(server, "stats")["waiting"] == 0


QUEUES = {"fifo": {}, "lifo": {"order": "lifo"}, "bounded": {"size": 1}, "cancel": {"cancel": True}}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("kind", "succeeded"), [("fifo", 2), ("lifo", 4), ("bounded", 2), ("cancel", 4)]
)
@pytest.mark.full
def test_a_queue_under_the_live_engine(tmp_path, kind, succeeded, stream):
    """Six jobs at once on one slot, each 2 s of work, with a 5 s timeout and a retry 0.5 s later.

    Two are done by 4 s. FIFO then works for clients that left. LIFO takes a retry at 6 s and
    another at 8 s. A queue of one refuses four twice. Cancelling frees the slot for two retries.
    """
    path = scenario_file(
        tmp_path,
        server={"capacity": 1, "latency": 2, "reject_latency": 0, "queue": QUEUES[kind]},
        workload={"jobs": 6, "stream": stream, "output_tokens": 3},
        strategies=[{"name": "fixed-delay", "base": 0.5, "timeout": 5, "max_attempts": 2}],
    )
    row = result("run", path, "--engine", "live", "--speed", 5, "--runs", 1)["strategies"][0]
    assert (row["succeeded"], row["attempts"]) == (succeeded, 10)


def test_a_hedge_under_the_live_engine_goes_to_the_other_endpoint(tmp_path):
    slow = {"latency": 60, "capacity": 1, "queue": {"cancel": True}}
    path = scenario_file(
        tmp_path,
        endpoints=endpoints(east=slow, west={"latency": 1}),
        workload={"jobs": 3},
        strategies=[{"name": "full-jitter", "route": "failover", "hedge_after": 1}],
    )
    row = result("run", path, "--engine", "live", "--speed", 5, "--runs", 1)["strategies"][0]
    assert (row["succeeded"], row["attempts"]) == (3, 6)
    assert 2 <= row["makespan_s"] < 30
