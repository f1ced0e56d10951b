"""A pool of workers over an official SDK as it comes: sdk_pool.py openai|anthropic."""

import importlib
import os
import sys
from concurrent.futures import ThreadPoolExecutor

MAX_TOKENS = 100

sdk = importlib.import_module(sys.argv[1])
calls = sdk.OpenAI().chat.completions if sys.argv[1] == "openai" else sdk.Anthropic().messages


def ask(job):
    messages = [{"role": "user", "content": f"job-{job}"}]
    try:
        calls.create(model="mock", max_tokens=MAX_TOKENS, messages=messages)
    except sdk.APIError as error:
        print(f"job-{job} failed: {error}", file=sys.stderr)


with ThreadPoolExecutor(int(os.environ["RETRYLAB_WORKERS"])) as pool:
    list(pool.map(ask, range(int(os.environ["RETRYLAB_CALLS"]))))
