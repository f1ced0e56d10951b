"""Bodies, streams and clients that misbehave."""

import json
import os
import signal
import socket
import time
from contextlib import ExitStack

import pytest
from support import CHAT, control, request, wait_for

STREAM = {**CHAT, "stream": True}


def begin(server, body=CHAT, cut=None):
    """Sends a request, or its first `cut` bytes, and leaves the reply unread."""
    data = json.dumps(body)
    head = f"POST /v1/chat/completions HTTP/1.1\r\nHost: x\r\nContent-Length: {len(data)}\r\n"
    client = socket.create_connection(("127.0.0.1", server.port), timeout=10)
    client.sendall(f"{head}Connection: close\r\n\r\n{data}".encode()[:cut])
    return client


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b'{"model": "\xff"}', b"[" * 99999, b"{} x"])
def test_malformed_json_gets_the_dialects_400(mock, body):
    server = mock()
    for path, envelope in [("/v1/responses", {"error"}), ("/messages", {"type", "error"})]:
        reply = request(server, path, body)
        assert (reply.status, reply.json["error"]["type"]) == (400, "invalid_request_error")
        assert reply.json.keys() >= envelope


def test_a_400_names_the_field(mock):
    server = mock()
    for change in [{"model": 1}, {"messages": []}, {"max_tokens": -1}, {"stream": "yes"}]:
        assert request(server, body={**CHAT, **change}).json["error"]["param"] in change


def test_an_oversized_body_gets_413(mock):
    server = mock()
    for body in [b" " * (32 * 2**20 + 1), iter([b" " * 2**20] * 33), b"[" + b"0," * 1100000]:
        reply = request(server, "/v1/messages", body)
        assert (reply.status, reply.json["error"]["type"]) == (413, "request_too_large")
    assert request(server, body=None, headers={"Content-Length": 10**12}).status == 413


def test_a_chunked_body_is_read_whole(mock):
    pieces = (character.encode() for character in json.dumps(CHAT))
    assert request(mock(), body=pieces).status == 200


def test_a_stream_is_paced(mock):
    server = mock(latency={"median": 0.1, "per_token": "20ms"})
    started = time.monotonic()
    text = request(server, body=STREAM).text
    assert time.monotonic() - started >= 0.1 + 16 * 0.02
    assert text.count("data: ") == 1 + 16 + 2


def test_slow_and_vanishing_clients_disturb_no_other(mock):
    server = mock(script=["hang", {"kind": "stream_stall", "after_tokens": 3}])
    with begin(server, cut=20), begin(server, cut=-5), begin(server) as hung:
        wait_for(lambda: control(server, "stats")["in_flight"] == 1)
        with begin(server, STREAM) as stalled:
            received = b""
            while received.count(b"data: ") < 4:
                received += stalled.recv(4096)
            assert request(server).status == 200
            hung.close()
    wait_for(lambda: control(server, "stats")["abandoned"] == 2)
    assert sorted(each["delivered"] for each in control(server, "journal")["entries"]) == [0, 3, 16]


@pytest.mark.parametrize("cut", [20, -5])
def test_a_close_that_comes_with_half_a_request_frees_the_socket(mock, cut):
    server = mock()
    server.process.send_signal(signal.SIGSTOP)  # so that it finds both waiting
    with begin(server, cut=cut) as client:
        client.shutdown(socket.SHUT_WR)
        server.process.send_signal(signal.SIGCONT)
        assert client.recv(4096) == b""


def test_an_idle_connection_does_not_keep_an_abandoned_streams_socket(mock):
    server = mock(script=[{"kind": "stream_stall", "after_tokens": 0}])
    descriptors = f"/proc/{server.process.pid}/fd"
    before = len(os.listdir(descriptors))
    with begin(server, cut=20):
        time.sleep(0.05)  # so that it is the older one
        with begin(server, STREAM) as stalled:
            assert stalled.recv(1)
            time.sleep(0.05)
        wait_for(lambda: len(os.listdir(descriptors)) == before + 1, seconds=5)


def test_a_stream_outlives_its_scenario_and_a_hang_does_not_block_the_exit(mock):
    server = mock(reply_text="abcdefghijkl", latency={"median": 0, "per_token": 0.1})
    with begin(server, STREAM) as streaming:
        received = streaming.recv(4096)
        control(server, "scenario", {"server": {"faults": ["hang"]}}, "PUT")
        received += streaming.makefile("rb").read()
    assert b'"ijkl"' in received
    with begin(server):
        wait_for(lambda: control(server, "stats")["in_flight"] == 1)
        server.process.terminate()
        assert server.process.wait(10) == 0


def test_keys_are_limited(mock):
    server = mock()
    data = json.dumps(CHAT)
    with socket.create_connection(("127.0.0.1", server.port), timeout=10) as client:
        for key in range(10001):
            head = f"POST /messages HTTP/1.1\r\nHost: x\r\nx-api-key: {key}\r\n"
            client.sendall(f"{head}Content-Length: {len(data)}\r\n\r\n{data}".encode())
            reply = b""
            while b"output_tokens" not in reply and b"request_id" not in reply:
                block = client.recv(4096)
                assert block, reply
                reply += block
    assert reply.startswith(b"HTTP/1.1 401")
    assert control(server, "journal")["dropped"] == 1


@pytest.mark.full
def test_unread_replies_under_the_limit_leave_room_for_a_large_request(mock):
    """A reply holds 2,048 vectors of 4,096 floats in base64, which is 45 MB; so seven hold 313."""
    server = mock(latency=60)
    asked = {"model": "m", "input": ["a"] * 2048, "dimensions": 4096, "encoding_format": "base64"}
    body = json.dumps(asked)
    head = f"POST /v1/embeddings HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n\r\n"
    with ExitStack() as stack:
        for count in range(1, 9):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            client.sendall((head + body).encode())
            wait_for(lambda count=count: control(server, "stats")["requests"] == count)
        assert control(server, "stats")["in_flight"] == 8
