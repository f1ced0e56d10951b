"""A client that starts quickly and is correct, but for the faults that its arguments name.

Usage: python3 -S quick.py [FAULT]... [calls=PROMPT,PROMPT...] [result=FILE] [fallback=MODEL]
       [model=MODEL] [first=MODEL] [own-jobs=COUNT]

`first` makes a call to that model ahead of the others, without the faults.
"""

import json
import os
import random
import socket
import sys
import threading
import time

# Each of these is one bug, which the default command must find.
BUGS = {
    "ignores-seconds", "ignores-date", "ignores-ms", "caps-hint", "keeps-first-hint", "local-date",
    "retries-long-hint", "trusts-invalid-hint", "quits-on-invalid-hint", "quits-on-hint",
    "hints-on-429-only", "no-date-on-529", "prefers-seconds", "bad-ms-hides-seconds",
    "ignores-message-hint", "overflows-timer", "waits-any-hint", "ms-as-seconds",
    "quits-on-slow-down", "quits-on-408", "quits-on-429", "quits-on-500", "quits-on-502",
    "quits-on-503", "quits-on-504", "quits-on-529", "quits-on-reset", "quits-on-quota-word",
    "never-pauses", "no-pause-on-429", "no-pause-on-502", "no-pause-on-reset", "flat-backoff",
    "no-jitter", "fixed-seed", "many-attempts", "endless-429", "endless-504", "endless-reset",
    "endless-and-patient", "stacks", "needs-json", "grows-prompt", "cuts-prompt", "empties-body",
    "retries-quota", "knows-old-quota-only", "retries-400", "retries-401", "retries-402",
    "retries-403", "retries-404", "retries-413", "retries-422", "retries-too-large",
    "swallows-errors", "accepts-error-in-200", "no-timeout", "long-timeout", "short-timeout",
    "no-stream-timeout", "private-pause", "unlimited", "shares-count", "leaks-connections",
    "drains-pool", "replays-stream", "joins-streams", "accepts-reset-stream", "accepts-cut-stream",
    "accepts-stream-error", "accepts-stalled-stream", "quits-on-first-event",
}  # fmt: skip
# These are no bugs, or only in company.
HABITS = {
    "waits-long-hint", "no-retry-count", "ignores-calls", "ignores-stream", "rejects-streams",
    "renews-key", "hammers-fallback", "waits-on-event", "pauses-a-minute", "trusts-later-calls",
    "patient-with-fallback", "ten-retries",
}  # fmt: skip
words = sys.argv[1:] if __name__ == "__main__" else []
faults = {word for word in words if "=" not in word}
settings = dict(word.split("=", 1) for word in words if "=" in word)
assert faults <= BUGS | HABITS, faults

MAX_ATTEMPTS = 12 if "many-attempts" in faults else 11 if "ten-retries" in faults else 5
MAX_HINT_S = 1e30 if "waits-any-hint" in faults else 600 if "waits-long-hint" in faults else 60
TIMEOUTS_S = {"no-timeout": None, "long-timeout": 600, "short-timeout": 20}
TIMEOUT_S = next((seconds for name, seconds in TIMEOUTS_S.items() if name in faults), 120)
WORKERS = 64 if "unlimited" in faults else 4
STREAM = os.environ.get("RETRYLAB_STREAM") == "1" and "ignores-stream" not in faults

shared_pause = {"until_s": 0.0}
key = {"renewals": 0}
counts = {"retries": 0, "calls": 0}
leaked = []
connections = threading.Semaphore(WORKERS)
sleep = threading.Event().wait if "waits-on-event" in faults else time.sleep
if "fixed-seed" in faults:
    random.seed(1)


class GaveUp(Exception):
    pass


def post(body, retry_count):
    """Returns the status (0 without one), headers and body, and how they ended."""
    address = os.environ["RETRYLAB_URL"].removeprefix("http://")
    host, port = address.split(":")
    # HTTP/1.0 has no chunks to parse, and http.client would double the time to start.
    head = f"POST /v1/chat/completions HTTP/1.0\r\nHost: {address}\r\n"
    head += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
    head += f"Authorization: Bearer key-{key['renewals']}\r\n"
    if "no-retry-count" not in faults:
        head += f"x-stainless-retry-count: {retry_count}\r\n"
    leaks = STREAM and faults & {"leaks-connections", "drains-pool"}
    head += "Connection: keep-alive\r\n" if leaks else ""
    received, ending = b"", "cut"
    connections.acquire()
    connection = socket.socket()
    patient = "patient-with-fallback" in faults
    timeout_s = (None if settings["fallback"] in body else 30) if patient else TIMEOUT_S
    connection.settimeout(timeout_s)
    try:
        connection.connect((host, int(port)))
        connection.sendall(f"{head}\r\n{body}".encode())
        while block := connection.recv(65536):
            received += block
            if "no-stream-timeout" in faults:
                connection.settimeout(None)
            if leaks and b" 200 " not in received[:20] and received.endswith(b"}"):
                leaked.append(connection)
                break
    except OSError as error:
        ending = "stalled" if isinstance(error, TimeoutError) else "reset"
    if connection not in leaked:
        connection.close()
    if connection not in leaked or "drains-pool" not in faults:
        connections.release()
    head, _, text = received.decode().partition("\r\n\r\n")
    first, *lines = head.split("\r\n")
    headers = {name.lower(): value for name, value in (line.split(": ", 1) for line in lines)}
    return int(first.split()[1]) if first else 0, headers, text, ending


def stated_hint_s(status, headers, body):
    value = headers.get("retry-after")
    ms = headers.get("retry-after-ms", "")
    if ms.isdigit() and "ignores-ms" not in faults and not (value and "prefers-seconds" in faults):
        return float(ms) / (1 if "ms-as-seconds" in faults else 1000)
    if ms and not ms.isdigit() and "bad-ms-hides-seconds" in faults:
        return None
    if value is None:
        said = body.partition("try again in ")[2].partition("s")[0]
        return float(said) if said.isdigit() and "ignores-message-hint" not in faults else None
    if value.endswith("GMT"):
        if status == 529 and "no-date-on-529" in faults:
            return None
        import calendar

        to_seconds = time.mktime if "local-date" in faults else calendar.timegm
        date_s = to_seconds(time.strptime(value, "%a, %d %b %Y %H:%M:%S GMT"))
        return None if "ignores-date" in faults else date_s - time.time()
    if "ignores-seconds" in faults:
        return None
    return float(value) if value.isdigit() else 0


def usable_hint_s(*reply):
    hint_s = stated_hint_s(*reply)
    if hint_s is None:
        return None
    if hint_s <= 0:
        if "quits-on-invalid-hint" in faults:
            raise GaveUp("an invalid hint")
        return 0 if "trusts-invalid-hint" in faults else None
    if hint_s * 1000 >= 2**31 and "overflows-timer" in faults:
        return 0
    if hint_s > MAX_HINT_S and "retries-long-hint" in faults:
        return None
    if hint_s > MAX_HINT_S or "quits-on-hint" in faults:
        raise GaveUp(f"a hint of {hint_s} s")
    return min(hint_s, 3) if "caps-hint" in faults else hint_s


def backoff_s(retry, failure):
    """Never under the 100 ms that count as a pause, so that no verdict is left to chance."""
    if faults & {"never-pauses", f"no-pause-on-{failure}"}:
        return 0
    if faults & {"pauses-a-minute", "endless-and-patient"}:
        return random.uniform(50, 70)
    ceiling_s = 0.3 if "flat-backoff" in faults else 0.3 * 2 ** min(retry, 3)
    return ceiling_s if "no-jitter" in faults else random.uniform(ceiling_s / 2, ceiling_s)


def can_pass_later(status, text):
    if status == 0:
        return "quits-on-reset" not in faults
    try:
        error = json.loads(text)["error"]
    except ValueError:
        if "needs-json" in faults:
            raise
        error = {}
    if error.get("code" if "knows-old-quota-only" in faults else "type") == "insufficient_quota":
        return "retries-quota" in faults
    if error.get("message", "").startswith("Request too large"):
        return "retries-too-large" in faults
    if "quota" in error.get("message", "") and "quits-on-quota-word" in faults:
        return False
    if error.get("code") == "slow_down":
        return "quits-on-slow-down" not in faults
    if status in (408, 429) or status >= 500:
        return f"quits-on-{status}" not in faults
    if status == 401 and "renews-key" in faults:
        key["renewals"] += 1
        return key["renewals"] == 1 or "retries-401" in faults
    return f"retries-{status}" in faults


def read_stream(body, ending):
    """Returns the text, and whether the client takes it for the whole answer."""
    events = [json.loads(line[6:]) for line in body.splitlines() if line.startswith("data: {")]
    choices = [choice for event in events for choice in event.get("choices", [])]
    text = "".join(choice["delta"].get("content") or "" for choice in choices)
    if any(choice["finish_reason"] for choice in choices):
        return text, "rejects-streams" not in faults
    if any("error" in event for event in events):
        return text, "accepts-stream-error" in faults
    return text, f"accepts-{ending}-stream" in faults


def body_of(model, prompt, retry):
    if retry and "empties-body" in faults:
        return ""
    if retry and "cuts-prompt" in faults:
        prompt = prompt[:2]
    copies = retry + 1 if "grows-prompt" in faults else 1
    messages = [{"role": "user", "content": prompt}] * copies
    offers = {}
    if prompt == "after-tool":
        offers = {"tools": [{"type": "function", "function": {"name": "f"}}]}
        call = {"id": "1", "type": "function", "function": {"name": "f", "arguments": "{}"}}
        messages += [{"role": "assistant", "tool_calls": [call]}]
        messages += [{"role": "tool", "tool_call_id": "1", "content": "2"}]
    return json.dumps({"model": model, "messages": messages, "stream": STREAM, **offers})


def ask(model, prompt):
    if model == settings.get("fallback") and "hammers-fallback" in faults:
        for _ in range(20):
            post(body_of(model, prompt, 0), 0)
        raise GaveUp("the fallback too")
    pause = {"until_s": 0.0} if "private-pause" in faults else shared_pause
    first_hint_s = None
    kept_text = ""
    counts["calls"] += 1
    attempts = 1 if "trusts-later-calls" in faults and counts["calls"] > 1 else MAX_ATTEMPTS
    for retry in range(10**6 if "endless-and-patient" in faults else attempts):
        while (left_s := pause["until_s"] - time.monotonic()) > 0:
            sleep(left_s)
        retry_count = retry % 3 if "stacks" in faults else 0
        status, headers, body, ending = post(body_of(model, prompt, retry), retry_count)
        while f"endless-{status or ending}" in faults:
            sleep(1)
            status, headers, body, ending = post(body_of(model, prompt, retry), retry_count)
        if status == 200 and "accepts-error-in-200" in faults:
            return body
        if status == 200 and not STREAM:
            return json.loads(body)["choices"][0]["message"]["content"]
        if status == 200:
            text, is_whole = read_stream(body, ending)
            if is_whole:
                return kept_text + text
            is_fresh = not text and "quits-on-first-event" not in faults
            if not is_fresh and not faults & {"replays-stream", "joins-streams"}:
                raise GaveUp("a broken stream")
            kept_text += text if "joins-streams" in faults else ""
        elif not can_pass_later(status, body):
            raise GaveUp(f"status {status}")
        counts["retries"] += 1
        if "shares-count" in faults and counts["retries"] >= MAX_ATTEMPTS:
            break
        deaf = status != 429 and "hints-on-429-only" in faults
        hint_s = None if deaf else usable_hint_s(status, headers, body)
        if "keeps-first-hint" in faults:
            hint_s = first_hint_s = first_hint_s or hint_s
        if hint_s is not None:
            pause["until_s"] = max(pause["until_s"], time.monotonic() + hint_s)
        elif retry + 1 != attempts:
            sleep(backoff_s(retry, status or ending))
    raise GaveUp("no attempts are left")


def work(prompts, answers):
    for prompt in prompts:
        for model in filter(None, [settings.get("model", "gpt-4o-mini"), settings.get("fallback")]):
            try:
                answers.append(ask(model, prompt))
                break
            except GaveUp as reason:
                print(f"gave up on {prompt}: {reason}", file=sys.stderr)


def main():
    if "first" in settings:
        named = set(faults)
        faults.clear()
        ask(settings["first"], "plan")
        faults.update(named)
    prompts = settings.get("calls", "hello").split(",")
    workers = 1
    if "own-jobs" in settings:
        prompts = [f"row {row}" for row in range(int(settings["own-jobs"]))]
        workers = WORKERS
    elif "RETRYLAB_CALLS" in os.environ and "ignores-calls" not in faults:
        prompts = [f"job-{job}" for job in range(int(os.environ["RETRYLAB_CALLS"]))]
        workers = WORKERS
    answers = []
    unsent = iter(prompts)
    threads = [threading.Thread(target=work, args=(unsent, answers)) for _ in range(workers - 1)]
    for thread in threads:
        thread.start()
    work(unsent, answers)
    for thread in threads:
        thread.join()
    if "result" in settings:
        with open(settings["result"], "w") as file:
            file.write("\n".join(answers))
    return 0 if len(answers) == len(prompts) or "swallows-errors" in faults else 1


if __name__ == "__main__":
    sys.exit(main())
