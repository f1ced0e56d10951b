"""What the package makes of requests and replies."""

import json

import httpx
import pytest

from retrylab._interface import Allowance, Code, Failure, Reply
from retrylab._replies import read_reply
from retrylab._requests import read_request
from retrylab._tokens import find_usage

DATE = "Thu, 01 Jan 2026 00:00:00 GMT"
ANTHROPIC, AZURE = {"anthropic-version": "2023-06-01"}, {"api-key": "k"}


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
        ({"code": "organization_usage_limit_exceeded"}, Code.QUOTA),
        ({"code": "credit_balance_exhausted"}, Code.QUOTA),
        ({"message": "You have reached your API usage limits: wait a month"}, Code.QUOTA),
        ({"details": {"error_code": "enforced_spend_limit_reached"}}, Code.QUOTA),
        ({"details": {"error_code": "ramp_limit_exceeded"}}, Code.SLOW_DOWN),
        ({"type": "tokens", "message": "Request too large for m"}, Code.TOO_LARGE),
        ({"type": "tokens", "message": "This is not insufficient_quota"}, Code.TOKEN_LIMIT),
        ({"message": "... rate limit of 40,000 input tokens per minute."}, Code.TOKEN_LIMIT),
        ({"message": "... rate limit of 50 requests per minute."}, Code.NONE),
        ("busy", Code.NONE),
    ],
)
def test_codes(error, code):
    assert read_reply(429, {}, {"error": error}).code == code


@pytest.mark.parametrize(
    ("units", "remaining"),
    [(["input-tokens", "tokens", "output-tokens"], 9000), (["tokens", "output-tokens"], 5000)],
)
def test_anthropics_input_limit_is_read_by_the_servers_clock(units, remaining):
    headers = {"date": DATE}
    for unit in units:
        left = {"input-tokens": "9000", "tokens": "5000", "output-tokens": "2000"}[unit]
        limit = "3000" if unit == "output-tokens" else "10000"
        fields = {"limit": limit, "remaining": left, "reset": "2026-01-01T00:00:31Z"}
        headers |= {f"anthropic-ratelimit-{unit}-{name}": text for name, text in fields.items()}
    assert read_reply(200, headers).tokens == Allowance(10000, remaining, 30_000_000)


def test_token_headers_that_repeat_the_output_limit_are_no_limit_on_input():
    names = [
        f"{unit}-{field}"
        for unit in ("tokens", "output-tokens")
        for field in ("limit", "remaining")
    ]
    assert not read_reply(
        200, {f"anthropic-ratelimit-{name}": "900" for name in names}
    ).tokens.limit


def test_a_conflict_is_retried_but_is_no_overload():
    assert (Reply(409).is_retryable, Reply(409).failure) == (True, Failure.CONFLICT)


def request(headers=None, host="127.0.0.1", path="/v1/chat/completions", content="x" * 400, **body):
    body = {"model": "m", "messages": [{"role": "user", "content": content}], **body}
    return read_request(httpx.Request("POST", f"http://{host}{path}", headers=headers, json=body))


@pytest.mark.parametrize(
    ("path", "keys", "model"),
    [
        ("/gateway/v1/messages?beta=true", "model messages", "x"),
        ("/openai/deployments/mine/embeddings", "input", "mine"),
        ("/models/chat/completions", "model messages", "x"),
        ("/model/us.claude-v1:0/invoke-with-response-stream", "messages", "us.claude-v1:0"),
        ("/v1/projects/p/publishers/anthropic/models/claude@1:rawPredict", "messages", "claude@1"),
        ("/v1/moderations", "input", "/moderations"),
        ("/v1/threads/t/messages", "role content", None),
        ("/v1/uploads/u/complete", "part_ids", None),
        ("/v1/messages/batches", "requests", None),
        ("/v1/chat/completions/stored", "metadata", None),
        ("/v1/messages", "model messages mcp_servers", None),
        ("/v1/videos", "model prompt", None),
        ("/agents/a/invoke", "input", None),
    ],
)
def test_only_inference_is_pooled(path, keys, model):
    body = dict.fromkeys(keys.split(), "x")
    asked = read_request(httpx.Request("POST", f"http://127.0.0.1{path}", json=body))
    assert (asked and asked.model) == model


@pytest.mark.parametrize("kind", ["mcp", "shell", "code_execution_20250825", "function"])
def test_a_tool_that_the_provider_runs_is_left_to_the_sdk(kind):
    assert bool(request(tools=[{"type": kind}])) == (kind == "function")


@pytest.mark.parametrize(
    "code", [400, "invalid_prompt", "image_too_large", "context_length_exceeded", "server_error"]
)
def test_a_streams_first_error_is_final_if_the_request_caused_it(code):
    assert read_reply(200, {}, {"error": {"code": code}}).is_retryable == (code == "server_error")


def test_a_form_is_pooled_only_for_inference():
    for path, is_pooled in ("audio/transcriptions", True), ("files", False), ("responses", False):
        form = httpx.Request("POST", f"http://127.0.0.1/v1/{path}", files={"file": b"x"})
        assert bool(read_request(form)) == is_pooled


def test_tokens_follow_each_providers_rule():
    assert request(max_tokens=30).tokens == 100
    assert request(max_completion_tokens=300).tokens == 300
    assert request(ANTHROPIC, max_tokens=3000).tokens == 100
    assert request(AZURE, max_tokens=30).tokens == 130
    assert request(ANTHROPIC, path="/v1/messages/count_tokens").tokens == 0
    assert request(content=[{"type": "image_url", "image_url": {"url": "x" * 99999}}]).tokens == 256
    assert request(content="", input=[[7] * 20, [7] * 30]).tokens == 50


def test_anthropics_cached_prefix_is_left_out():
    mark = {"type": "ephemeral"}
    plain = {"type": "text", "text": "x" * 40}
    marked = {**plain, "cache_control": mark}
    assert request(ANTHROPIC, tools=[plain], system=[marked, plain]).tokens == 110
    assert request(ANTHROPIC, system=[marked], content=[plain, marked, plain]).tokens == 10
    assert request(ANTHROPIC, cache_control=mark).tokens == 0
    assert request(content=[marked]).tokens == 10


def test_usage_follows_each_providers_rule():
    usage = {"input_tokens": 50, "cache_creation_input_tokens": 7, "output_tokens": 2}
    usage["cache_read_input_tokens"] = 9000
    assert request(max_tokens=30).charge.used({"prompt_tokens": 50}, False) == 50
    assert request(max_tokens=80).charge.used(usage, False) == 80
    assert request(AZURE, max_tokens=30).charge.used(usage, False) == 80
    assert request(ANTHROPIC, max_tokens=80).charge.used(usage, True) == 57
    assert request(ANTHROPIC).charge.used(usage, False) == 59
    assert request(ANTHROPIC).charge.used({"input_tokens": 0}, True) == 1
    assert request().charge.used({"seconds": 3}, False) == 0


def test_usage_is_found_among_lookalikes():
    usage = {"input_tokens": 5, "details": {"cached": 1}}
    body = {"input": {"usage": {}}, "usage": usage, "text": '"usage": {}', "tags": {"usage": "x"}}
    assert find_usage(json.dumps(body).encode()) == usage
    assert find_usage(b'{"usage": {"input_tokens": ') == {}


def test_limits_are_told_apart_by_host_key_and_model():
    others = request(host="localhost"), request({"x-api-key": "other"}), request(model="other")
    assert request(content="other")[:3] == request()[:3]
    assert len({asked[:3] for asked in (request(), *others)}) == 4
