"""The CPU time that the package adds to a call, with no network, and a policy that costs nothing.

PYTHONPATH=packages/python .tools/sdks/bin/python tests/packages/overhead.py
"""

import asyncio
import json
import time
import timeit

import httpx
import openai
from conftest import Steered

import retrylab

HEADERS = {
    f"x-ratelimit-{field}-{unit}": value
    for unit in ("requests", "tokens")
    for field, value in (("limit", "30000"), ("remaining", "29999"), ("reset", "2ms"))
}
CHOICE = {
    "index": 0,
    "finish_reason": None,
    "message": {"content": "hi"},
    "delta": {"content": "hi"},
}
ANSWER = json.dumps({"choices": [CHOICE], "usage": {"prompt_tokens": 5}}).encode()
EVENT = f"data: {json.dumps({'choices': [CHOICE], 'usage': None})}\n\n".encode()
ADDRESS = {"api_key": "k", "base_url": "http://127.0.0.1:9"}


def answer(request):
    is_stream = request.content.endswith(b"true}")
    kind = {"content-type": "text/event-stream" if is_stream else "application/json"}
    chunks = [EVENT] * 1000 + [b"data: [DONE]\n\n"] if is_stream else [ANSWER]
    return httpx.Response(200, headers=HEADERS | kind, content=iter(chunks))


async def answer_later(request):
    await asyncio.sleep(0.001)
    return httpx.Response(200, headers=HEADERS, content=ANSWER)


def ask(client, text="hi", count=1, **options):
    messages = [{"role": "user", "content": text}] * count
    return client.chat.completions.create(model="m", messages=messages, **options)


def call_ms(http_client, call, times):
    client = openai.OpenAI(http_client=http_client, **ADDRESS)
    timer = timeit.Timer(lambda: call(client), timer=time.process_time)
    return 1000 * min(timer.repeat(9, times)) / times


async def batch_ms(http_client):
    client = openai.AsyncOpenAI(http_client=http_client, **ADDRESS)
    await ask(client)
    started_s = time.process_time()
    await asyncio.gather(*(ask(client) for _ in range(10_000)))
    return (time.process_time() - started_s) / 10


def main():
    policy = Steered()
    policy.allow(100)
    retrylab._pool.Policy = lambda *limits: policy
    cases = {
        "A short prompt": (ask, 200),
        "A prompt of 1 MB": (lambda client: ask(client, ("word " * 15 + "\n") * 13_000), 10),
        "500 messages": (lambda client: ask(client, "word " * 80, 500), 3),
        "A stream of 1,000 events": (lambda client: list(ask(client, stream=True)), 2),
    }
    transport = httpx.MockTransport(answer)
    both = httpx.Client(transport=transport), retrylab.http_client(openai, transport=transport)
    for name, case in cases.items():
        print(name, *(f"{call_ms(each, *case):.2f} ms" for each in both), sep=" | ")
    options = {"transport": httpx.MockTransport(answer_later)}
    both = httpx.AsyncClient(**options), retrylab.async_http_client(openai, **options)
    times = (f"{asyncio.run(batch_ms(each)):.2f} ms" for each in both)
    print("Each of 10,000 calls started at once", *times, sep=" | ")


main()
