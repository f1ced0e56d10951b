"""The one line under both SDKs, blocking and async, against scripted transports."""

import asyncio
import gzip
import json
import random
import uuid
from concurrent.futures import ThreadPoolExecutor

import anthropic
import httpx
import httpx2
import openai
import pytest

import retrylab
from retrylab import _policy, _pool

ASK = {"model": "m", "max_tokens": 5, "messages": [{"role": "user", "content": "hi"}]}
EVENTS = {
    openai: {
        "opening": {"choices": [{"delta": {"role": "assistant", "content": ""}}]},
        "text": {"choices": [{"delta": {"content": "Hello"}}]},
        "last": {"choices": [{"delta": {}, "finish_reason": "stop"}]},
    },
    anthropic: {
        "opening": {"type": "message_start", "message": {}},
        "text": {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "Hello"}},
        "last": {"type": "message_stop"},
    },
}
ERROR = {"type": "error", "error": {"type": "overloaded_error", "message": "busy"}}
QUOTA = {"error": {"type": "insufficient_quota"}}
WHOLE = ["opening", "text", "last"]


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr(random, "random", lambda: 0)
    monkeypatch.setattr(_policy, "FIRST_PER_S", 10_000)
    monkeypatch.setattr(_policy, "LONGEST_PROBE_GAP_US", 1000)


class Rig:
    """A client whose server follows a script, and then repeats its last item.

    An item is a status, a (status, JSON, headers), an httpx error's name, or a list of events.
    """

    def __init__(self, sdk, is_async):
        self.sdk, self.is_async = sdk, is_async
        self.httpx = httpx if sdk is openai else httpx2
        self.requests, self.key = [], str(uuid.uuid4())

    def serve(self, *script, **options):
        self.script = script
        make = retrylab.async_http_client if self.is_async else retrylab.http_client
        http = make(self.sdk, transport=self.httpx.MockTransport(self.answer), **options)
        name = "Async" * self.is_async + ("OpenAI" if self.sdk is openai else "Anthropic")
        client = getattr(self.sdk, name)(
            api_key=self.key, base_url="http://127.0.0.1", http_client=http
        )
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
        return asyncio.run(reply) if self.is_async else reply

    def stream(self):
        async def read():
            return [event async for event in await self.create(**ASK, stream=True)]

        return asyncio.run(read()) if self.is_async else list(self.call(stream=True))


@pytest.fixture(params=[(sdk, is_async) for sdk in EVENTS for is_async in (False, True)])
def rig(request):
    return Rig(*request.param)


@pytest.mark.parametrize("failure", [408, 429, 503, "ReadError", "ReadTimeout", (200, ERROR, {})])
def test_a_passing_failure_is_retried(rig, failure):
    assert rig.serve(failure, 200).call().id == "a"
    assert len(rig.requests) == 2


@pytest.mark.parametrize(
    ("failure", "error", "attempts"),
    [
        (500, "InternalServerError", 11),
        ("ConnectError", "APIConnectionError", 11),
        ("ReadTimeout", "APITimeoutError", 11),
        ("LocalProtocolError", "APIConnectionError", 1),
        (400, "BadRequestError", 1),
        (401, "AuthenticationError", 1),
        ((429, QUOTA, {}), "RateLimitError", 1),
    ],
)
def test_the_sdk_raises_its_own_error_and_adds_no_retry(rig, failure, error, attempts):
    with pytest.raises(rig.sdk.APIError) as caught:
        rig.serve(failure).call()
    assert (caught.type.__name__, len(rig.requests)) == (error, attempts)


def test_a_stored_object_may_tell_of_an_error(rig):
    assert rig.serve((200, {"id": "a", **ERROR}, {})).call().id == "a"


def test_clients_with_one_key_share_a_pause(rig):
    for _ in range(2):
        with pytest.raises(rig.sdk.RateLimitError):
            rig.serve((429, {}, {"retry-after": "9" * 20})).call()
    assert len(rig.requests) == 1


def test_a_deadline_cuts_timeouts_retries_and_the_line(rig):
    rig.serve((429, {}, {"retry-after": "300"}), deadline_s=0.5)
    with pytest.raises(rig.sdk.RateLimitError):
        rig.call()
    with pytest.raises(rig.sdk.APITimeoutError):
        rig.call()
    assert [each.extensions["timeout"]["read"] <= 0.5 for each in rig.requests] == [True]


def test_the_users_timeout_comes_first(rig):
    rig.serve(200).call()
    rig.call(timeout=900)
    assert [each.extensions["timeout"]["read"] for each in rig.requests] == [300, 900]


@pytest.mark.parametrize("broken", [["error"], ["opening", "error"], ["opening"], []])
def test_a_stream_is_retried_before_any_text(rig, broken):
    assert len(rig.serve(broken, WHOLE).stream()) == len(WHOLE)
    assert len(rig.requests) == 2


@pytest.mark.parametrize("broken", [["opening", "text"], ["opening", "text", "error"]])
def test_a_stream_that_breaks_later_raises(rig, broken):
    with pytest.raises((rig.sdk.APIError, rig.httpx.RemoteProtocolError)):
        rig.serve(broken, WHOLE).stream()
    assert len(rig.requests) == 1


def in_flight(pool):
    with pool._locked():
        return len(pool._in_flight)


def test_a_stream_holds_its_permit_until_closed_or_left_unread(monkeypatch):
    pool = retrylab.Adaptive()
    rig = Rig(openai, False).serve(WHOLE, pool=pool)
    with rig.call(stream=True):
        assert in_flight(pool) == 1
    assert in_flight(pool) == 0
    monkeypatch.setattr(_pool, "UNREAD_FOR_US", 0)
    stream = rig.call(stream=True)
    assert in_flight(pool) == 0
    assert len(list(stream)) == len(WHOLE)


def test_threads_and_event_loops_share_a_pool():
    pool = retrylab.Adaptive()
    rigs = [Rig(openai, is_async).serve(200, pool=pool) for is_async in (False, True)]
    with ThreadPoolExecutor(32) as threads:
        list(threads.map(lambda job: rigs[job % 2].call(), range(200)))
    assert [len(rig.requests) for rig in rigs] == [100, 100]
    assert in_flight(pool) == 0


async def hang():
    await asyncio.Event().wait()


def test_cancelled_calls_free_their_permits_and_places():
    async def main():
        pool = retrylab.Adaptive()
        http = retrylab.async_http_client(
            openai, pool=pool, transport=httpx.MockTransport(lambda _: hang())
        )
        calls = [pool.run(hang) if job % 2 else http.get("http://127.0.0.1") for job in range(400)]
        tasks = list(map(asyncio.create_task, calls))
        await asyncio.sleep(0.1)
        assert in_flight(pool) and pool._line
        # A blocking call in a coroutine cannot wait for those.
        assert Rig(openai, False).serve(200, pool=pool, deadline_s=30).call().id == "a"
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        assert (in_flight(pool), len(pool._line)) == (0, 0)

    asyncio.run(main())


def test_run_retries_a_function_of_ones_own():
    rig = Rig(openai, True)
    rig.script = 503, "ReadError", 200, (429, QUOTA, {})
    http = httpx.AsyncClient(transport=httpx.MockTransport(rig.answer))
    client = openai.AsyncOpenAI(
        api_key="k", base_url="http://127.0.0.1", http_client=http, max_retries=0
    )

    async def ask():
        reply = await client.chat.completions.with_raw_response.create(**ASK)
        return reply.parse().id, reply.headers

    pool = retrylab.Adaptive()
    assert asyncio.run(pool.run(ask, tokens=500)) == "a"
    with pytest.raises(openai.RateLimitError):
        asyncio.run(pool.run(ask, 500))
    assert len(rig.requests) == 4
    with pytest.raises(TimeoutError):
        asyncio.run(pool.run(hang, deadline_s=0.01))
