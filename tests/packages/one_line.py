"""A pool of threads over an SDK with the one line: one_line.py openai|anthropic."""

import gc
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import retrylab

CALLS = int(os.environ.get("RETRYLAB_CALLS", "1"))
WORKERS = int(os.environ.get("RETRYLAB_WORKERS", "0")) or CALLS
STREAM = bool(os.environ.get("RETRYLAB_STREAM"))

sdk = import_module(sys.argv[1])
if sys.argv[1] == "openai":
    api = sdk.OpenAI(http_client=retrylab.http_client(sdk)).chat.completions
else:
    api = sdk.Anthropic(http_client=retrylab.http_client(sdk)).messages


def ask(job):
    # The sizes that tests/fidelity/scenarios/tokens.json gives the twin.
    messages = [{"role": "user", "content": f"job-{job}".ljust(400, ".")}]
    try:
        reply = api.create(model="mock", max_tokens=200, messages=messages, stream=STREAM)
        if STREAM:
            list(reply)
    except Exception as error:
        print(f"job-{job} failed: {error!r}", file=sys.stderr)
        return False
    return True


gc.freeze()
with ThreadPoolExecutor(WORKERS) as pool:
    answered = list(pool.map(ask, range(CALLS)))
sys.exit(not all(answered))
