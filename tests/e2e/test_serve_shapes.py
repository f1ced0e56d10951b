"""The providers' error bodies and headers, read off the wire."""

import re
from email.utils import parsedate_to_datetime

import pytest
from support import CHAT, request

MESSAGES = "/v1/messages"


def limited(serve, *settings, rpm=1):
    return serve("--rpm", rpm, *[f"--set={each}" for each in ["server.latency=0", *settings]])


def test_openai_refuses_with_its_own_words(serve):
    server = limited(serve)
    served, refused = request(server), request(server)
    assert served.json["choices"][0]["message"]["content"]
    assert served.headers["x-ratelimit-remaining-requests"] == "0"
    assert served.headers["x-ratelimit-reset-requests"] == "1m0s"
    assert re.fullmatch("req_[0-9a-f]{32}", refused.headers["x-request-id"])
    assert (refused.status, refused.headers["Retry-After"]) == (429, "60")
    error = refused.json["error"]
    assert (error["type"], error["code"]) == ("requests", "rate_limit_exceeded")
    assert "on requests per min (RPM): Limit 1, Used 1, Requested 1." in error["message"]


def test_anthropic_refuses_with_its_own_words(serve):
    server = limited(serve, "server.tpm=10400")
    served, refused = request(server, MESSAGES), request(server, MESSAGES)
    assert served.headers["anthropic-ratelimit-tokens-remaining"] == "10000"
    reset = served.headers["anthropic-ratelimit-requests-reset"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", reset)
    assert refused.json["error"]["type"] == "rate_limit_error"
    assert refused.json["request_id"] == refused.headers["request-id"]


def test_a_date_hint_comes_with_a_matching_date(serve):
    server = limited(serve, "server.retry_after=date")
    headers = [request(server) for _ in range(2)][1].headers
    wait = parsedate_to_datetime(headers["Retry-After"]) - parsedate_to_datetime(headers["Date"])
    assert wait.total_seconds() in (60, 61)


def test_a_ms_hint_comes_alone(serve):
    server = limited(serve, "server.retry_after=ms")
    headers = [request(server) for _ in range(2)][1].headers
    assert (headers["retry-after-ms"], headers["Retry-After"]) == ("60000", None)


def test_quota_and_too_large_have_no_hint(serve):
    server = limited(serve, "server.tpm=100", "server.quota.requests=1", rpm=100)
    too_large = request(server, body={**CHAT, "max_tokens": 101})
    assert too_large.json["error"]["message"].startswith("Request too large")
    request(server)
    quota = request(server)
    assert quota.json["error"]["type"] == "insufficient_quota"
    for reply in (too_large, quota):
        assert (reply.status, reply.headers["Retry-After"]) == (429, None)


def test_limits_are_kept_for_each_key(serve):
    server = limited(serve)
    keys = [{"Authorization": "Bearer a"}, {"x-api-key": "b"}, {}, {"x-api-key": "a"}, {}]
    assert [request(server, headers=key).status for key in keys] == [200, 200, 200, 429, 429]


def test_serve_takes_no_time_from_a_request(serve):
    server = limited(serve)
    request(server)
    assert request(server, headers={"x-retrylab-request": "999000000 0 1 1 1 1"}).status == 429


def test_a_reset_is_a_tcp_reset(serve):
    server = limited(serve, 'server.script=["reset"]')
    with pytest.raises(ConnectionResetError, match="reset by peer"):
        request(server)
