"""Pools: a user's own, and those that a process shares."""

import asyncio
import math
import os
from collections.abc import Awaitable, Callable, Hashable
from numbers import Real
from typing import Any, TypeVar
from weakref import WeakSet

from ._interface import ABANDONED, MINUTE_US, Ending, Reply
from ._line import Line, now_us
from ._policy import Policy
from ._replies import Headers, read_reply
from ._ticket import SDK_ATTEMPTS, Ticket

Answer = TypeVar("Answer")

IDLE_US = 10 * MINUTE_US  # by when the policy has forgotten everything
MOST_SHARED_POOLS = 4096

RULES: dict[str, tuple[str, Callable[[float], bool]]] = {
    "deadline_s": ("a number above 0", lambda value: value > 0),
    "max_attempts": ("a whole number from 1", lambda value: value.is_integer() and value >= 1),
    "priority": ("a finite number", math.isfinite),
    "rpm": ("a number from 0", lambda value: 0 <= value < math.inf),
    "tpm": ("a number from 0", lambda value: 0 <= value < math.inf),
    "tokens": ("a number from 0", lambda value: 0 <= value < math.inf),
}


def check_options(**options: object) -> None:
    for name, value in options.items():
        wanted, holds = RULES[name]
        if value is None and name in ("deadline_s", "max_attempts"):
            continue
        problem = f"retrylab: {name} must be {wanted}, not {value!r}"
        if isinstance(value, bool) or not isinstance(value, Real):
            raise TypeError(problem)
        if not holds(float(value)):
            raise ValueError(problem)


def _reply_of(error: BaseException) -> Reply:
    """Goes by names, which both SDKs share, so as to import neither."""
    names = {kind.__name__ for kind in type(error).__mro__}
    if "APIConnectionError" in names:
        is_late = type(error.__cause__).__name__ == "ReadTimeout"
        return Reply(ending=Ending.TIMED_OUT if is_late else Ending.RESET)
    if "APIStatusError" not in names:
        return ABANDONED
    response, body = vars(error)["response"], vars(error)["body"]
    if response.status_code == 200:  # an error in a stream, whose text may have been used
        return Reply(200, Ending.STREAM_ERROR, has_output=True)
    return read_reply(response.status_code, response.headers, body)


class Adaptive:
    """A pool: calls that share limits, and what has been learned about those.

    `rpm` and `tpm` are limits that you know, in requests and in tokens a minute; 0 is unknown.
    """

    def __init__(self, *, rpm: float = 0, tpm: float = 0) -> None:
        check_options(rpm=rpm, tpm=tpm)
        self._limits = math.ceil(rpm), math.ceil(tpm)
        self._host: str | None = None
        self._model: str | None = None
        self._has_answered = False  # to `run`, which sees no address
        self._start()
        _all.add(self)

    def _start(self) -> None:
        name = " ".join(filter(None, (self._host, self._model)))
        self._line = Line(name or "pool", Policy(*self._limits))

    def stats(self) -> dict[str, Any]:
        """What the pool is doing, what it has done, and what it has learned."""
        return {"host": self._host, "model": self._model, **self._line.stats()}

    async def run(
        self,
        send: Callable[[], Awaitable[tuple[Answer, Headers]]],
        tokens: int = 0,
        *,
        deadline_s: float | None = None,
        max_attempts: int | None = None,
        priority: float = 0,
    ) -> Answer:
        """`send` makes one request, with the SDK's retries off. `tokens` is what that costs.

        Raises the last attempt's error, NotSentError, or TimeoutError at the deadline.
        """
        check_options(tokens=tokens, max_attempts=max_attempts, priority=priority)
        ticket = Ticket(self._line, int(tokens), max_attempts, priority, None)
        async with asyncio.timeout(deadline_s):
            while True:
                await ticket.admit_async()
                try:
                    answer, headers = await send()
                    self._has_answered = True
                    ticket.end(read_reply(200, headers))
                    return answer
                except BaseException as error:  # a cancelled call must free its permit too
                    reply = _reply_of(error)
                    self._has_answered |= reply.status > 0 and reply is not ABANDONED
                    ticket.end(reply if self._has_answered else ABANDONED)
                    if not self._has_answered and ticket.call.attempts >= SDK_ATTEMPTS:
                        raise
                    if (wait_s := ticket.retry_in_s(reply)) is None:
                        raise
                await asyncio.sleep(wait_s)


_all: WeakSet[Adaptive] = WeakSet()
_shared: dict[Hashable, Adaptive] = {}
_swept_us = 0


def _start_afresh() -> None:
    """A child has none of the threads that its parent's pools count, or that hold their locks."""
    for pool in _all:
        pool._start()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


def _free_idle_pools() -> None:
    """A call that outlasts its pool's place here goes on in that pool."""
    global _swept_us
    _swept_us = now_us()
    newest_first = sorted(_shared.copy().items(), key=lambda item: -item[1]._line.used_us)
    for rank, (key, pool) in enumerate(newest_first):
        if rank >= MOST_SHARED_POOLS // 2 or _swept_us - pool._line.used_us > IDLE_US:
            _shared.pop(key, None)


def shared_pool(host: str, model: str, account: Hashable, rpm: float, tpm: float) -> Adaptive:
    if len(_shared) >= MOST_SHARED_POOLS or now_us() - _swept_us > MINUTE_US:
        _free_idle_pools()
    key = host, model, account, rpm, tpm
    if pool := _shared.get(key):
        return pool
    pool = Adaptive(rpm=rpm, tpm=tpm)
    pool._host, pool._model = host, model
    pool._start()
    return _shared.setdefault(key, pool)


def stats() -> list[dict[str, Any]]:
    """`Adaptive.stats` for each of the pools that this process's clients share."""
    _free_idle_pools()
    return [pool.stats() for pool in _shared.copy().values()]
