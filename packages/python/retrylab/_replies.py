"""Reads a provider's headers, errors and stream events into a Reply."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from ._interface import SECOND_US, Allowance, Code, Ending, Reply

Headers = Mapping[str, str]

NUMBER = r"\d+(?:\.\d+)?"
UNITS_S = {"h": 3600, "m": 60, "s": 1, "ms": 0.001, "": 1}
HINT_IN_WORDS = re.compile(
    rf"(?:try again in|retry after|retry in) ((?:{NUMBER} ?(?:ms|[hms]))+)", re.IGNORECASE
)
LARGEST = 1e12  # keeps an absurd figure finite
RATE_HEADERS = "x-ratelimit-{field}-{unit}", "anthropic-ratelimit-{unit}-{field}"

# Matched in order against an error's "type code details.error_code: message".
CODES = {
    Code.QUOTA: r"^[^:]*(insufficient_quota|credit_balance_exhausted|_(spend|usage)_limit_)",
    Code.SLOW_DOWN: r"^[^:]*(slow_down|ramp_limit_exceeded)",
    Code.TOO_LARGE: r": Request too large|Reduce the prompt length or the maximum tokens \w+\.$",
    Code.REQUEST_LIMIT: r"^requests ",
    Code.TOKEN_LIMIT: r"^tokens ",
}

# Events that carry none of the answer, so a stream that breaks after them can be asked for again.
OPENING_EVENTS = (
    "ping",
    "keepalive",
    "message_start",
    "content_block_start",
    "response.created",
    "response.in_progress",
    "response.output_item.added",
    "response.content_part.added",
)
LAST_EVENTS = "message_stop", "response.completed", "response.incomplete"


def as_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def parse_object(text: bytes) -> dict[str, Any]:
    try:
        return as_object(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def _number(text: str) -> float:
    return min(float(text), LARGEST) if re.fullmatch(NUMBER, text) else 0


def _duration_s(text: str) -> float:
    """Reads "1m30s", "250ms" or plain seconds."""
    parts = re.findall(rf"({NUMBER}) ?(ms|[hms]?)", text.lower())
    return sum(_number(amount) * UNITS_S[unit] for amount, unit in parts)


def _unix_s(http_date: str) -> float | None:
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(http_date):
            return mktime_tz(date)
    return None


def _hint_us(headers: Headers, message: str) -> int | None:
    retry_after = headers.get("retry-after", "")
    date_s = _unix_s(retry_after)
    words = HINT_IN_WORDS.search(message)
    hints_s = (
        _number(headers.get("retry-after-ms", "")) / 1000,
        _number(retry_after),
        date_s - (_unix_s(headers.get("date", "")) or time.time()) if date_s else 0,
        _duration_s(words[1]) if words else 0,
    )
    return next((round(hint_s * SECOND_US) for hint_s in hints_s if hint_s > 0), None)


def _reset_s(text: str, headers: Headers) -> float:
    if "T" not in text:
        return _duration_s(text)
    now_s = time.time()
    if date_s := _unix_s(headers.get("date", "")):  # our clock is finer, but may be wrong
        now_s = min(max(now_s, date_s), date_s + 1)
    try:
        return max(0, datetime.fromisoformat(text).timestamp() - now_s)
    except ValueError:
        return 0


def _allowance(headers: Headers, *units: str) -> Allowance:
    """The tightest of the limits in these units."""
    found = []
    for form in RATE_HEADERS:
        for unit in units:
            limit, left, reset = (
                headers.get(form.format(field=field, unit=unit), "")
                for field in ("limit", "remaining", "reset")
            )
            if _number(limit) >= 1 and re.fullmatch(NUMBER, left):
                reset_us = round(_reset_s(reset, headers) * SECOND_US)
                found.append(Allowance(int(_number(limit)), int(_number(left)), reset_us))
    return min(found, key=lambda each: (each.remaining, each.limit), default=Allowance())


def read_reply(status: int, headers: Headers, body: object = None) -> Reply:
    """`body` is an error's JSON, with or without its envelope."""
    headers = {name.lower(): value for name, value in headers.items()}
    error = as_object(as_object(body).get("error") or body)
    message = str(error.get("message"))
    detail = as_object(error.get("details")).get("error_code")
    words = f"{error.get('type')} {error.get('code')} {detail}: {message}"
    code = next((code for code, sign in CODES.items() if re.search(sign, words)), Code.NONE)
    ending = Ending.COMPLETE
    if status == 200 and error:
        if code != Code.NONE:
            status = 429
        elif error.get("type") == "invalid_request_error":
            status = 400
        else:
            ending = Ending.STREAM_ERROR
    return Reply(
        status,
        ending,
        code if status == 429 else Code.NONE,
        _hint_us(headers, message),
        _allowance(headers, "requests"),
        _allowance(headers, "tokens", "input-tokens", "output-tokens"),
    )


class Events:
    """Follows server-sent events, to tell whether the answer has begun, failed or ended."""

    def __init__(self) -> None:
        self.has_output = False
        self.error: dict[str, Any] = {}
        self.is_whole = False  # as far as we can tell, for an API whose last event we do not know
        self._has_last_event = False
        self._partial_line = b""

    def feed(self, chunk: bytes) -> None:
        *lines, self._partial_line = re.split(rb"[\r\n]", self._partial_line + chunk)
        for line in lines:
            if line.startswith(b"data:"):
                self._read(line[5:].strip())

    def _read(self, data: bytes) -> None:
        event = parse_object(data)
        kind = event.get("type")
        response = as_object(event.get("response"))
        choices = event.get("choices")
        if event.get("error") or kind in ("error", "response.failed"):
            self.error = as_object(event.get("error") or response.get("error")) or event
        elif data == b"[DONE]" or kind in LAST_EVENTS:
            self.has_output = self.is_whole = True
        elif kind in OPENING_EVENTS:
            self._has_last_event |= kind not in ("ping", "keepalive")
            # A background response goes on without us, so asking again would make two.
            self.has_output |= bool(response.get("background"))
        elif isinstance(choices, list):
            self._has_last_event = True
            for choice in map(as_object, choices):
                delta = {**as_object(choice.get("delta")), "role": None}
                self.is_whole |= bool(choice.get("finish_reason"))
                self.has_output |= self.is_whole or any((choice.get("text"), *delta.values()))
        else:
            self.has_output = True
            self.is_whole |= not self._has_last_event
