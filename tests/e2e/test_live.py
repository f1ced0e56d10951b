"""The live engine, against its own mock and against servers that the tests set up."""

import json
import signal
import socket
import ssl
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import ROOT, command, control, refusal, result, rows, run, scenario_file, wait_for

sys.path.append(str(ROOT / "tests/bench"))
from harness import nginx

ONE_CALL = ["-s", "no-retry", "--jobs", 1]


def only_row(*args, **options):
    return result("run", *args, **options)["strategies"][0]


@contextmanager
def recorder(status=200, headers=(), tls=None):
    """A server that keeps each request. Yields its URL and the list."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            seen.append((self.path, self.headers, json.loads(body)))
            self.send_response(status)
            for name, value in headers:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"{}")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}", seen
        server.shutdown()


def test_every_ending_is_read_as_in_memory(tmp_path):
    script = ["reset", "hang", "429", "529", "stream_cut", "stream_error", "stream_stall"]
    path = scenario_file(
        tmp_path,
        server={"latency": 0, "script": [*script, {"kind": "stream_cut", "clean": True}]},
        workload={"jobs": 1, "stream": True, "output_tokens": 20},
        strategies=[{"name": "naive", "timeout": 5}],
        runs=1,
    )
    live = only_row(path, "--engine", "live", "--speed", 5)
    assert live["replies"] == only_row(path, "--engine", "memory")["replies"]
    assert live["discarded_output_tokens"] == 4 * 10
    assert live["makespan_s"] >= 2 * 5


def test_the_clients_count_equals_the_servers(mock):
    server = mock(faults=[{"kind": "reset", "every": 7}, {"kind": "503", "every": 5}])
    flags = ["--jobs", 500, "-s", "naive", "--set", "workload.output_tokens=9"]
    row = only_row("--url", f"{server.url}/v1/", *flags)
    stats = control(server, "stats")
    assert row["replies"] == stats["replies"]
    served = row["succeeded"]
    assert (stats["input_tokens"], stats["output_tokens"]) == (500 * served, 9 * served)


def test_a_stall_shows_in_every_job_that_was_due_meanwhile(mock, tmp_path):
    """Of 80 jobs over 4 s, 40 fall in the stall, and wait evenly from 2 s down to 0."""
    server = mock()
    trace = tmp_path / "even.csv"
    trace.write_text("time_s\n" + "".join(f"{i / 20}\n" for i in range(80)))
    args = [
        "run",
        "--url",
        server.url,
        "--trace",
        trace,
        "--workers",
        1,
        "-s",
        "no-retry",
        "--json",
    ]
    with subprocess.Popen(command(*args), stdout=subprocess.PIPE) as load:
        wait_for(lambda: control(server, "stats")["requests"] > 0)
        server.process.send_signal(signal.SIGSTOP)
        time.sleep(2)
        server.process.send_signal(signal.SIGCONT)
        row = json.loads(load.communicate(timeout=30)[0])["strategies"][0]
    curve = dict(map(tuple, row["latency_curve"]))
    assert row["success_rate"] == 1
    assert (curve[100] >= 1.9, curve[88] >= 1.4, curve[75] >= 0.9, curve[63] >= 0.4) == (True,) * 4


@pytest.mark.full
def test_it_measures_through_nginx_with_limit_req(mock):
    server = mock()
    zone = "limit_req_zone $server_port zone=all:1m rate=1r/m;"
    front = f"""location / {{
        limit_req zone=all burst=9 nodelay; limit_req_status 429; proxy_pass {server.url};
    }}"""
    with nginx(front, zone) as gateway:
        row = only_row("--url", f"http://127.0.0.1:{gateway.port}", "--jobs", 50, "-s", "no-retry")
    assert row["replies"] == {"ok": 10, "rate_limit": 40}
    assert control(server, "stats")["requests"] == 10


def test_a_driver_that_falls_behind_says_so():
    flags = ["--rate", 1000, "--jobs", 3000, "--speed", 10000, "--runs", 1, "-s", "no-retry"]
    assert "DO NOT TRUST" in run("run", "--engine", "live", *flags).stdout


def test_ctrl_c_gives_a_partial_result(mock, tmp_path):
    server = mock()
    flags = ["--url", server.url, "--rate", 50, "-s", "naive", "-s", "no-retry", "--out", tmp_path]
    with subprocess.Popen(command("run", *flags), stdout=subprocess.PIPE, text=True) as load:
        wait_for(lambda: control(server, "stats")["requests"] > 10)
        load.send_signal(signal.SIGINT)
        assert "PARTIAL" in load.communicate(timeout=30)[0]
    assert load.returncode == 130
    saved = json.loads((tmp_path / "result.json").read_text())
    assert (saved["partial"], list(rows(saved))) == (True, ["naive"])
    assert saved["strategies"][0]["jobs"] + saved["live"]["unfinished_jobs"] == 2000


def test_a_key_is_sent_only_when_asked_and_is_kept_nowhere(tmp_path):
    keys = {"OPENAI_API_KEY": "UNASKED", "MINE": "SECRET"}
    with (
        recorder() as (elsewhere, followed),
        recorder(307, [("Location", elsewhere)]) as (url, seen),
    ):
        run("run", "--url", url, *ONE_CALL, env=keys)
        flags = ["--key-env", "MINE", "--header", "X-Team: SECRET", "--out", tmp_path]
        done = run("run", "--url", url, *ONE_CALL, *flags, env=keys)
    assert [headers["Authorization"] for _, headers, _ in seen] == [None, "Bearer SECRET"]
    assert (seen[1][1]["X-Team"], followed) == ("SECRET", [])
    kept = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"SECRET" not in kept + (done.stdout + done.stderr).encode()


def test_a_template_keeps_text_as_text(tmp_path):
    template = tmp_path / "body.json"
    template.write_text('{"m": "{{model}}", "p": {"text": "Do {{prompt}}"}, "n": {{max_tokens}}}')
    flags = ["--body", template, "--model", 'a"b', "--set", "workload.input_tokens=2"]
    with recorder() as (url, seen):
        run("run", "--url", f"{url}/team", *ONE_CALL, *flags, "--set", "server.dialect=anthropic")
    assert seen[0][::2] == (
        "/team/v1/messages",
        {"m": 'a"b', "p": {"text": "Do job-0 th"}, "n": 200},
    )


@pytest.mark.full
def test_https_is_verified(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = (
        "openssl req -x509 -newkey ed25519 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with recorder(headers=[("Content-Length", "2")], tls=tls) as (url, seen):
        assert "--cacert" in refusal("run", "--url", url, *ONE_CALL)
        assert seen == []
        assert only_row("--url", url, *ONE_CALL, "--cacert", certificate)["succeeded"] == 1


def test_an_unreachable_target_gets_no_table():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        assert "cannot reach" in refusal("run", "--url", url)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--set", "server.url=x"], "unknown key"),
        (["--speed", 2], "--engine live"),
        (["--key-env", "HOME"], "goes with --url"),
        (["--engine", "live", "-s", "oracle"], "virtual time"),
    ],
)
def test_flags_that_do_not_go_together(flags, words):
    assert words in refusal("run", *flags)


@pytest.mark.parametrize(
    "ending", ["/x/chat/completions", "/d/chat/completions?api-version=1", "/generate/#", "/v1#"]
)
def test_an_exact_url_is_posted_to_as_it_is(ending):
    with recorder() as (url, seen):
        run("run", "--url", url + ending, *ONE_CALL)
        assert "query" in refusal("run", "--url", f"{url}/chat/completions?key=1", *ONE_CALL)
    assert [request[0] for request in seen] == [ending.rstrip("#")]


@pytest.mark.parametrize(
    ("dialect", "key"), [("openai", "max_completion_tokens"), ("anthropic", "max_tokens")]
)
def test_the_output_is_bounded_in_the_providers_own_word(dialect, key):
    with recorder() as (url, seen):
        run("run", "--url", url, *ONE_CALL, "--set", f"server.dialect={dialect}")
    assert {name: size for name, size in seen[0][2].items() if "max" in name} == {key: 200}


MESSAGES = '"max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]'
STREAMS = {
    "": MESSAGES,
    "/v1/messages": MESSAGES,
    "/v1/responses": '"input": "Hi"',
    "/model/m/converse-stream": '"messages": [{"role": "user", "content": [{"text": "Hi"}]}]',
    "/v1beta/models/m:streamGenerateContent?alt=sse": '"contents": [{"parts": [{"text": "Hi"}]}]',
}


@pytest.mark.parametrize("path", STREAMS)
def test_a_templates_own_stream_is_read_in_its_own_api(mock, tmp_path, path):
    cut = {"kind": "stream_cut", "clean": True}
    server = mock(script=["stream_error", cut, {**cut, "after_tokens": 0}])
    body = tmp_path / "body.json"
    body.write_text(f'{{"model": "m", "stream": true, {STREAMS[path]}}}')
    row = only_row("--url", server.url + path, "--body", body, "--jobs", 5, "-s", "no-retry")
    replies = {cause: count for cause, count in row["replies"].items() if count}
    assert replies == {"ok": 2, "stream_error": 1, "stream_cut": 2}


def test_an_error_or_a_page_under_a_200_is_no_success(mock):
    bodies = [{"error": {"code": 503}}, {"error": "busy"}, "<html>Log in", "", {"error": None}]
    server = mock(script=[{"status": 200, "body": body} for body in bodies])
    assert only_row("--url", server.url, "--jobs", 6, "-s", "no-retry")["succeeded"] == 2


def test_a_stream_in_a_form_of_the_users_own_goes_by_its_end(mock):
    events = {"status": 200, "headers": {"Content-Type": "text/event-stream"}}
    bodies = ['data: {"token": "a"}\n\n', 'data: {"error": "busy"}\n\n']
    server = mock(paths=["/generate"], script=[{**events, "body": body} for body in bodies])
    row = only_row("--url", f"{server.url}/generate#", "--jobs", 2, "-s", "no-retry")
    assert (row["succeeded"], row["replies"]["stream_error"]) == (1, 1)


@pytest.mark.parametrize(
    ("path", "words"), [("/v1/messages", "dialect=anthropic"), ("/v1/responses", "give --body")]
)
def test_a_path_of_another_api_is_not_sent_a_chat_request(mock, path, words):
    assert words in refusal("run", "--url", mock().url + path, *ONE_CALL)
