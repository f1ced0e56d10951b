"""The SDKs' own HTTP clients, with a `send` that takes inference through a pool."""

import asyncio
import time
from collections.abc import Callable
from functools import cache
from typing import Any, Protocol, TypeVar, cast

from ._exchange import Exchange, Settings, priorities_given
from ._interface import ABANDONED
from ._line import running_loop
from ._pool import Adaptive, check_options
from ._requests import read_request
from ._ticket import NotSentError

Client_co = TypeVar("Client_co", covariant=True)


class Sdk(Protocol[Client_co]):
    @property
    def DefaultHttpxClient(self) -> Callable[..., Client_co]: ...


class AsyncSdk(Protocol[Client_co]):
    @property
    def DefaultAsyncHttpxClient(self) -> Callable[..., Client_co]: ...


class _Paced:
    def __init__(self, sdk: Any, settings: Settings, **options: Any) -> None:
        numbers = settings._asdict()
        pool = numbers.pop("pool")
        check_options(**numbers)
        if not isinstance(pool, Adaptive | None):
            raise TypeError(f"retrylab: pool must be a retrylab.Adaptive(), not {pool!r}")
        if pool and (settings.rpm or settings.tpm):
            raise ValueError("retrylab: with a pool, give rpm and tpm to its Adaptive()")
        super().__init__(**options)
        self._sdk, self._settings = sdk, settings
        priorities_given.update({settings.priority} - {0})


class _Client(_Paced):
    def send(self, request: Any, *, stream: bool = False, **options: Any) -> Any:
        send = cast(Any, super()).send
        if not (asked := read_request(request)):
            return send(request, stream=stream, **options)
        exchange = Exchange(self._sdk, self._settings, request, asked)
        while True:
            try:
                exchange.ticket.admit()
            except NotSentError as error:
                return exchange.given_up(error)
            attempt = exchange.attempt()
            try:
                with attempt.watching():
                    response = send(request, stream=True, **options)
                    attempt.begin(response, response.iter_bytes(), stream)
                    while attempt.take(next(attempt.chunks, None)):
                        pass
                if not isinstance(sequel := exchange.after(attempt), float):
                    return sequel
            finally:
                if not attempt.goes_on:
                    exchange.ticket.end(ABANDONED)  # if an exception has cut it short
                    if attempt.response:
                        attempt.response.close()
            time.sleep(sequel)


class _AsyncClient(_Paced):
    async def send(self, request: Any, *, stream: bool = False, **options: Any) -> Any:
        send = cast(Any, super()).send
        if not running_loop() or not (asked := read_request(request)):  # trio is left to the SDK
            return await send(request, stream=stream, **options)
        exchange = Exchange(self._sdk, self._settings, request, asked)
        while True:
            try:
                await exchange.ticket.admit_async()
            except NotSentError as error:
                return exchange.given_up(error)
            attempt = exchange.attempt()
            try:
                with attempt.watching():
                    response = await send(request, stream=True, **options)
                    attempt.begin(response, response.aiter_bytes(), stream)
                    while attempt.take(await anext(attempt.chunks, None)):
                        pass
                if not isinstance(sequel := exchange.after(attempt), float):
                    return sequel
            finally:
                if not attempt.goes_on:
                    exchange.ticket.end(ABANDONED)  # if an exception has cut it short
                    if attempt.response:
                        await attempt.response.aclose()
            await asyncio.sleep(sequel)


@cache
def _extend(base: Any, paced: type) -> Any:
    return type(paced.__name__, (paced, base), {})


def http_client(
    sdk: Sdk[Client_co],
    *,
    pool: Adaptive | None = None,
    deadline_s: float | None = None,
    max_attempts: int | None = None,
    rpm: float = 0,
    tpm: float = 0,
    priority: float = 0,
    **options: Any,
) -> Client_co:
    """An `http_client` that paces and retries, for `sdk`: the openai or the anthropic module.

    Without a `pool`, calls share one for each host, key and model. `deadline_s` bounds each call,
    with its waits and retries. `rpm` and `tpm` are limits that you know. In a pool, the calls of
    the client with the higher `priority` go first. Other options, such as `proxy`, go to httpx.
    """
    settings = Settings(pool, deadline_s, max_attempts, rpm, tpm, priority)
    client = _extend(sdk.DefaultHttpxClient, _Client)(sdk, settings, **options)
    return cast(Client_co, client)


def async_http_client(
    sdk: AsyncSdk[Client_co],
    *,
    pool: Adaptive | None = None,
    deadline_s: float | None = None,
    max_attempts: int | None = None,
    rpm: float = 0,
    tpm: float = 0,
    priority: float = 0,
    **options: Any,
) -> Client_co:
    """As `http_client`, for AsyncOpenAI and AsyncAnthropic on asyncio."""
    settings = Settings(pool, deadline_s, max_attempts, rpm, tpm, priority)
    client = _extend(sdk.DefaultAsyncHttpxClient, _AsyncClient)(sdk, settings, **options)
    return cast(Client_co, client)
