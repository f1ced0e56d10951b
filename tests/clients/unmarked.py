"""Does RETRYLAB_CALLS jobs in turn, each of the calls in its arguments, and always exits 0.

Usage: python3 -S unmarked.py ATTEMPTS PROMPT...

In a prompt, {job} is the job's number and {attempt} the attempt's. A lost call ends its job.
"""

import json
import os
import socket
import sys

host, port = os.environ["RETRYLAB_URL"].removeprefix("http://").split(":")


def is_answered(prompt):
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": prompt}]})
    head = f"POST /v1/chat/completions HTTP/1.0\r\nContent-Length: {len(body)}\r\n"
    with socket.create_connection((host, int(port))) as connection:
        connection.sendall(f"{head}Content-Type: application/json\r\n\r\n{body}".encode())
        return connection.makefile("rb").read().split()[1] == b"200"


for job in range(int(os.environ.get("RETRYLAB_CALLS", "1"))):
    for prompt in sys.argv[2:]:
        attempts = range(int(sys.argv[1]))
        if not any(is_answered(prompt.format(job=job, attempt=each)) for each in attempts):
            break
