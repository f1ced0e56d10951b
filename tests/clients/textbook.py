"""The retry loop that guides print, over the openai SDK.

It is the `textbook` strategy, or with --sdk-retries `sdk-stacked`.
"""

import argparse
import os
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import openai

RETRIED_STATUSES = (429, 500, 502, 503, 504)
MAX_ATTEMPTS = 5
MAX_BACKOFF_S = 30
MAX_ELAPSED_S = 60


def wait_s_after(error, retry):
    try:
        return max(0, float(error.response.headers.get("retry-after", ""))) + random.random()
    except ValueError:
        return random.uniform(0, min(MAX_BACKOFF_S, 2**retry))


def ask(completions, prompt):
    start_s = time.monotonic()
    for retry in range(MAX_ATTEMPTS):
        try:
            messages = [{"role": "user", "content": prompt}]
            return completions.create(model="gpt-4o-mini", messages=messages)
        except openai.APIStatusError as error:
            if error.status_code not in RETRIED_STATUSES or retry + 1 == MAX_ATTEMPTS:
                raise
            wait_s = wait_s_after(error, retry)
            if time.monotonic() - start_s + wait_s > MAX_ELAPSED_S:
                raise
            time.sleep(wait_s)


def main():
    job_count = int(os.environ.get("RETRYLAB_CALLS", "1"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sdk-retries", action="store_true")
    parser.add_argument("pool_size", nargs="?", type=int, default=job_count)
    options = parser.parse_args()
    client = openai.OpenAI() if options.sdk_retries else openai.OpenAI(max_retries=0)
    with ThreadPoolExecutor(options.pool_size) as pool:
        jobs = [pool.submit(ask, client.chat.completions, f"job-{i}") for i in range(job_count)]
    errors = [job.exception() for job in jobs if job.exception()]
    for error in errors:
        print(error, file=sys.stderr)
    return 1 if errors else 0


sys.exit(main())
