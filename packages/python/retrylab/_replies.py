"""Reads a provider's headers and errors into a Reply."""

import json
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from email.utils import mktime_tz, parsedate_tz
from functools import partial
from typing import Any

from ._interface import SECOND_US, Allowance, Code, Ending, Reply, ShouldRetry

Headers = Mapping[str, str]

PARSERS: list[Callable[[bytes], object]] = [json.loads]
with suppress(ImportError):  # both SDKs bring it. It is stricter, and far quicker on a long prompt
    from jiter import from_json  # type: ignore[import-untyped, unused-ignore]

    PARSERS.insert(0, partial(from_json, cache_mode="keys"))

NUMBER = r"\d+(?:\.\d+)?"
IS_NUMBER = re.compile(NUMBER).fullmatch
UNITS_S = {"h": 3600, "m": 60, "s": 1, "ms": 0.001, "": 1}
HINT_IN_WORDS = re.compile(
    rf"(?:try again in|retry after|retry in) ((?:{NUMBER} ?(?:ms|[hms]))+)", re.IGNORECASE
)
LARGEST = 1e12  # keeps an absurd figure finite
RATE_HEADERS = "x-ratelimit-{field}-{unit}", "anthropic-ratelimit-{unit}-{field}"
SHOULD_RETRY = {"true": ShouldRetry.YES, "false": ShouldRetry.NO}

# Matched in order against an error's "type code details.error_code: message".
CODES = {
    Code.QUOTA: r"^[^:]*(insufficient_quota|credit_balance_exhausted|_(spend|usage)_limit_"
    r"|: You have reached your (specified )?(workspace )?API usage limits)",
    Code.SLOW_DOWN: r"^[^:]*(slow_down|ramp_limit_exceeded)",
    Code.TOO_LARGE: r": Request too large|Reduce the prompt length or the maximum tokens \w+\.$",
    Code.REQUEST_LIMIT: r"^requests ",
    Code.TOKEN_LIMIT: r"^tokens |rate limit of [\d,]+ (\w+ )?tokens per ",
}


# As a stream's first event, these stand for a 400.
FAULT_OF_REQUEST = re.compile(r"[^:]*( 400 |invalid_|image|context_length|content_(filter|policy))")


def as_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def parse_object(text: bytes) -> dict[str, Any]:
    for parse in PARSERS:
        try:
            return as_object(parse(text))
        except (ValueError, RecursionError):
            continue
    return {}


def _number(text: str) -> float:
    return min(float(text), LARGEST) if IS_NUMBER(text) else 0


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


def _allowance(headers: Headers, unit: str) -> Allowance:
    for form in RATE_HEADERS:
        if limit := int(_number(headers.get(form.format(field="limit", unit=unit), ""))):
            left = headers.get(form.format(field="remaining", unit=unit), "")
            if IS_NUMBER(left):
                reset_s = _reset_s(headers.get(form.format(field="reset", unit=unit), ""), headers)
                return Allowance(limit, int(_number(left)), round(reset_s * SECOND_US))
    return Allowance()


def has_input_limit(headers: Headers) -> bool:
    """Anthropic limits input and output apart. Only input is known before a call is sent."""
    return "anthropic-ratelimit-input-tokens-limit" in headers


def read_reply(status: int, headers: Headers, body: object = None) -> Reply:
    """`body` is an error's JSON, with or without its envelope."""
    headers = {name.lower(): value for name, value in headers.items()}
    requests = _allowance(headers, "requests")
    tokens = _allowance(headers, "input-tokens" if has_input_limit(headers) else "tokens")
    if not has_input_limit(headers) and tokens.limit == _allowance(headers, "output-tokens").limit:
        tokens = Allowance()  # those headers only repeat the limit on output
    if status < 300 and not body:
        return Reply(status, requests=requests, tokens=tokens)
    error = as_object(as_object(body).get("error") or body)
    message = str(error.get("message"))
    detail = as_object(error.get("details")).get("error_code")
    words = f"{error.get('type')} {error.get('code')} {detail}: {message}"
    code = next((code for code, sign in CODES.items() if re.search(sign, words)), Code.NONE)
    # As in the SDKs, it counts only beside an error's own status.
    says = headers.get("x-should-retry", "") if status >= 300 else ""
    ending = Ending.COMPLETE
    if status == 200 and error:
        if code != Code.NONE:
            status = 429
        elif FAULT_OF_REQUEST.match(words):
            status = 400
        else:
            ending = Ending.STREAM_ERROR
    return Reply(
        status,
        ending,
        code if status == 429 else Code.NONE,
        _hint_us(headers, message),
        requests,
        tokens,
        should_retry=SHOULD_RETRY.get(says, ShouldRetry.UNSAID),
    )
