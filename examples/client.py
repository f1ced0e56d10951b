"""A client that retries correctly, on the official openai SDK.

Check it with: retrylab check --strict -- python examples/client.py
"""

import asyncio
import gc
import os
import random
import re
import sys
import time
from collections.abc import Awaitable, Callable
from email.utils import mktime_tz, parsedate_tz

import openai

MODEL = "gpt-4o-mini"
MAX_ATTEMPTS = 5
MAX_IN_FLIGHT = 8
MAX_BACKOFF_S = 30
MAX_HINT_S = 60  # told to wait longer, it gives up
TIMEOUT_S = 120  # of silence, in a stream too; an answer that is dropped is still billed


def number(text: str) -> float:
    return float(text) if re.fullmatch(r"\d+(\.\d+)?", text) else 0


def hint_s(error: openai.APIStatusError) -> float:
    """The longest wait that the server asks for in a usable way, or 0."""
    headers = error.response.headers
    retry_after = headers.get("retry-after", "")
    waits_s = [number(retry_after), number(headers.get("retry-after-ms", "")) / 1000]
    if date := parsedate_tz(retry_after):
        waits_s.append(mktime_tz(date) - time.time())
    if words := re.search(r"try again in (?:(\d+)m)?([\d.]+)s", error.message):
        waits_s.append(60 * number(words[1] or "") + number(words[2]))
    return max(waits_s)


def can_pass_later(error: openai.APIStatusError) -> bool:
    if error.status_code == 429:
        # A dead quota and a request above the whole token limit are 429s too.
        out_of_quota = "insufficient_quota" in (error.type, error.code)
        return not out_of_quota and "Request too large" not in error.message
    return error.status_code in (408, 409) or error.status_code >= 500


class Retrier:
    """Share one among all calls with the same key: the limit is on the key, not on the job."""

    def __init__(self) -> None:
        self.slots = asyncio.Semaphore(MAX_IN_FLIGHT)
        self.paused_until_s = 0.0

    def pause(self, wait_s: float) -> None:
        until_s = time.monotonic() + min(wait_s, MAX_HINT_S)
        self.paused_until_s = max(self.paused_until_s, until_s)

    async def wait_out_pause(self) -> None:
        while (left_s := self.paused_until_s - time.monotonic()) > 0:
            await asyncio.sleep(left_s + random.random())  # so that jobs do not return together

    async def run(self, call: Callable[[], Awaitable[str]]) -> str:
        attempts = 0  # of this call alone
        while True:
            attempts += 1
            wait_s = 0.0
            async with self.slots:
                await self.wait_out_pause()  # last, as a pause may begin while we queue
                try:
                    return await call()
                except openai.APIConnectionError:  # a timeout is one too
                    if attempts == MAX_ATTEMPTS:
                        raise
                except openai.APIStatusError as error:
                    if not can_pass_later(error):
                        raise
                    wait_s = hint_s(error)
                    self.pause(wait_s)
                    if attempts == MAX_ATTEMPTS or wait_s > MAX_HINT_S:
                        raise
            if not wait_s:
                await asyncio.sleep(random.uniform(0, min(MAX_BACKOFF_S, 2 ** (attempts - 1))))


async def ask(client: openai.AsyncOpenAI, prompt: str) -> str:
    reply = await client.chat.completions.create(
        model=MODEL, messages=[{"role": "user", "content": prompt}]
    )
    return reply.choices[0].message.content or ""


async def ask_streaming(client: openai.AsyncOpenAI, prompt: str) -> str:
    stream = await client.chat.completions.create(
        model=MODEL, messages=[{"role": "user", "content": prompt}], stream=True
    )
    text = ""
    finished = False
    try:
        async with stream:  # gives the connection back, whatever happens
            async for chunk in stream:
                for choice in chunk.choices:
                    text += choice.delta.content or ""
                    finished = finished or choice.finish_reason is not None
        if not finished:  # the SDK takes an early end for a normal one
            raise EOFError("the stream ended before the answer did")
    except Exception as error:
        if text:  # Retrier does not retry this, so no text is replayed
            raise RuntimeError("the stream broke after some text") from error
        raise openai.APIConnectionError(request=stream.response.request) from error
    return text


async def main() -> int:
    job_count = int(os.environ.get("RETRYLAB_CALLS", "1"))
    send = ask_streaming if os.environ.get("RETRYLAB_STREAM") == "1" else ask
    retrier = Retrier()

    # The SDK's own retries would multiply ours.
    async with openai.AsyncOpenAI(max_retries=0, timeout=TIMEOUT_S) as client:

        async def run_job(job: int) -> bool:
            try:
                print(await retrier.run(lambda: send(client, f"Say hello to job-{job}.")))
            except Exception as error:
                print(f"job-{job} failed: {error!r}", file=sys.stderr)
                return False
            return True

        return 0 if all(await asyncio.gather(*map(run_job, range(job_count)))) else 1


if __name__ == "__main__":
    gc.freeze()  # a short run ends sooner if the collector skips the SDK's many classes
    sys.exit(asyncio.run(main()))
