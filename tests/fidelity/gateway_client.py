"""Sends jobs on time, through a gateway or LiteLLM's Router: gateway_client.py PLAN_JSON

Prints how many succeeded, how many calls it made itself, and how late its latest job began.
"""

import asyncio
import gc
import json
import math
import os
import sys
import time
from functools import partial

import aiohttp

CHAT = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Say hello."}]}
PLAN = json.loads(sys.argv[1])


async def post(session):
    timeout = aiohttp.ClientTimeout(PLAN["timeout"], ceil_threshold=math.inf)
    url = f"{PLAN['gateway']}/v1/chat/completions"
    try:
        async with session.post(url, json=CHAT, timeout=timeout) as reply:
            await reply.read()
            return reply.ok
    except TimeoutError:
        return False


def router_call():
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # or the import downloads a price list
    import litellm
    import openai
    from litellm.types.router import RouterRateLimitError

    litellm.suppress_debug_info = True
    deployments = [
        {"model": "openai/gpt-4o", "api_base": f"{url}/v1", "api_key": "sk-mock"}
        for url in PLAN["endpoints"]
    ]
    router = litellm.Router([{"model_name": "gpt-4o", "litellm_params": d} for d in deployments])

    async def call():
        try:
            return bool(await router.acompletion(**CHAT))
        except (openai.APIError, RouterRateLimitError):
            return False

    return call


async def job(call, due_s):
    """Returns whether it succeeded, its calls, and how late it began."""
    await asyncio.sleep(due_s - time.time())
    late_s = time.time() - due_s
    for attempt in range(PLAN["max_attempts"]):
        await asyncio.sleep(PLAN["base"] if attempt else 0)
        if await call():
            return True, attempt + 1, late_s
    return False, PLAN["max_attempts"], late_s


async def main():
    connector = aiohttp.TCPConnector(limit=0, force_close=True)
    async with aiohttp.ClientSession(connector=connector) as session:
        call = partial(post, session) if PLAN["gateway"] else router_call()
        await asyncio.gather(*(call() for _ in range(4)))  # first calls load more code
        start_s = math.ceil(time.time())  # as nginx's clock is in whole seconds
        await asyncio.sleep(start_s - time.time())
        (await session.post(f"{PLAN['endpoints'][0]}/_retrylab/reset")).raise_for_status()
        ends = await asyncio.gather(*(job(call, start_s + at_s) for at_s in PLAN["arrivals_s"]))
    successes, calls, late_s = zip(*ends, strict=True)
    print(json.dumps([sum(successes), sum(calls), max(late_s)]))


gc.disable()  # a full collection of LiteLLM's heap would hold up the arrivals
asyncio.run(main())
