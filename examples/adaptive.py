"""The official openai SDK, paced and retried by the retrylab package (see docs/packages.md).

Install it with: pip install ./packages/python
Check it with: retrylab check --strict -- python examples/adaptive.py
"""

import asyncio
import os
import sys

import openai

import retrylab

MODEL = "gpt-4o-mini"
WORKERS = 16


async def ask(client: openai.AsyncOpenAI, prompt: str) -> str:
    reply = await client.chat.completions.create(
        model=MODEL, messages=[{"role": "user", "content": prompt}]
    )
    return reply.choices[0].message.content or ""


async def ask_streaming(client: openai.AsyncOpenAI, prompt: str) -> str:
    async with await client.chat.completions.create(
        model=MODEL, messages=[{"role": "user", "content": prompt}], stream=True
    ) as stream:
        return "".join([c.delta.content or "" async for chunk in stream for c in chunk.choices])


async def main() -> int:
    job_count = int(os.environ.get("RETRYLAB_CALLS", "1"))
    workers = asyncio.Semaphore(int(os.environ.get("RETRYLAB_WORKERS", "0")) or WORKERS)
    send = ask_streaming if os.environ.get("RETRYLAB_STREAM") == "1" else ask

    # The timeout is optional, but `check --strict` wants less than the SDK's own 10 minutes.
    http_client = retrylab.async_http_client(openai)
    async with openai.AsyncOpenAI(http_client=http_client, timeout=300) as client:

        async def run_job(job: int) -> bool:
            try:
                async with workers:
                    print(await send(client, f"Say hello to job-{job}."))
            except Exception as error:
                print(f"job-{job} failed: {error!r}", file=sys.stderr)
                return False
            return True

        return 0 if all(await asyncio.gather(*map(run_job, range(job_count)))) else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
