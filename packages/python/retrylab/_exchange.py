"""One inference request, over its attempts: whether the pool retries it, or the SDK, or nobody."""

import math
from contextvars import ContextVar
from typing import Any, NamedTuple

from ._attempt import FINAL, Attempt, failed_response
from ._interface import ABANDONED, MINUTE_US, SECOND_US, Reason
from ._line import log, now_us
from ._pool import Adaptive, shared_pool
from ._recent import Recent
from ._requests import Inference
from ._ticket import SDK_ATTEMPTS, NotSentError, Ticket

AGAIN = {"x-should-retry": "true"}
UNREACHED_US = 10 * SECOND_US  # longer than an SDK's backoff
STALE_US = MINUTE_US  # a token or a signature may have expired since the request was made

_answered = Recent(4096)  # hosts
_unreached = Recent(4096)  # hosts that have never answered, and have just refused a connection
_given_up = Recent(50_000)  # requests
priorities_given: set[float] = set()  # to any client, besides 0
# The SDK retries in the same thread or task. The call then keeps its deadline, count and place.
_left_to_sdk: ContextVar[tuple[int, Ticket] | None] = ContextVar("retrylab", default=None)


class Settings(NamedTuple):
    pool: Adaptive | None
    deadline_s: float | None
    max_attempts: int | None
    rpm: float
    tpm: float
    priority: float


class Exchange:
    def __init__(self, sdk: Any, settings: Settings, request: Any, asked: Inference) -> None:
        self.sdk, self.request, self.asked = sdk, request, asked
        self.made_us = now_us()
        self._last: Attempt | None = None
        self.sdk_retries = request.headers.get("x-stainless-retry-count", "0")
        # Unlike `identity`, this survives a new credential.
        self.content = hash((asked.host, asked.model, asked.tokens))
        self.ticket = self._resumed_ticket() or self._new_ticket(settings)
        self.ticket.is_exempt = lambda: _unreached.times(asked.host)

    def _resumed_ticket(self) -> Ticket | None:
        if not (left := _left_to_sdk.get()):
            return None
        _left_to_sdk.set(None)
        return left[1] if self.sdk_retries != "0" and left[0] == self.content else None

    def _new_ticket(self, settings: Settings) -> Ticket:
        asked = self.asked
        # Known limits and priorities say that all kinds of call compete for one thing.
        kind = None if settings.rpm or settings.tpm or priorities_given else asked.kind
        pool = settings.pool or shared_pool(
            asked.host, asked.model, (asked.account, kind), settings.rpm, settings.tpm
        )
        # The caller has retries of its own, which must add to ours and not multiply them.
        attempts = 1 if _given_up.times(asked.identity) else settings.max_attempts
        return Ticket(pool._line, asked.tokens, attempts, settings.priority, settings.deadline_s)

    def attempt(self) -> Attempt:
        self._last = Attempt(self.sdk, self.ticket, self.request, self.asked.charge)
        return self._last

    def given_up(self, error: NotSentError) -> Any:
        """The response for a call that the line gave up: its last attempt's, if it made one."""
        if self._last and error.reason != Reason.DEADLINE:
            return self._last.result()
        return failed_response(self.sdk, self.request, error)

    def after(self, attempt: Attempt) -> Any:
        """The seconds until the next attempt, as a float, or else the response for the SDK."""
        ticket, asked, httpx = self.ticket, self.asked, attempt.httpx
        if attempt.response is not None:
            _answered.add(asked.host)
            _unreached.discard(asked.host)
        if attempt.goes_on:
            _given_up.discard(asked.identity)
            return attempt.result()

        is_local = httpx.LocalProtocolError, httpx.UnsupportedProtocol, httpx.PoolTimeout
        if attempt.error and (
            not _answered.times(asked.host) or isinstance(attempt.error, is_local)
        ):
            # Not after a timeout: a loop that is busy starting a large batch has those too.
            if isinstance(attempt.error, httpx.ConnectError):
                _unreached.add(asked.host, UNREACHED_US)
            ticket.end(ABANDONED)
            if self._leave_to_sdk("no answer"):
                raise attempt.error
            return attempt.result()

        reply = attempt.outcome()
        ticket.end(reply)
        # Only the SDK can renew a credential.
        if reply.status in (401, 403) and ticket.call.sent_us - self.made_us > STALE_US:
            return attempt.result(AGAIN if self._leave_to_sdk("an old credential") else FINAL)
        if reply.status == 401:
            self._leave_to_sdk("status 401")
            return attempt.result({})

        if (wait_s := ticket.retry_in_s(reply)) is not None:
            return float(wait_s)
        if not reply.failure:
            _given_up.discard(asked.identity)
        elif reply.is_retryable and ticket.call.attempts >= min(SDK_ATTEMPTS, ticket.most):
            # For longer at each repeat, to outlast a framework's backoff and any hint it obeys.
            kept_s = min(10 << min(_given_up.times(asked.identity), 3), 70)
            _given_up.add(asked.identity, kept_s * SECOND_US + min(reply.hint_us or 0, MINUTE_US))
        return attempt.result()

    def _leave_to_sdk(self, what: str) -> bool:
        """Unless the user's own limits forbid another attempt."""
        ticket = self.ticket
        attempts = ticket.call.attempts
        sdk_backoff_s = 0.5 * 2 ** min(attempts - 1, 4)
        if attempts >= (ticket.max_attempts or math.inf) or ticket.left_s <= sdk_backoff_s:
            return False
        log.info("%s: attempt %d failed with %s; left to the SDK", ticket.line.name, attempts, what)
        _left_to_sdk.set((self.content, ticket))
        return True
