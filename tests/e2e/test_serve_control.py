"""Faults on demand, the control API and the journal."""

import json
import signal
import subprocess
import time

import pytest
import support
from support import CHAT, control, request, result, wait_for


def statuses(server, count):
    return [request(server).status for _ in range(count)]


def test_the_first_n_and_every_nth(mock):
    server = mock(faults=[{"kind": "500", "first": 2}, {"kind": "529", "every": 3}])
    assert statuses(server, 7) == [500, 500, 529, 200, 200, 529, 200]


@pytest.mark.parametrize("queued", [True, False])
def test_a_scripted_stream_fault_waits_for_a_stream(mock, queued):
    script = ["stream_error", {"kind": "503", "times": 2}]
    server = mock(script=[] if queued else script)
    control(server, "script", script if queued else [])
    assert (statuses(server, 2), control(server, "stats")["scripted"]) == ([200, 200], 3)
    assert "error" in request(server, body={**CHAT, "stream": True}).text
    assert (statuses(server, 1), control(server, "stats")["scripted"]) == ([503], 1)


def test_a_time_span_passes_at_the_providers_speed(mock):
    server = mock("--speed", 600, faults=[{"kind": "503", "from": "5m"}])
    started = time.monotonic()
    control(server, "reset", "")
    wait_for(lambda: request(server).status == 503)
    assert time.monotonic() - started >= 0.5


def test_a_reply_of_ones_own(mock):
    page = {"status": 502, "body": "<html>", "headers": {"Server": "proxy", "Retry-After": 3}}
    server = mock(script=[page, {"status": 429, "body": ""}])
    proxy, empty = request(server), request(server)
    assert (proxy.status, proxy.text, proxy.headers["Server"]) == (502, "<html>", "proxy")
    assert proxy.headers["Content-Type"].startswith("text/html")
    assert (empty.status, empty.text) == (429, "")
    assert control(server, "journal")["entries"][0]["hint_s"] == 3


def test_a_header_chooses_the_fault(mock):
    server = mock()
    asked = ["529", '{"status": 418}', "nonsense", '{"kind": "503", "hold": 9}']
    replies = [request(server, headers={"x-retrylab-fault": each}) for each in asked]
    assert [reply.status for reply in replies] == [529, 418, 400, 400]
    assert request(server).status == 200


def test_queued_replies_come_in_order_and_all_or_none(mock):
    server = mock(script=["401"])
    assert "reply 1" in control(server, "script", ["503", "5o3"], status=400)["error"]
    assert control(server, "script", [{"kind": "500", "times": 2}, "ok"]) == {"queued": 2}
    assert statuses(server, 5) == [500, 500, 200, 401, 200]


def test_a_held_refusal_lasts_however_hard_it_is_hammered(mock):
    server = mock()
    control(server, "script", [{"kind": "429", "retry_after": 600, "hold": 600}, "500"])
    assert statuses(server, 4) == [429] * 4
    assert control(server, "stats")["early"] == 3


def test_reset_and_replace_start_afresh(mock):
    server = mock(rpm=1)
    assert statuses(server, 2) == [200, 429]
    control(server, "reset", "")
    assert control(server, "stats")["requests"] == 0
    assert statuses(server, 1) == [200]
    assert '"rpm"' in control(server, "scenario", {"server": {"rmp": 2}}, "PUT", 400)["error"]
    assert (
        "no file" in control(server, "scenario", {"workload": {"trace": "x"}}, "PUT", 400)["error"]
    )
    assert statuses(server, 1) == [429]
    control(server, "scenario", {"server": {"rpm": 2, "latency": 0}}, "PUT")
    assert control(server, "scenario")["server"]["rpm"] == 2
    assert statuses(server, 3) == [200, 200, 429]


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "http://page.invalid"}, {"Host": "page.invalid"}, {"Sec-Fetch-Site": "cross-site"}],
)
def test_a_web_page_cannot_steer_the_mock(mock, headers):
    server = mock()
    assert request(server, "/_retrylab/script", ["500"], headers).status == 403
    assert statuses(server, 1) == [200]


def test_a_token_once_set_is_needed(mock, monkeypatch):
    monkeypatch.setenv("RETRYLAB_CONTROL_TOKEN", "sesame")
    server = mock()
    control(server, "stats", status=401)
    assert request(server, "/_retrylab/reset", "", {"Authorization": "Bearer sesame"}).status == 200


def test_the_journal_tells_what_clients_did_and_keeps_their_secrets(mock, tmp_path):
    path = tmp_path / "journal.jsonl"
    server = mock("--journal", path, rpm=1)
    key = {"Authorization": "Bearer sk-SECRET"}
    for prompt in ["SECRET one", "SECRET two", "SECRET two"]:
        request(server, body={**CHAT, "messages": [{"content": prompt}]}, headers=key)
    request(server, "/SECRET", headers=key)
    metrics = request(server, "/_retrylab/metrics", None, method="GET").text
    assert 'retrylab_replies_total{cause="rate_limit"} 2\n' in metrics
    in_memory = control(server, "journal")["entries"]
    server.process.send_signal(signal.SIGINT)
    summary = server.process.communicate(timeout=10)[0]

    lines = [json.loads(line) for line in path.read_text().splitlines()]
    assert lines == in_memory
    assert [(each["key"], each["cause"], each["hint_s"], each["early"]) for each in lines] == [
        ("key-1", "ok", None, False),
        ("key-1", "rate_limit", 60, False),
        ("key-1", "rate_limit", 60, True),
        (None, "invalid", None, False),
    ]
    assert "Requests: 4" in summary
    assert "SECRET" not in path.read_text() + metrics + summary

    request(mock("--journal", path))
    wait_for(lambda: path.read_text().count("\n") == 5)
    # The second "SECRET two" is a retry.
    assert result("run", "--trace", path, "-s", "no-retry")["strategies"][0]["jobs"] == 4


def test_a_journal_that_cannot_be_written_stops_the_server():
    command = support.command("serve", "--rpm", 1, "--port", 0, "--journal", "/dev/full")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        port = int(process.stdout.readline().rsplit(b":", 1)[1])
        request(support.Server("", port, process), "/nope")
        assert b"No space left" in process.communicate(timeout=10)[1]
        assert process.returncode == 2


def test_it_can_end_with_its_input():
    command = support.command("serve", "--port", 0, "--until-eof")
    done = subprocess.run(command, input="x" * 999, capture_output=True, text=True, timeout=20)
    assert (done.returncode, "Requests: 0" in done.stdout) == (0, True)
