"""A client that retries correctly, on the official openai SDK.

Check it with: retrylab check --strict -- python examples/client.py
"""

import asyncio
import math
import os
import random
import sys
import time
from collections.abc import Awaitable, Callable, Mapping
from email.utils import mktime_tz, parsedate_tz

import openai

MODEL = "gpt-4o-mini"
MAX_ATTEMPTS = 5
MAX_IN_FLIGHT = 8
MAX_BACKOFF_S = 30
MAX_HINT_S = 60  # told to wait longer, it gives up


def positive_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if 0 < number < math.inf else None


def hint_s(headers: Mapping[str, str]) -> float | None:
    """How long the server asks us to wait, if it says so in a usable way."""
    if milliseconds := positive_number(headers.get("retry-after-ms", "")):
        return milliseconds / 1000
    retry_after = headers.get("retry-after", "")
    if date := parsedate_tz(retry_after):
        seconds = mktime_tz(date) - time.time()
        return seconds if seconds > 0 else None
    return positive_number(retry_after)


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

    async def wait_out_pause(self) -> None:
        while (left_s := self.paused_until_s - time.monotonic()) > 0:
            if left_s > MAX_HINT_S:
                raise TimeoutError(f"the server asks for a wait of {left_s:.0f} s")
            await asyncio.sleep(left_s + random.random())  # so that jobs do not return together

    async def run(self, call: Callable[[], Awaitable[str]]) -> str:
        attempts = 0
        while True:
            attempts += 1
            wait_s = None
            async with self.slots:
                await self.wait_out_pause()  # last, as a pause may begin while we queue
                try:
                    return await call()
                except openai.APIConnectionError:
                    if attempts == MAX_ATTEMPTS:
                        raise
                except openai.APIStatusError as error:
                    if not can_pass_later(error):
                        raise
                    if wait_s := hint_s(error.response.headers):
                        self.paused_until_s = max(self.paused_until_s, time.monotonic() + wait_s)
                    if attempts == MAX_ATTEMPTS:
                        raise
            if not wait_s:
                await asyncio.sleep(random.uniform(0, min(MAX_BACKOFF_S, 2 ** (attempts - 1))))


async def ask(client: openai.AsyncOpenAI, prompt: str) -> str:
    reply = await client.chat.completions.create(
        model=MODEL, messages=[{"role": "user", "content": prompt}]
    )
    return reply.choices[0].message.content or ""


async def ask_streaming(client: openai.AsyncOpenAI, prompt: str) -> str:
    """A break in mid-stream raises nothing that Retrier retries, so no text is replayed."""
    stream = await client.chat.completions.create(
        model=MODEL, messages=[{"role": "user", "content": prompt}], stream=True
    )
    text = ""
    finished = False
    async with stream:
        async for chunk in stream:
            for choice in chunk.choices:
                text += choice.delta.content or ""
                finished = finished or choice.finish_reason is not None
    if not finished:  # the SDK takes an early end for a normal one
        raise EOFError("the stream ended before the answer did")
    return text


async def main() -> int:
    job_count = int(os.environ.get("RETRYLAB_CALLS", "1"))
    send = ask_streaming if os.environ.get("RETRYLAB_STREAM") == "1" else ask
    retrier = Retrier()

    # The SDK's own retries would multiply ours.
    async with openai.AsyncOpenAI(max_retries=0) as client:

        async def run_job(job: int) -> bool:
            try:
                print(await retrier.run(lambda: send(client, f"Say hello to job-{job}.")))
            except Exception as error:
                print(f"job-{job} failed: {error!r}", file=sys.stderr)
                return False
            return True

        return 0 if all(await asyncio.gather(*map(run_job, range(job_count)))) else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
