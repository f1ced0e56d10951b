"""What the package makes of requests and replies."""

import httpx
import pytest

from retrylab._interface import Allowance, Code
from retrylab._replies import read_reply
from retrylab._requests import read_request

DATE = "Thu, 01 Jan 2026 00:00:00 GMT"


@pytest.mark.parametrize(
    ("headers", "message", "hint_us"),
    [
        ({"Retry-After": "2"}, "", 2_000_000),
        ({"retry-after": "1", "retry-after-ms": "4000"}, "", 4_000_000),
        ({"retry-after": "4", "retry-after-ms": "soon"}, "", 4_000_000),
        ({"retry-after": "Thu, 01 Jan 2026 00:00:07 GMT", "date": DATE}, "", 7_000_000),
        ({}, "Please try again in 1m2.5s. See page 3.", 62_500_000),
        ({}, "Please try again in 20ms.", 20_000),
        ({}, "Please retry after 6 seconds.", 6_000_000),
        *(({"retry-after": text}, "", None) for text in ("soon", "-1", "0", "nan", DATE)),
    ],
)
def test_hints(headers, message, hint_us):
    assert read_reply(429, headers, {"error": {"message": message}}).hint_us == hint_us


@pytest.mark.parametrize(
    ("error", "code"),
    [
        ({"type": "insufficient_quota"}, Code.QUOTA),
        ({"code": "project_spend_limit_exceeded"}, Code.QUOTA),
        ({"details": {"error_code": "enforced_spend_limit_reached"}}, Code.QUOTA),
        ({"details": {"error_code": "ramp_limit_exceeded"}}, Code.SLOW_DOWN),
        ({"type": "tokens", "message": "Request too large for m"}, Code.TOO_LARGE),
        ({"type": "tokens", "message": "This is not insufficient_quota"}, Code.TOKEN_LIMIT),
        ("busy", Code.NONE),
    ],
)
def test_codes(error, code):
    assert read_reply(429, {}, {"error": error}).code == code


def test_the_tightest_token_limit_is_read_by_the_servers_clock():
    headers = {"date": DATE}
    for unit, remaining in ("input-tokens", "9000"), ("output-tokens", "2000"):
        fields = {"limit": "10000", "remaining": remaining, "reset": "2026-01-01T00:00:31Z"}
        headers |= {f"anthropic-ratelimit-{unit}-{name}": text for name, text in fields.items()}
    assert read_reply(200, headers).tokens == Allowance(10000, 2000, 30_000_000)


def request(headers=None, host="127.0.0.1", path="/v1/chat", content="x" * 400, **body):
    body = {"model": "m", "messages": [{"role": "user", "content": content}], **body}
    return read_request(httpx.Request("POST", f"http://{host}{path}", headers=headers, json=body))


def test_tokens_follow_each_providers_rule():
    anthropic = {"anthropic-version": "2023-06-01"}
    assert request(max_tokens=30)[1] == 100
    assert request(max_completion_tokens=300)[1] == 300
    assert request(anthropic, max_tokens=30)[1] == 130
    assert request({"api-key": "k"}, max_tokens=30)[1] == 130
    assert request(anthropic, path="/v1/messages/count_tokens")[1] == 0
    assert request(content=[{"type": "image_url", "image_url": {"url": "x" * 99999}}])[1] == 256


def test_limits_are_told_apart_by_host_key_and_model():
    others = request(host="localhost"), request({"x-api-key": "other"}), request(model="other")
    assert request(content="other")[0] == request()[0]
    assert len({request()[0], *(limits for limits, _ in others)}) == 4
