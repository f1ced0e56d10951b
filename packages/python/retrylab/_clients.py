"""The SDKs' own HTTP clients, with a `send` that goes through a pool."""

import asyncio
import os
import threading
import time
from collections.abc import Callable, Hashable
from functools import cache, lru_cache
from typing import Any, Protocol, TypeVar, cast

from ._attempt import Attempt, failed_response
from ._interface import SECOND_US
from ._pool import Adaptive, NotSentError, Ticket
from ._requests import read_request

# Of silence. The SDKs wait 10 minutes, which is all of a call's time, and leaves none for a retry.
TIMEOUT_S = 300
CONNECT_TIMEOUT_S = 5
MOST_SHARED_POOLS = 4096

Client_co = TypeVar("Client_co", covariant=True)


class Sdk(Protocol[Client_co]):
    @property
    def DefaultHttpxClient(self) -> Callable[..., Client_co]: ...


class AsyncSdk(Protocol[Client_co]):
    @property
    def DefaultAsyncHttpxClient(self) -> Callable[..., Client_co]: ...


class _SharedPools:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pool_of = lru_cache(MOST_SHARED_POOLS)(lambda limits: Adaptive())

    def get(self, limits: Hashable) -> Adaptive:
        with self._lock:
            return self._pool_of(limits)


_shared = _SharedPools()
if hasattr(os, "register_at_fork"):  # a child has none of the calls that its parent's pools count
    os.register_at_fork(after_in_child=lambda: _SharedPools.__init__(_shared))


class _Paced:
    def __init__(
        self, sdk: Any, pool: Adaptive | None, deadline_s: float | None, **options: Any
    ) -> None:
        if deadline_s is not None and not deadline_s > 0:
            raise ValueError(f"deadline_s must be above 0, not {deadline_s}")
        options.setdefault("timeout", sdk.Timeout(TIMEOUT_S, connect=CONNECT_TIMEOUT_S))
        super().__init__(**options)
        self._sdk, self._pool, self._deadline_s = sdk, pool, deadline_s

    def _ticket_for(self, request: Any) -> Ticket:
        limits, tokens = read_request(request)
        ticket = Ticket(self._pool or _shared.get(limits), tokens, self._deadline_s)
        if timeout_s := request.extensions.get("timeout", {}).get("read"):
            ticket.call.timeout_us = int(timeout_s * SECOND_US)
        return ticket


class _Client(_Paced):
    def send(self, request: Any, *, stream: bool = False, **options: Any) -> Any:
        ticket = self._ticket_for(request)
        while True:
            try:
                ticket.admit()
            except NotSentError as error:
                return failed_response(self._sdk, request, error)
            attempt = Attempt(self._sdk, ticket, request)
            try:
                with attempt.watching():
                    response = cast(Any, super()).send(request, stream=True, **options)
                    attempt.begin(response, response.iter_bytes(), stream)
                    while attempt.take(next(attempt.chunks, None)):
                        pass
                if attempt.goes_on or (wait_s := attempt.retry_in_s()) is None:
                    return attempt.result()
            finally:
                if attempt.response and not attempt.goes_on:
                    attempt.response.close()
            time.sleep(wait_s)


class _AsyncClient(_Paced):
    async def send(self, request: Any, *, stream: bool = False, **options: Any) -> Any:
        ticket = self._ticket_for(request)
        while True:
            try:
                await ticket.admit_async()
            except NotSentError as error:
                return failed_response(self._sdk, request, error)
            attempt = Attempt(self._sdk, ticket, request)
            try:
                with attempt.watching():
                    response = await cast(Any, super()).send(request, stream=True, **options)
                    attempt.begin(response, response.aiter_bytes(), stream)
                    while attempt.take(await anext(attempt.chunks, None)):
                        pass
                if attempt.goes_on or (wait_s := attempt.retry_in_s()) is None:
                    return attempt.result()
            finally:
                if attempt.response and not attempt.goes_on:
                    await attempt.response.aclose()
            await asyncio.sleep(wait_s)


@cache
def _extend(base: Any, paced: type) -> Any:
    return type(paced.__name__, (paced, base), {})


def http_client(
    sdk: Sdk[Client_co],
    *,
    pool: Adaptive | None = None,
    deadline_s: float | None = None,
    **options: Any,
) -> Client_co:
    """An `http_client` that paces and retries, for `sdk`: the openai or the anthropic module.

    Without a `pool`, calls share one for each host, key and model. `deadline_s` bounds each call,
    with its waits and retries. Other options, such as `proxy`, go to httpx.
    """
    client = _extend(sdk.DefaultHttpxClient, _Client)(sdk, pool, deadline_s, **options)
    return cast(Client_co, client)


def async_http_client(
    sdk: AsyncSdk[Client_co],
    *,
    pool: Adaptive | None = None,
    deadline_s: float | None = None,
    **options: Any,
) -> Client_co:
    """As `http_client`, for AsyncOpenAI and AsyncAnthropic on asyncio."""
    client = _extend(sdk.DefaultAsyncHttpxClient, _AsyncClient)(sdk, pool, deadline_s, **options)
    return cast(Client_co, client)
