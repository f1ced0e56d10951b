"""The one line under both SDKs, blocking and async, against scripted transports."""

import asyncio
import gzip
import json
import time

import anthropic
import httpx
import httpx2
import openai
import pytest

import retrylab
from retrylab._interface import ABANDONED, Action, Reason, Step

ASK = {"model": "m", "max_tokens": 5, "messages": [{"role": "user", "content": "hi"}]}
EVENTS = {
    openai: {
        "opening": {"choices": [{"delta": {"role": "assistant", "content": ""}}]},
        "text": {"choices": [{"delta": {"content": "Hello"}}]},
        "last": {
            "choices": [{"delta": {}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 9},
        },
    },
    anthropic: {
        "opening": {
            "type": "message_start",
            "message": {"usage": {"input_tokens": 9, "output_tokens": 3}},
        },
        "text": {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "Hello"}},
        "last": {"type": "message_stop"},
    },
}
ERROR = {"type": "error", "error": {"type": "overloaded_error", "message": "busy"}}
QUOTA = {"error": {"type": "insufficient_quota"}}
AGAIN = {"x-should-retry": "true"}
WHOLE = ["opening", "text", "last"]


pytestmark = pytest.mark.usefixtures("policy", "clock")


class Rig:
    """A client whose server follows a script, and then repeats its last item.

    An item is a status, a (status, JSON, headers), an httpx error's name, or a list of events.
    """

    def __init__(self, sdk, is_async, clock):
        self.sdk, self.is_async, self.clock = sdk, is_async, clock
        self.httpx = httpx if sdk is openai else httpx2
        self.requests = []

    def serve(self, *script, **options):
        self.script = script
        make = retrylab.async_http_client if self.is_async else retrylab.http_client
        http = make(self.sdk, transport=self.httpx.MockTransport(self.answer), **options)
        name = "Async" * self.is_async + ("OpenAI" if self.sdk is openai else "Anthropic")
        client = getattr(self.sdk, name)(api_key="k", base_url="http://127.0.0.1", http_client=http)
        self.create = (client.chat.completions if self.sdk is openai else client.messages).create
        return self

    def answer(self, request):
        item = self.script[min(len(self.requests), len(self.script) - 1)]
        self.requests.append(request)
        if isinstance(item, str):
            raise getattr(self.httpx, item)("scripted")
        if isinstance(item, list):
            events = [{**EVENTS[self.sdk], "error": ERROR}[name] for name in item]
            text = "".join(f"event: {e.get('type')}\ndata: {json.dumps(e)}\n\n" for e in events)
            headers = {"content-type": "text/event-stream", "content-encoding": "gzip"}
            return self.httpx.Response(200, headers=headers, content=gzip.compress(text.encode()))
        status, body, headers = item if isinstance(item, tuple) else (item, {"id": "a"}, {})
        return self.httpx.Response(status, json=body, headers=headers)

    def call(self, **options):
        reply = self.create(**ASK, **options)
        return self.clock.run(reply) if self.is_async else reply

    def stream(self):
        async def read():
            return [event async for event in await self.create(**ASK, stream=True)]

        return self.clock.run(read()) if self.is_async else list(self.call(stream=True))


@pytest.fixture(params=[(sdk, is_async) for sdk in EVENTS for is_async in (False, True)])
def rig(request, clock):
    return Rig(*request.param, clock)


@pytest.mark.parametrize(
    "failure",
    [408, 409, 429, 501, 520, "ReadError", "ReadTimeout", (200, ERROR, {}), (400, {}, AGAIN)],
)
def test_a_passing_failure_is_retried(rig, failure):
    assert rig.serve(503, failure, 200).call().id == "a"
    assert [each.headers["x-stainless-retry-count"] for each in rig.requests] == ["0"] * 3


@pytest.mark.parametrize(
    ("failure", "error", "attempts"),
    [
        (500, "InternalServerError", 11),
        ("ConnectError", "APIConnectionError", 11),
        ("ReadTimeout", "APITimeoutError", 11),
        ("LocalProtocolError", "APIConnectionError", 3),
        (400, "BadRequestError", 1),
        (401, "AuthenticationError", 1),
        ((429, QUOTA, {"x-should-retry": "false"}), "RateLimitError", 1),
        ((503, {}, {"x-should-retry": "false"}), "InternalServerError", 1),
    ],
)
def test_the_sdk_raises_its_own_error_and_adds_no_retry(rig, policy, failure, error, attempts):
    rig.serve(200, failure).call()
    with pytest.raises(rig.sdk.APIError) as caught:
        rig.call()
    assert (caught.type.__name__, len(rig.requests) - 1) == (error, attempts)
    assert len(policy.seen) == len(rig.requests)


@pytest.mark.parametrize(
    ("options", "attempts"), [({}, 3), ({"max_attempts": 2}, 2), ({"deadline_s": 0.4}, 1)]
)
def test_an_address_that_has_never_answered_teaches_nothing(rig, policy, options, attempts):
    with pytest.raises(rig.sdk.APITimeoutError):
        rig.serve("ReadTimeout", **options).call()
    assert policy.seen == [ABANDONED] * attempts


def test_a_repeat_of_what_was_just_given_up_gets_one_attempt(rig):
    def attempts(**options):
        before = len(rig.requests)
        with pytest.raises(rig.sdk.InternalServerError):
            rig.call(**options)
        return len(rig.requests) - before

    rig.serve(503, max_attempts=4)
    assert [attempts(), attempts(), attempts(extra_body={"another": "request"})] == [4, 1, 4]
    time.sleep(71)
    assert attempts() == 4


def test_a_credential_that_expired_in_line_is_renewed(rig):
    rig.serve((429, {}, {"retry-after": "400"}), 403, 200).call()
    assert [each.headers["x-stainless-retry-count"] for each in rig.requests] == ["0", "0", "1"]


def test_usage_reaches_the_policy(rig, policy):
    rig.serve((200, {"usage": {"input_tokens": 70}}, {}), WHOLE).call()
    rig.stream()
    assert [reply.used_tokens for reply in policy.seen] == [70, 9 if rig.sdk is openai else 12]


def test_a_stored_object_may_tell_of_an_error(rig):
    assert rig.serve((200, {"id": "a", **ERROR}, {})).call().id == "a"


def test_a_call_that_the_pool_refuses_raises_the_sdks_error(rig, policy):
    policy.rule = lambda call: Step(Action.GIVE_UP, Reason.REFUSED_LOCALLY)
    with pytest.raises(rig.sdk.RateLimitError, match="the quota is spent"):
        rig.serve(200).call()
    assert not rig.requests


def test_a_deadline_cuts_timeouts_retries_and_the_line(rig, policy):
    rig.serve((429, {}, {"retry-after": "300"}), deadline_s=0.5)
    with pytest.raises(rig.sdk.RateLimitError):
        rig.call()
    policy.rule = lambda call: Step(Action.STEP_ASIDE, until_us=2**62)
    with pytest.raises(rig.sdk.APITimeoutError):
        rig.call()
    assert [each.extensions["timeout"]["read"] <= 0.5 for each in rig.requests] == [True]


@pytest.mark.parametrize(
    "broken", [["error"], ["opening", "error"], ["error", "last"], ["opening"], []]
)
def test_a_stream_is_retried_before_any_text(rig, broken):
    assert len(rig.serve(broken, WHOLE).stream()) == len(WHOLE)
    assert len(rig.requests) == 2


@pytest.mark.parametrize("broken", [["opening", "text"], ["opening", "text", "error"]])
def test_a_stream_that_breaks_later_raises(rig, broken):
    with pytest.raises((rig.sdk.APIError, rig.httpx.RemoteProtocolError)):
        rig.serve(broken, WHOLE).stream()
    assert len(rig.requests) == 1


def test_a_stream_holds_its_permit_until_closed_or_left_unread(clock, policy):
    pool = retrylab.Adaptive()
    rig = Rig(openai, False, clock).serve(WHOLE, pool=pool)
    with rig.call(stream=True):
        assert pool.stats()["in_flight"] == 1
    assert pool.stats()["in_flight"] == 0
    stream = rig.call(stream=True)
    time.sleep(10)
    assert pool.stats()["in_flight"] == 0
    assert len(list(stream)) == len(WHOLE)
    assert [reply.status for reply in policy.seen] == [200, 200]


def test_run_retries_a_function_of_ones_own(clock):
    rig = Rig(openai, True, clock)
    rig.script = 503, "ReadError", 200, (429, QUOTA, {"x-should-retry": "false"})
    http = httpx.AsyncClient(transport=httpx.MockTransport(rig.answer))
    client = openai.AsyncOpenAI(
        api_key="k", base_url="http://127.0.0.1", http_client=http, max_retries=0
    )

    async def ask():
        reply = await client.chat.completions.with_raw_response.create(**ASK)
        return reply.parse().id, reply.headers

    pool = retrylab.Adaptive()
    assert clock.run(pool.run(ask, tokens=500)) == "a"
    with pytest.raises(openai.RateLimitError):
        clock.run(pool.run(ask, 500))
    assert len(rig.requests) == 4
    rig.script = ("ConnectError",)
    with pytest.raises(openai.APIConnectionError):
        clock.run(retrylab.Adaptive().run(ask))
    assert len(rig.requests) == 4 + 3
    with pytest.raises(TimeoutError):
        clock.run(pool.run(asyncio.Event().wait, deadline_s=0.01))
