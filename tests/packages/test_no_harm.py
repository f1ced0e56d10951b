"""The one line beside the plain SDK, with the real policy: a program must not be worse off."""

import asyncio
import json
import os
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import anthropic
import httpx
import httpx2
import openai
import pytest

import retrylab
from retrylab.testing import start_mock

both_ways = pytest.mark.parametrize("line", [False, True], ids=["plain", "line"])

ROOMY = {
    "x-ratelimit-limit-requests": "30000",
    "x-ratelimit-remaining-requests": "29999",
    "x-ratelimit-reset-requests": "2ms",
}


def client_of(line, sdk=openai, is_async=True, answer=None, url=None, ours=None, **options):
    """With the one line or without, on a real `url` or on a function that answers requests."""
    http = {"transport": (httpx if sdk is openai else httpx2).MockTransport(answer)}
    http = http if answer else {"verify": False}  # which saves loading certificates
    if line:
        make = retrylab.async_http_client if is_async else retrylab.http_client
        http_client = make(sdk, **http, **(ours or {}))
    else:
        http_client = (sdk.DefaultAsyncHttpxClient if is_async else sdk.DefaultHttpxClient)(**http)
    kind = getattr(sdk, "Async" * is_async + ("OpenAI" if sdk is openai else "Anthropic"))
    if "credentials" not in options:
        options["api_key"] = "k"
    return kind(base_url=url or "http://127.0.0.1:9", http_client=http_client, **options)


def ask(client, prompt="hi", **options):
    is_openai = isinstance(client, openai.OpenAI | openai.AsyncOpenAI)
    api = client.chat.completions if is_openai else client.messages
    return api.create(model="m", messages=[{"role": "user", "content": prompt}], **options)


def prompt_of(request):
    return json.loads(request.content)["messages"][0]["content"]


class Server:
    """Answers after `latency_s`, unless `fault` gives a response or raises."""

    def __init__(self, latency_s, headers=None, body=None, library=httpx):
        self.latency_s, self.headers, self.body, self.library = latency_s, headers, body, library
        self.in_flight = self.peak = 0

    async def fault(self, request):
        return None

    async def __call__(self, request):
        if response := await self.fault(request):
            return response
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        await asyncio.sleep(self.latency_s)
        self.in_flight -= 1
        return self.library.Response(200, headers=self.headers, json=self.body or {})

    async def peak_of(self, calls):
        self.peak = 0
        await asyncio.gather(*calls)
        return self.peak


# What the pool learns must not hold back calls that the provider would take.


@both_ways
@pytest.mark.parametrize("idle_s", [0, 180])
def test_one_timeout_does_not_serialise_later_calls(clock, line, idle_s):
    server, hangs = Server(5), [10]

    async def fault(request):
        if prompt_of(request) == "hang" and hangs:
            await asyncio.sleep(hangs.pop())
            raise httpx.ReadTimeout("late")

    async def main():
        server.fault = fault
        client = client_of(line, answer=server, timeout=10)
        await ask(client)
        await ask(client, "hang")
        await asyncio.sleep(idle_s)
        return await server.peak_of(ask(client) for _ in range(30))

    assert clock.run(main()) == 30


@both_ways
@pytest.mark.parametrize("status", [400, 413])
def test_a_rejected_prompt_is_not_charged(clock, line, status):
    fields = {"limit": "30000", "remaining": "29999", "reset": "2ms"}
    server = Server(1, {f"x-ratelimit-{name}-tokens": text for name, text in fields.items()})

    async def fault(request):
        return httpx.Response(status, json={}) if len(prompt_of(request)) > 99 else None

    async def main():
        server.fault = fault
        client = client_of(line, answer=server, ours={"deadline_s": 5})
        await ask(client)
        with pytest.raises(openai.APIStatusError):
            await ask(client, "word" * 100_000)
        return await server.peak_of(ask(client) for _ in range(5))

    assert clock.run(main()) == 5


@both_ways
def test_a_cached_prompt_is_not_charged(clock, line):
    limits = {"requests": 1000, "input-tokens": 450_000, "output-tokens": 90_000}
    headers = {
        f"anthropic-ratelimit-{unit}-{field}": str(limit)
        for unit, limit in limits.items()
        for field in ("limit", "remaining")
    }
    usage = {"input_tokens": 10, "output_tokens": 100, "cache_read_input_tokens": 100_000}
    server = Server(5, headers, {"usage": usage}, httpx2)
    system = [{"type": "text", "text": "word" * 100_000, "cache_control": {"type": "ephemeral"}}]

    async def main():
        client = client_of(line, anthropic, answer=server)
        await ask(client, max_tokens=1024, system=system)
        return await server.peak_of(ask(client, max_tokens=1024, system=system) for _ in range(20))

    assert clock.run(main()) == 20


@both_ways
@pytest.mark.parametrize("calls", [10, 50])
def test_a_burst_after_an_idle_minute_goes_at_once(clock, line, calls):
    server = Server(0.01, ROOMY)

    async def main():
        client = client_of(line, answer=server)
        await server.peak_of(ask(client) for _ in range(20))
        await asyncio.sleep(62)
        return await server.peak_of(ask(client) for _ in range(calls))

    assert clock.run(main()) == calls


@both_ways
@pytest.mark.parametrize("headers", [None, ROOMY], ids=["no-headers", "headers"])
def test_a_blip_of_refusals_does_not_slow_a_service_afterwards(clock, line, headers):
    server = Server(0.3, headers)

    async def took_s(client):
        started_s = time.monotonic()
        with suppress(openai.RateLimitError):
            await ask(client)
        return time.monotonic() - started_s

    async def arrive(client, calls, gap_s):
        tasks = []
        for _ in range(calls):
            tasks.append(asyncio.create_task(took_s(client)))
            await asyncio.sleep(gap_s)
        return tasks

    async def main():
        client = client_of(line, answer=server)
        blip_s = time.monotonic() + 70

        async def fault(request):
            if 0 <= time.monotonic() - blip_s < 3:
                return httpx.Response(429, headers={"retry-after": "2"}, json={})

        server.fault = fault
        earlier = await arrive(client, 80, 1)
        later = await asyncio.gather(*await arrive(client, 100, 0.1))
        await asyncio.gather(*earlier)
        return sorted(later)

    # In simulated time: the project's floor for the 95th percentile.
    assert clock.run(main())[94] <= 1.25 * 0.3 + 1


@both_ways
def test_a_prompt_that_always_fails_holds_back_no_other(clock, line):
    server = Server(3)

    async def fault(request):
        return httpx.Response(500, json={}) if prompt_of(request) == "poison" else None

    async def main():
        server.fault = fault
        client = client_of(line, answer=server)
        await ask(client)
        with pytest.raises(openai.InternalServerError):
            await ask(client, "poison")
        await asyncio.sleep(2)
        return await server.peak_of(ask(client) for _ in range(20))

    assert clock.run(main()) == 20


# These need a real limiter. A call that is held for long passes its deadline, and raises.
SOON = {"deadline_s": 3}


@both_ways
def test_max_tokens_is_not_charged_at_anthropic(line):
    async def main(url):
        async with client_of(line, anthropic, url=url, ours=SOON, timeout=600) as client:
            await ask(client, max_tokens=64_000)
            await asyncio.gather(*(ask(client, max_tokens=64_000) for _ in range(4)))

    with start_mock(rpm=1000, itpm=450_000, otpm=90_000, reply_tokens=100) as mock:
        asyncio.run(main(mock.url))
        assert [entry["status"] for entry in mock.journal()] == [200] * 5


@both_ways
def test_a_small_call_passes_a_huge_prompt_that_does_not_fit_yet(line):
    async def main(url):
        async with client_of(line, url=url, ours={"deadline_s": 60}) as client:
            await ask(client, "word" * 12_000)
            huge = asyncio.create_task(ask(client, "word" * 19_000))
            await asyncio.sleep(0.1)
            await asyncio.wait_for(ask(client), 3)
            assert huge.cancel()

    with start_mock(tpm=20_000) as mock:
        asyncio.run(main(mock.url + "/v1"))


@both_ways
@pytest.mark.parametrize("window", ["bucket", "sliding"])
def test_a_fresh_process_uses_what_others_have_left_of_a_key(line, window):
    with start_mock(rpm=5000, tpm=2_000_000, window=window) as mock:
        with client_of(False, is_async=False, url=mock.url + "/v1") as other:
            for _ in range(5):
                ask(other, max_tokens=100_000)
        with client_of(line, is_async=False, url=mock.url + "/v1", ours=SOON) as client:
            ask(client, max_tokens=20)
            ask(client, "word" * 40_000)
        assert [entry["status"] for entry in mock.journal()] == [200] * 7


def test_a_quota_is_tried_again_only_once_it_has_served():
    with start_mock(script=["quota", "ok", "quota", "ok"]) as mock:
        with client_of(True, is_async=False, url=mock.url + "/v1", ours=SOON) as client:
            with pytest.raises(openai.RateLimitError):
                ask(client)
            ask(client)
            ask(client)
        assert [entry["status"] for entry in mock.journal()] == [429, 200, 429, 200]


# What is not inference is sent as often as the plain SDK sends it.

FILE = "a.jsonl", b"{}"
MCP = {"type": "mcp", "server_label": "crm", "server_url": "http://127.0.0.1:9"}
CREATIONS = {
    "job": lambda api: api.fine_tuning.jobs.create(model="m", training_file="f"),
    "batch": lambda api: api.batches.create(
        input_file_id="f", endpoint="/v1/responses", completion_window="24h"
    ),
    "file": lambda api: api.files.create(file=FILE, purpose="batch"),
    "background": lambda api: api.responses.create(model="m", input="x", background=True),
    "conversation": lambda api: api.responses.create(model="m", input="x", conversation="c"),
    "remote-tool": lambda api: api.responses.create(model="m", input="x", tools=[MCP]),
    "unknown": lambda api: api.post("/novelties", body={"model": "m"}, cast_to=object),
}


@both_ways
@pytest.mark.parametrize("create", CREATIONS.values(), ids=CREATIONS)
@pytest.mark.parametrize(("is_late", "max_retries"), [(True, 0), (False, 0), (True, 2)])
def test_nothing_is_created_more_often(clock, line, create, is_late, max_retries):
    made = []

    def answer(request):
        if request.url.path.endswith("/chat/completions"):
            return httpx.Response(200, json={})
        made.append(request)
        if is_late:
            raise httpx.ReadTimeout("late")
        return httpx.Response(504, json={})

    client = client_of(line, is_async=False, answer=answer, max_retries=max_retries)
    ask(client)
    with pytest.raises(openai.APITimeoutError if is_late else openai.InternalServerError):
        create(client)
    assert len(made) == 1 + max_retries


@pytest.mark.parametrize("store", [False, True])
@pytest.mark.parametrize(
    ("max_retries", "max_attempts", "count"), [(0, None, 11), (2, 1, 1), (0, 3, 3)]
)
def test_max_attempts_alone_limits_inference(clock, store, max_retries, max_attempts, count):
    made = []

    def answer(request):
        made.append(request)
        return httpx.Response(504, json={})

    ours = {"max_attempts": max_attempts}
    client = client_of(True, is_async=False, answer=answer, ours=ours, max_retries=max_retries)
    with pytest.raises(openai.InternalServerError):
        ask(client, store=store)
    assert len(made) == count


@both_ways
def test_a_background_stream_that_drops_starts_one_job(clock, line):
    jobs, seen = [], []

    async def body():
        yield b'data: {"type": "response.created", "response": {"id": "resp_1"}}\n\n'
        raise httpx.ReadError("dropped")

    def answer(request):
        jobs.append(request)
        return httpx.Response(200, headers={"content-type": "text/event-stream"}, content=body())

    async def main():
        create = client_of(line, answer=answer).responses.create
        async for event in await create(model="m", input="x", background=True, stream=True):
            seen.append(event.response.id)

    with pytest.raises(httpx.ReadError):
        clock.run(main())
    assert (len(jobs), seen) == (1, ["resp_1"])


# Failures end as they would have.


@both_ways
@pytest.mark.parametrize("max_retries", [0, 2, 12])
def test_an_address_that_never_answers_gets_the_sdks_attempts(clock, line, max_retries):
    tried = []
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        client = client_of(line, is_async=False, url=url, max_retries=max_retries)
        client._client.event_hooks["request"].append(tried.append)
        with pytest.raises(openai.APIConnectionError) as caught:
            ask(client)
    assert type(caught.value.__cause__) is httpx.ConnectError
    assert len(tried) == 1 + max_retries


@pytest.mark.parametrize(("line", "requests"), [(False, 7 * 3), (True, 11 + 6)])
def test_a_frameworks_retries_add_to_ours(clock, line, requests):
    seen = []

    def answer(request):
        seen.append(request)
        return httpx.Response(503, headers={"retry-after-ms": "1"}, json={})

    async def main():
        client = client_of(line, answer=answer)
        for backoff_s in 2, 4, 8, 16, 32, 64, 0:  # the longest of LangChain's
            with pytest.raises(openai.InternalServerError):
                await ask(client)
            await asyncio.sleep(backoff_s)

    clock.run(main())
    assert len(seen) == requests


@both_ways
def test_a_401_is_sent_again_with_a_renewed_token(clock, line):
    tokens, seen = iter(["old", "new"]), []

    def answer(request):
        seen.append(request.headers["authorization"])
        return httpx2.Response(200 if "new" in seen[-1] else 401, json={})

    def credentials(**_):
        return anthropic.AccessToken(token=next(tokens), expires_at=None)

    ask(client_of(line, anthropic, False, answer, credentials=credentials), max_tokens=5)
    assert seen == ["Bearer old", "Bearer new"]


@pytest.mark.parametrize("sdk", [openai, anthropic])
@pytest.mark.parametrize("options", [{}, {"timeout": 900}, {"timeout": None}])
def test_the_sdks_timeout_is_kept(sdk, options):
    timeouts = []

    def answer(request):
        timeouts.append(request.extensions["timeout"])
        return (httpx if sdk is openai else httpx2).Response(200, json={})

    for line in False, True:
        ask(client_of(line, sdk, False, answer, **options), max_tokens=5)
    assert timeouts[0] == timeouts[1]


# Nothing wedges the line. test_line.py has more, with a policy that is sure to hold calls.


def answer_at_once(request):
    return httpx.Response(400 if prompt_of(request) == "bad" else 200, json={"id": "a"})


@both_ways
def test_a_stopped_event_loop_holds_up_no_thread(line):
    async def answer(request):
        await asyncio.sleep(0.01 if prompt_of(request) == "bad" else 60)
        return answer_at_once(request)

    async def batch():
        client = client_of(line, answer=answer)
        client._platform = "Linux"  # or the SDK asks a thread, which shuffles the calls
        await asyncio.gather(*(ask(client, prompt) for prompt in ["bad"] + ["hi"] * 100))

    with asyncio.Runner() as runner:
        with pytest.raises(openai.BadRequestError):
            runner.run(batch())
        assert ask(client_of(line, is_async=False, answer=answer_at_once, ours=SOON)).id == "a"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("way", ["plain", "shared", "own"])
def test_a_child_of_a_fork_is_answered(way):
    parent, busy, done = os.getpid(), threading.Event(), threading.Event()

    def answer(request):
        if os.getpid() == parent:
            busy.set()
            done.wait()
        return answer_at_once(request)

    ours = {"pool": retrylab.Adaptive()} if way == "own" else {}
    client = client_of(way != "plain", is_async=False, answer=answer, ours=ours)
    with ThreadPoolExecutor() as threads:
        calls = [threads.submit(ask, client) for _ in range(3)]
        busy.wait()
        locks = [pool._line.lock for pool in retrylab._pool._all]
        for lock in locks:
            lock.acquire()
        if not (child := os.fork()):
            try:
                signal.alarm(10)
                os._exit(ask(client).id != "a")
            finally:
                os._exit(1)
        for lock in locks:
            lock.release()
        done.set()
        assert [call.result().id for call in calls] == ["a"] * 3
    assert os.waitpid(child, 0)[1] == 0


@both_ways
@pytest.mark.parametrize(
    ("kind", "code"),
    [
        ({"user": "greedy"}, "rate_limit_exceeded"),
        ({"user": "broke"}, "insufficient_quota"),
        ({"service_tier": "flex"}, "resource_unavailable"),
        ({"timeout": 0.3}, "rate_limit_exceeded"),
    ],
)
def test_trouble_for_one_kind_of_call_holds_no_other(line, kind, code):
    def answer(request):
        if prompt_of(request) == "troubled":
            refused.append(request)
            return httpx.Response(
                429, headers={"retry-after": "50"}, json={"error": {"code": code}}
            )
        return answer_at_once(request)

    async def play():
        client = client_of(line, answer=answer, max_retries=10)
        troubled = asyncio.gather(
            *(ask(client, "troubled", **kind) for _ in range(20)), return_exceptions=True
        )
        while len(refused) < 3:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.1)
        async with asyncio.timeout(10):
            answers = await asyncio.gather(*(ask(client) for _ in range(5)))
        troubled.cancel()
        return [each.id for each in answers]

    refused = []
    assert asyncio.run(play()) == ["a"] * 5
